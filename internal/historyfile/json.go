package historyfile

import (
	"bytes"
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

	"github.com/prometheus/common/model"
)

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)

// maxDepth is more than any reply has, and bounds how often a byte is parsed.
const maxDepth = 12

// A jsonReading looks for samples wherever they lie. They are pairs, records, or a list of times beside one of values.
type jsonReading struct {
	*reading
	found collection
}

// readJSON takes one document, a list of them, or one on each line.
func (r *reading) readJSON(text string) ([]*series, error) {
	if strings.Count(text, ",") > maxCells {
		return nil, errTooManyCells
	}
	j := jsonReading{r, collection{byName: map[string]*series{}}}
	for stream := json.NewDecoder(strings.NewReader(text)); ; {
		var raw json.RawMessage
		if err := stream.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the JSON is damaged or cut short (%w): save it again", err)
		}
		if err := j.walk(raw, "", scope{unit: unit{factor: 1}}); err != nil {
			return nil, err
		}
	}
	all := j.found.all
	if len(all) == 0 {
		return nil, errors.New("the JSON holds no series with a range of values: check the query and its time range, " +
			"and save a reply such as that of Prometheus's query_range, or a table as CSV")
	}
	if len(r.Columns) == 0 && r.Resource == nil {
		return all, nil
	}
	var chosen []*series
	picked, err := pickAll(namesOf(all), r.Columns)
	if r.Resource != nil {
		var headings []string
		for _, s := range all {
			headings = append(headings, s.measured())
		}
		picked, err = r.usageColumns(namesOf(all), headings, func(int) bool { return true })
	}
	for _, i := range picked {
		chosen = append(chosen, all[i])
	}
	return chosen, err
}

// walk takes the samples in a value. The key is "" unless the value is a member of an object.
func (j *jsonReading) walk(raw json.RawMessage, key string, in scope) (err error) {
	if in.depth++; in.depth > maxDepth {
		return nil
	}
	for _, item := range listOf(raw) {
		pair := listOf(item)
		switch {
		case len(pair) != 2 || isNested(pair[0]):
			err = j.walk(item, "", in)
		case key == "datapoints": // Graphite has the time last.
			err = j.add(&in, pair[1], pair[0])
		default:
			err = j.add(&in, pair[0], pair[1])
		}
		if err != nil {
			return err
		}
	}
	// A member with no list holds no samples. It may be labels, whose names mean nothing here.
	if o := objectOf(raw); o != nil && (key == "" || bytes.Contains(raw, []byte("["))) {
		return j.walkObject(o, key == "", in)
	}
	return nil
}

func (j *jsonReading) walkObject(o object, mayBeRecord bool, in scope) error {
	if fields, flat := o.leaves(0); mayBeRecord && flat && len(j.timeKeys(fields)) > 0 {
		return j.addRecord(fields, in)
	}
	switch warnings := listOf(o["warnings"]); {
	case textOf(o["status"]) == "error":
		return fmt.Errorf("the reply is an error, %s: correct the query and save it again", quote(textOf(o["error"])))
	case len(warnings) > 0:
		j.note("the reply may be incomplete, for it came with the warning " + quote(textOf(warnings[0])))
	case textOf(o["ispartial"]) == "true" || textOf(o["nexttoken"])+textOf(o["nextpagetoken"]) != "":
		j.note("the reply is marked as partial")
	}
	in, err := in.within(o)
	if times, values := listOf(o["timestamps"]), listOf(o["values"]); len(times) > 0 {
		for i := 0; i < min(len(times), len(values)) && err == nil; i++ {
			err = j.add(&in, times[i], values[i])
		}
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if err == nil {
			err = j.walk(o[key], key, in)
		}
	}
	return err
}

// timeKeys leaves out the start of an interval, which for a counter is always the same.
func (j *jsonReading) timeKeys(fields object) (keys []string) {
	for key := range fields {
		if strings.EqualFold(key, j.TimeColumn) || j.TimeColumn == "" && isTimeName(key) && !strings.HasPrefix(key, "start") {
			keys = append(keys, key)
		}
	}
	return keys
}

// addRecord takes each number of a record for a metric of its own, such as the average or the maximum, and each word for a label.
func (j *jsonReading) addRecord(fields object, in scope) error {
	times := j.timeKeys(fields)
	if len(times) > 1 {
		return fmt.Errorf("the records have the times %s: select one with --time-column", listed(slices.Sorted(slices.Values(times)), nil))
	}
	in, err := in.within(object{"unit": fields["unit"]})
	var numbers []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch text := textOf(fields[key]); {
		case isTimeName(key) || key == times[0] || key == "unit" || isBlank(text):
		case kindOf(text) == kindNumber:
			numbers = append(numbers, key)
		default:
			in.labels[model.LabelName(key)] = model.LabelValue(text)
		}
	}
	for _, key := range numbers {
		own := in
		own.labels = in.labels.Clone()
		own.labels[model.MetricNameLabel] = model.LabelValue(strings.TrimSpace(string(in.labels[model.MetricNameLabel]) + " " + key))
		err = cmp.Or(err, j.add(&own, fields[times[0]], fields[key]))
	}
	return err
}

func (j *jsonReading) add(in *scope, rawTime, rawValue json.RawMessage) error {
	if in.series == nil {
		in.series, _ = j.found.named(strings.TrimSpace(in.title + " " + strings.NewReplacer(`"`, "", "{}", "").Replace(in.labels.String())))
		in.series.heading, in.series.labels, in.series.unit = in.title, in.labels, in.unit
	}
	when, text := textOf(rawTime), textOf(rawValue)
	at, ok := j.instant(when)
	value, err := strconv.ParseFloat(text, 64)
	if isBlank(text) {
		value, err = math.NaN(), nil
	}
	if !ok || err != nil {
		return fmt.Errorf("series %s: %s is not a time and a number: save it again", quote(in.series.name), quote(when+","+string(rawValue)))
	}
	in.series.points = append(in.series.points, point{Time: at.UTC(), Value: value * in.unit.factor})
	return nil
}
