package historyfile

import (
	"math"
	"time"
)

// A point is a time and a value as the file has them. NaN stands for no value.
type point struct {
	at    time.Time
	value float64
}

// readTable finds the table in the text, and then its columns of times and values.
func (r *reading) readTable(text string) ([]point, error) {
	t, err := r.findTable(text)
	if err != nil {
		return nil, err
	}
	timeColumn, err := r.timeColumn(t)
	if err != nil {
		return nil, err
	}
	valueColumns, err := r.valueColumns(t, timeColumn)
	if err != nil {
		return nil, err
	}
	if r.Combine != "" {
		t.dropRepeats()
	}
	times, err := r.times(t, timeColumn)
	if err != nil {
		return nil, err
	}
	return r.points(t, times, valueColumns)
}

// points returns one for each value, and one for each row that has none.
func (r *reading) points(t table, times []time.Time, columns []int) ([]point, error) {
	numbers, err := r.newNumberReader(t, columns)
	if err != nil {
		return nil, err
	}
	points := make([]point, 0, len(times))
	for i, record := range t.rows {
		before := len(points)
		for _, column := range columns {
			if cell := record.cell(column); !isBlank(cell) {
				value, err := numbers.read(cell)
				if err != nil {
					return nil, t.badCell(i, column, err.Error())
				}
				points = append(points, point{times[i], value})
			}
		}
		if len(points) == before {
			points = append(points, point{times[i], math.NaN()})
		}
	}
	if numbers.scaled {
		r.note(numbers.describe())
	}
	return points, nil
}
