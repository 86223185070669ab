package historyfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// A reply is what Prometheus's query API returns.
type reply struct {
	Status, Error string
	Warnings      []string
	IsPartial     bool
	Data          struct{ Result []series }
	// Result is set when the file holds only the reply's data.
	Result []series
}

type series struct {
	Metric map[model.LabelName]model.LabelValue
	// Values are pairs of Unix seconds and a number in quotes.
	Values [][2]json.RawMessage
}

var (
	jsonStart     = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)
	errNotAReply  = errors.New("the JSON holds no series with a range of values: save a reply of Prometheus's /api/v1/query_range, or a table as CSV")
	errEmptyReply = errors.New("the reply holds no series: check the query and its time range")
)

func isJSON(text string) bool { return jsonStart.MatchString(text) }

func (r *reading) readReply(text string) ([]point, error) {
	all, err := r.decodeReply(text)
	if err != nil {
		return nil, err
	}
	names, chosen := make([]string, len(all)), make([]int, len(all))
	for i, s := range all {
		if s.Values == nil {
			return nil, errNotAReply
		}
		names[i], chosen[i] = strings.ReplaceAll(model.Metric(s.Metric).String(), `"`, ""), i
	}
	if len(r.Columns) > 0 {
		if chosen, err = pickAll(names, r.Columns); err != nil {
			return nil, err
		}
	}
	if len(chosen) > 1 && r.Combine == "" {
		return nil, fmt.Errorf("the reply holds %d series (%s): select one with --column, or add them up with --combine sum",
			len(chosen), labels(names, chosen))
	}
	var points []point
	for _, i := range chosen {
		for _, pair := range all[i].Values {
			p, ok := parsePair(pair)
			if !ok {
				return nil, fmt.Errorf("series %s: %s is not a time in Unix seconds and a number: save the reply again",
					label(names, i), quote(string(pair[0])+","+string(pair[1])))
			}
			points = append(points, p)
		}
	}
	return points, nil
}

// decodeReply takes a whole reply, its data, or the bare list of series that promtool prints.
func (r *reading) decodeReply(text string) ([]series, error) {
	if strings.Count(text, ",") > maxCells {
		return nil, errTooManyCells
	}
	var whole reply
	var err error
	if strings.TrimSpace(text)[0] == '[' {
		err = json.Unmarshal([]byte(text), &whole.Result)
	} else {
		err = json.Unmarshal([]byte(text), &whole)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
		return nil, fmt.Errorf("line %d: the JSON is damaged or cut short (%w): save the reply again", line, err)
	}
	if whole.Result == nil {
		whole.Result = whole.Data.Result
	}
	switch {
	case whole.Status == "error":
		return nil, fmt.Errorf("the reply is an error, %s: correct the query and save it again", quote(whole.Error))
	case err != nil || whole.Result == nil:
		return nil, errNotAReply
	case len(whole.Result) == 0:
		return nil, errEmptyReply
	case len(whole.Warnings) > 0:
		r.note("the reply may be incomplete, for it came with the warning " + quote(whole.Warnings[0]))
	case whole.IsPartial:
		r.note("the reply is marked as partial")
	}
	return whole.Result, nil
}

func parsePair(pair [2]json.RawMessage) (point, bool) {
	seconds, err := strconv.ParseFloat(string(bytes.Trim(pair[0], `"`)), 64)
	at, ok := after(time.Unix(0, 0), seconds)
	if err != nil || !ok {
		return point{}, false
	}
	text := string(bytes.Trim(pair[1], `"`))
	if isBlank(text) {
		return point{at, math.NaN()}, true
	}
	value, err := strconv.ParseFloat(text, 64)
	return point{at, value}, err == nil
}
