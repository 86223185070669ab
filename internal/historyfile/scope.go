package historyfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// An object is one of JSON, with its keys in lower case. A value of another type than was expected counts as absent.
type object map[string]json.RawMessage

func objectOf(raw json.RawMessage) object {
	var written object
	if !bytes.HasPrefix(raw, []byte("{")) || json.Unmarshal(raw, &written) != nil {
		return nil
	}
	o := object{}
	for key, value := range written {
		o[strings.ToLower(key)] = value
	}
	return o
}

func listOf(raw json.RawMessage) (list []json.RawMessage) {
	if bytes.HasPrefix(raw, []byte("[")) {
		_ = json.Unmarshal(raw, &list)
	}
	return list
}

func isNested(raw json.RawMessage) bool { return len(raw) > 0 && (raw[0] == '{' || raw[0] == '[') }

// textOf returns a string, a number or a boolean as text, and "" for any other value.
func textOf(raw json.RawMessage) (text string) {
	if bytes.HasPrefix(raw, []byte(`"`)) {
		_ = json.Unmarshal(raw, &text)
	} else if !isNested(raw) && string(raw) != "null" {
		text = string(raw)
	}
	return text
}

// leaves returns the members of an object and of those in it. It is false if a list in it may hold samples.
func (o object) leaves(depth int) (object, bool) {
	all, flat := object{}, depth < 2
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if inner := objectOf(o[key]); inner != nil && flat {
			inner, flat = inner.leaves(depth + 1)
			maps.Copy(all, inner)
		} else {
			all[key], flat = o[key], flat && !slices.ContainsFunc(listOf(o[key]), isNested)
		}
	}
	return all, flat
}

// A scope is what the objects around some samples say of them.
type scope struct {
	title  string
	labels model.Metric
	unit   unit
	depth  int
	// series is set once it has a sample.
	series *series
}

// within adds an object's title, labels and unit, under the keys that the metric stores use.
func (s scope) within(o object) (scope, error) {
	s.title, s.labels, s.series = cmp.Or(textOf(o["label"]), textOf(o["target"]), s.title), s.labels.Clone(), nil
	set := func(key, value string) {
		if value != "" {
			s.labels[model.LabelName(key)] = model.LabelValue(value)
		}
	}
	nameOf := func(o object) string { return cmp.Or(textOf(o["name"]), textOf(objectOf(o["name"])["value"])) }
	set(model.MetricNameLabel, cmp.Or(textOf(o["metric"]), textOf(o["metricid"]), nameOf(o)))
	set("query_index", strings.TrimPrefix(textOf(o["query_index"]), "0"))
	for _, key := range []string{"resource", "metric", "labels", "tags", "dimensionmap"} {
		labels, _ := objectOf(o[key]).leaves(0)
		for name, value := range labels {
			set(name, textOf(value))
		}
	}
	for _, raw := range listOf(o["metadatavalues"]) {
		set(nameOf(objectOf(raw)), textOf(objectOf(raw)["value"]))
	}
	for tag := range strings.SplitSeq(textOf(o["scope"]), ",") {
		name, value, _ := strings.Cut(tag, ":")
		set(name, strings.TrimSuffix(value, "N/A"))
	}
	written := textOf(o["unit"])
	if list := listOf(o["unit"]); len(list) > 0 {
		written = nameOf(objectOf(list[0]))
	}
	if written == "" {
		return s, nil
	}
	var known bool
	if s.unit, known = parseUnit(noUnit.ReplaceAllString(written, "")); !known {
		return s, fmt.Errorf("the reply is in %s, a unit that is not known: remove the unit, or export the values as CSV", quote(written))
	}
	return s, nil
}

// noUnit matches the ways in which replies say that there is none, and remarks in braces.
var noUnit = regexp.MustCompile(`^(None|Unspecified|1)\b|\{.*\}`)
