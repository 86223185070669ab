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
)

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)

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
	j := jsonReading{r, newCollection()}
	stream := json.NewDecoder(strings.NewReader(text))
	stream.UseNumber()
	for {
		document, err := readNode(stream, 0)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the JSON is damaged or cut short (%w): save it again", err)
		}
		if err := j.walk(document, "", scope{unit: unit{factor: 1}}); err != nil {
			return nil, err
		}
	}
	all := j.found.all
	if len(all) == 0 {
		return nil, errors.New("the JSON holds no series with a range of values: check the query and its time range, " +
			"and save a reply such as that of Prometheus's query_range, or a table as CSV")
	}
	var headings []string
	for _, s := range all {
		headings = append(headings, s.measured())
	}
	columns, err := r.selected(namesOf(all), headings)
	if columns == nil {
		return all, err
	}
	var selected []*series
	for _, i := range columns {
		selected = append(selected, all[i])
	}
	return selected, err
}

// walk takes the samples in a value. The key is "" unless the value is a member of an object.
func (j *jsonReading) walk(n node, key string, in scope) (err error) {
	for _, item := range n.list {
		switch pair := item.list; {
		case len(pair) != 2 || pair[0].isNested():
			err = j.walk(item, "", in)
		case key == "datapoints": // Graphite has the time last.
			err = j.add(&in, pair[1], pair[0], "")
		default:
			err = j.add(&in, pair[0], pair[1], "")
		}
		if err != nil {
			return err
		}
	}
	fields := n.fields(3)
	isRecord := key == "" && !slices.ContainsFunc(fields, func(f field) bool { return f.members != nil || slices.ContainsFunc(f.list, node.isNested) })
	switch times := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !j.isTime(f) }); {
	case isRecord && len(times) > 1:
		return fmt.Errorf("the records have the times %s and %s: select one with --time-column", quote(times[0].key), quote(times[1].key))
	case isRecord && len(times) == 1:
		return j.addRecord(times[0], fields, in)
	case key == "" || slices.ContainsFunc(fields, field.isNested):
		return j.walkObject(n, in)
	}
	// A member with no list holds no samples. It may be labels, whose names mean nothing here.
	return nil
}

func (j *jsonReading) walkObject(object node, in scope) error {
	o := object.members
	switch warnings := o["warnings"].list; {
	case o["status"].text == "error":
		return fmt.Errorf("the reply is an error, %s: correct the query and save it again", quote(o["error"].text))
	case len(warnings) > 0:
		j.note("the reply may be incomplete, for it came with the warning " + quote(warnings[0].text))
	case o["ispartial"].text == "true" || o["nexttoken"].text+o["nextpagetoken"].text != "":
		j.note("the reply is marked as partial")
	}
	in, err := in.within(object)
	for i := range min(len(o["timestamps"].list), len(o["values"].list)) {
		err = cmp.Or(err, j.add(&in, o["timestamps"].list[i], o["values"].list[i], ""))
	}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		err = cmp.Or(err, j.walk(o[key], key, in))
	}
	return err
}

// isTime passes over the start of an interval, which for a counter is always the same.
func (j *jsonReading) isTime(f field) bool {
	return strings.EqualFold(f.key, j.TimeColumn) || j.TimeColumn == "" && isTimeName(f.key) && !strings.HasPrefix(f.key, "start")
}

// addRecord reads a record as a table's row: each number is a column of values, and each word is a label.
func (j *jsonReading) addRecord(when field, fields []field, in scope) (err error) {
	in.labels, in.series = in.labels.Clone(), nil
	var numbers []field
	for _, f := range fields {
		switch {
		case isTimeName(f.key) || f.path == when.path || isBlank(f.text):
		case f.key == "unit":
			err = in.setUnit(f.node)
		case kindOf(f.text) == kindNumber:
			numbers = append(numbers, f)
		default:
			in.setLabel(f.path, f.text)
		}
	}
	beside := fmt.Sprint(numbers)
	for _, f := range numbers {
		own := in
		own.title = joined(in.title, f.path)
		err = cmp.Or(err, j.add(&own, when.node, f.node, beside))
	}
	return err
}

// add takes one sample. What stood beside it tells it from a repeat.
func (j *jsonReading) add(in *scope, when, written node, beside string) error {
	if in.series == nil {
		in.series, _ = j.found.named(joined(in.title, strings.NewReplacer(`"`, "", "{}", "").Replace(in.labels.String())))
		in.series.heading, in.series.labels, in.series.unit = in.title, in.labels, in.unit
	}
	at, ok := j.instant(when.text)
	value, err := strconv.ParseFloat(written.text, 64)
	if isBlank(written.text) {
		value, err = math.NaN(), nil
	}
	if !ok || err != nil {
		return fmt.Errorf("series %s: %s is not a time and a number: save it again", quote(in.series.name), quote(when.text+","+written.text))
	}
	if !j.found.repeats(at, in.series.name, written.text, beside) {
		in.series.points = append(in.series.points, point{Time: at.UTC(), Value: value * in.unit.factor})
	}
	return nil
}
