package historyfile

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// labelName is of a column that tells series apart even if it holds numbers.
var labelName = regexp.MustCompile(`(?i)^(id|((pod|container|instance|host|node|replica|machine|vm|task|job|shard)([ _-]?(id|name|index))?))$`)

var containerName = regexp.MustCompile(`(?i)^container([ _-]?name)?$`)

var unitInName = regexp.MustCompile(`(?i)(\[[^\]\d]+\]|\((%|m?s|[kmg]?i?b(/s)?|bytes|cores)\))$`)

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
	return r.seriesOf(t, times, labels, columns)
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

func (r *reading) seriesOf(t table, times []time.Time, labels []string, columns []int) ([]*series, error) {
	decimal, err := t.findDecimal(r.Decimal, columns)
	if err != nil {
		return nil, err
	}
	found := collection{byName: map[string]*series{}}
	type key struct {
		at    time.Time
		cells string
	}
	names, readers, seen := t.names(), map[*series]*numberReader{}, map[key]bool{}
	headings, containerColumn := t.headings(), slices.IndexFunc(names, containerName.MatchString)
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
			s := found.named(name, "")
			if readers[s] == nil {
				readers[s], s.heading = &numberReader{decimal: decimal}, headings[column]
				if containerColumn >= 0 {
					s.container = record.cell(containerColumn)
				}
			}
			if !isBlank(cell) {
				if value, err = readers[s].read(cell); err != nil {
					return nil, t.badCell(i, column, err.Error())
				}
			}
			s.points, s.unit = append(s.points, point{Time: times[i], Value: value}), cmp.Or(readers[s].unit, readers[s].implied, unitInName.FindString(names[column]))
			s.cellUnit = cmp.Or(readers[s].unit, readers[s].implied)
			s.formatted = s.cellUnit != "" || readers[s].scaled
		}
	}
	if i := slices.IndexFunc(found.all, func(s *series) bool { return readers[s].scaled && r.Resource == nil }); i >= 0 && readers[found.all[i]].unit == "" {
		r.note("multiplied out suffixes such as K and m")
	} else if i >= 0 {
		r.note("converted the values to " + quote(readers[found.all[i]].unit))
	}
	return found.all, nil
}
