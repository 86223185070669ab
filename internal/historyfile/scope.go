package historyfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/common/model"
)

// A scope is what the objects around some samples say of them.
type scope struct {
	title  string
	labels model.Metric
	unit   unit
	// series is set once it has a sample.
	series *series
}

// noUnit matches the ways in which replies say that there is none, and remarks in braces.
var noUnit = regexp.MustCompile(`^(None|Unspecified|1)\b|\{.*\}`)

// within adds an object's title, labels and unit, under the keys that the metric stores use.
func (s scope) within(object node) (scope, error) {
	o := object.members
	s.title, s.labels, s.series = cmp.Or(o["label"].text, o["target"].text, s.title), s.labels.Clone(), nil
	s.setLabel(model.MetricNameLabel, cmp.Or(o["metric"].text, o["metricid"].text, object.name()))
	s.setLabel("query_index", o["query_index"].text)
	for _, key := range []string{"resource", "metric", "labels", "tags", "dimensionmap"} {
		for _, f := range o[key].fields(2) {
			s.setLabel(f.key, f.text)
		}
	}
	for _, dimension := range o["metadatavalues"].list {
		s.setLabel(dimension.name(), dimension.members["value"].text)
	}
	for tag := range strings.SplitSeq(o["scope"].text, ",") {
		name, value, _ := strings.Cut(tag, ":")
		s.setLabel(name, strings.TrimSuffix(value, "N/A"))
	}
	err := s.setUnit(o["unit"])
	return s, err
}

func (s *scope) setLabel(name, value string) {
	if value != "" {
		s.labels[model.LabelName(name)] = model.LabelValue(value)
	}
}

func (s *scope) setUnit(n node) error {
	written := n.text
	if len(n.list) > 0 {
		written = n.list[0].name()
	}
	if u, known := parseUnit(noUnit.ReplaceAllString(written, "")); !known {
		return fmt.Errorf("the reply is in %s, a unit that is not known: remove the unit, or export the values as CSV", quote(written))
	} else if written != "" {
		s.unit = u
	}
	return nil
}
