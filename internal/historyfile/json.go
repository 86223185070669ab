package historyfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// A document has the fields of every form that is read. Each form fills in its own.
type document struct {
	// A reply of Prometheus holds its series in Data.Result, and one of CloudWatch's get-metric-data in MetricDataResults.
	Status, Error, NextToken  string
	Warnings                  []string
	IsPartial                 bool
	Data                      *document
	Result, MetricDataResults []document

	// A series has pairs of a time and a value in Values or, as VictoriaMetrics exports it, Timestamps beside them.
	Metric             model.Metric
	Label              string
	Values, Timestamps []json.RawMessage
	// CloudWatch's get-metric-statistics has a value for each statistic.
	Datapoints []map[string]json.RawMessage
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)

// readJSON takes one document, a list of them, or one on each line.
func (r *reading) readJSON(text string) ([]*series, error) {
	if strings.Count(text, ",") > maxCells {
		return nil, errTooManyCells
	}
	found := collection{byName: map[string]*series{}}
	for stream := json.NewDecoder(strings.NewReader(text)); ; {
		var raw json.RawMessage
		if err := stream.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the JSON is damaged or cut short (%w): save it again", err)
		}
		// A field of another type belongs to another form, which then yields no series.
		var d document
		if json.Unmarshal(raw, &d.Result) != nil && len(d.Result) == 0 {
			_ = json.Unmarshal(raw, &d)
		}
		if err := r.take(d, &found); err != nil {
			return nil, err
		}
	}
	if len(found.all) == 0 {
		return nil, errors.New("the JSON holds no series with a range of values: check the query and its time range, " +
			"and save a reply of Prometheus's query_range, an export of VictoriaMetrics or CloudWatch, or a table as CSV")
	}
	if len(r.Columns) == 0 && r.Resource == nil {
		return found.all, nil
	}
	var chosen []*series
	picked, err := pickAll(namesOf(found.all), r.Columns)
	if r.Resource != nil {
		var headings []string
		for _, s := range found.all {
			s.heading = cmp.Or(s.heading, s.name)
			headings = append(headings, s.heading)
		}
		picked, err = r.usageColumns(namesOf(found.all), headings, func(int) bool { return true })
	}
	for _, i := range picked {
		chosen = append(chosen, found.all[i])
	}
	return chosen, err
}

func (r *reading) take(d document, found *collection) (err error) {
	switch {
	case d.Status == "error":
		return fmt.Errorf("the reply is an error, %s: correct the query and save it again", quote(d.Error))
	case len(d.Warnings) > 0:
		r.note("the reply may be incomplete, for it came with the warning " + quote(d.Warnings[0]))
	case d.IsPartial || d.NextToken != "":
		r.note("the reply is marked as partial")
	}
	if d.Data != nil {
		d.Result = append(d.Result, *d.Data)
	}
	for _, part := range slices.Concat(d.Result, d.MetricDataResults) {
		err = cmp.Or(err, r.take(part, found))
	}
	name := cmp.Or(d.Label, strings.ReplaceAll(d.Metric.String(), `"`, ""))
	for i, value := range d.Values {
		pair := [2]json.RawMessage{1: value}
		if i < len(d.Timestamps) {
			pair[0] = d.Timestamps[i]
		} else {
			_ = json.Unmarshal(value, &pair)
		}
		s := found.named(name, string(d.Metric[model.MetricNameLabel]))
		s.heading, s.container = s.unit, string(d.Metric["container"])
		err = cmp.Or(err, s.addJSON(pair[0], pair[1]))
	}
	for _, datapoint := range d.Datapoints {
		var percentiles map[string]json.RawMessage
		_ = json.Unmarshal(datapoint["ExtendedStatistics"], &percentiles)
		maps.Copy(datapoint, percentiles)
		for _, statistic := range slices.Sorted(maps.Keys(datapoint)) {
			if !slices.Contains([]string{"Timestamp", "Unit", "ExtendedStatistics"}, statistic) {
				err = cmp.Or(err, found.named(name+" "+statistic, statistic).addJSON(datapoint["Timestamp"], datapoint[statistic]))
			}
		}
	}
	return err
}

func (s *series) addJSON(rawTime, rawValue json.RawMessage) error {
	when, text := strings.Trim(string(rawTime), `"`), strings.Trim(string(rawValue), `"`)
	at, err := time.Parse(time.RFC3339, when)
	ok := err == nil && inRange(at)
	if n, isNumber := parsePlain(when); isNumber {
		at, ok = after(time.Unix(0, 0), n*cmp.Or(unixUnit(n), time.Second).Seconds())
	}
	value, err := strconv.ParseFloat(text, 64)
	if isBlank(text) {
		value, err = math.NaN(), nil
	}
	if !ok || err != nil {
		return fmt.Errorf("series %s: %s is not a time and a number: save it again", quote(s.name), quote(when+","+text))
	}
	s.points = append(s.points, point{Time: at.UTC(), Value: value})
	return nil
}
