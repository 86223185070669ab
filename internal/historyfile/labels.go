package historyfile

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// labelName is of a column that tells series apart even if it holds numbers.
var labelName = regexp.MustCompile(`(?i)^(id|((pod|container|instance|host|node|replica|machine|vm|task|job|shard)([ _-]?(id|name|index))?))$`)

// readTable finds the table in the text, and makes a series of each column of values and each label of its rows.
func (r *reading) readTable(text string) ([]*series, error) {
	t, err := r.findTable(text)
	if err != nil {
		return nil, err
	}
	for column, name := range t.names()[:len(t.kinds)] {
		if t.kinds[column] == kindNumber && labelName.MatchString(name) && len(t.kinds) > 2 && 2*len(t.plainValues(column)) <= len(t.rows) {
			t.kinds[column] = kindText
		}
	}
	timeColumn, err := r.timeColumn(t)
	if err != nil {
		return nil, err
	}
	columns, err := r.valueColumns(t, timeColumn)
	if err != nil {
		return nil, err
	}
	// A column of words may have been selected, and is then no label.
	labelColumns := slices.DeleteFunc(t.columnsOf(kindText), func(column int) bool { return column == timeColumn || slices.Contains(columns, column) })
	labels := make([]string, len(t.rows))
	for i, record := range t.rows {
		for _, column := range labelColumns {
			labels[i] = strings.TrimSpace(labels[i] + " " + record.cell(column))
		}
	}
	times, err := r.times(t, timeColumn)
	if err != nil {
		return nil, err
	}
	if r.Series == "" && areRemarks(labels, times) {
		clear(labels)
	}
	return r.seriesOf(t, times, labels, labelColumns, columns)
}

// areRemarks tells labels such as a weekday or a status from those of series. With them the rows are one even
// sequence, and no label keeps a slower clock of its own.
func areRemarks(labels []string, times []time.Time) bool {
	byLabel := map[string][]point{}
	var all []point
	for i, label := range labels {
		all, byLabel[label] = append(all, point{Time: times[i]}), append(byLabel[label], point{Time: times[i]})
	}
	var own []time.Duration
	for _, points := range byLabel {
		own = append(own, gapsOf(points)...)
	}
	slices.Sort(own)
	whole := gapsOf(all)
	return len(own) == 0 && len(whole) == len(all)-1 || len(whole) > len(own)+len(byLabel)-2 && isEven(whole) && (!isEven(own) || median(own) < median(whole)*3/2)
}

func (r *reading) seriesOf(t table, times []time.Time, labels []string, labelColumns, columns []int) ([]*series, error) {
	decimal, err := t.findDecimal(r.Decimal, columns)
	if err != nil {
		return nil, err
	}
	found := collection{byName: map[string]*series{}}
	type key struct {
		at    time.Time
		cells string
	}
	names, headings, seen := t.names(), t.headings(), map[key]bool{}
	from := map[bool]int{true: 1}[t.isIndex(0)]
	for i, record := range t.rows {
		// A row that was exported twice counts once.
		row := key{times[i], strings.Join(record.cells[from:], "\x00")}
		if seen[row] {
			continue
		}
		seen[row] = true
		for _, column := range columns {
			name, cell, value := labels[i], record.cell(column), math.NaN()
			if name == "" || len(columns) > 1 {
				name = strings.TrimSpace(name + " " + names[column])
			}
			// Columns may have one heading, or none.
			if slices.Index(names, names[column]) != column || names[column] == "" {
				name = strings.TrimSpace(fmt.Sprint(name, " column ", column+1))
			}
			if isBlank(cell) && len(columns) > 1 {
				continue
			}
			s, isNew := found.named(name)
			if isNew {
				s.heading, s.labels = headings[column], t.labelsOf(record, labelColumns, column)
			}
			if !isBlank(cell) {
				if value, err = s.readCell(cell, decimal); err != nil {
					return nil, t.badCell(i, column, err.Error())
				}
			}
			s.points = append(s.points, point{Time: times[i], Value: value})
		}
	}
	return found.all, nil
}

// labelsOf returns a row's labels for one column of values. Columns that share a heading are told apart by position, unless it names a pod.
func (t table) labelsOf(record row, labelColumns []int, column int) model.Metric {
	names, labels := t.names(), model.Metric{}
	for _, at := range labelColumns {
		labels[model.LabelName(cmp.Or(names[at], fmt.Sprint(at)))] = model.LabelValue(record.cell(at))
	}
	if name := names[column]; !podName.MatchString(name) && (slices.Index(names, name) < column || slices.Contains(names[column+1:], name)) {
		labels["column"] = model.LabelValue(fmt.Sprint(column + 1))
	}
	return labels
}
