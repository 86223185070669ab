package historyfile

import (
	"math"
	"regexp"
	"slices"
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
	for column, name := range t.names[:len(t.kinds)] {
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
			labels[i] = joined(labels[i], record.cell(column))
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
	names, afterIndex := map[int]string{}, 0
	for _, column := range slices.Concat(labelColumns, columns) {
		names[column] = joined(t.names[column], t.position(column))
	}
	if t.isIndex(0) {
		afterIndex = 1
	}
	found := newCollection()
	for i, record := range t.rows {
		if found.repeats(times[i], record.cells[afterIndex:]...) {
			continue
		}
		for _, column := range columns {
			name, cell, value := labels[i], record.cell(column), math.NaN()
			if isBlank(cell) && len(columns) > 1 {
				continue
			}
			if name == "" || len(columns) > 1 {
				name = joined(name, names[column])
			}
			s, isNew := found.named(name)
			if isNew {
				s.heading, s.position, s.labels = t.heading(column), t.position(column), model.Metric{}
				for _, at := range labelColumns {
					s.labels[model.LabelName(names[at])] = model.LabelValue(record.cell(at))
				}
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
