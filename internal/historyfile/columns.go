package historyfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
)

var (
	timeName  = regexp.MustCompile(`(?i)^\W*((start|end|unix|event)[ _]?)?(time_?stamp|date_?time|time|date|epoch|offset|ts|ds|t)([ _]\W*(s|ms|us|ns|sec|seconds|utc|unix))?\W*$`)
	indexName = regexp.MustCompile(`(?i)^(|#|index|idx|id|row|no\.?|unnamed: \d+)$`)
	valueName = regexp.MustCompile(`(?i)^(_?value|y)$`)
)

func isTimeName(name string) bool { return timeName.MatchString(name) }

func (t table) columnsOf(k kind) []int {
	return where(t.kinds, func(column int) bool { return t.kinds[column] == k })
}

// timeColumn prefers dates to numbers, and numbers under a heading such as "time" to those that merely look like times.
func (r *reading) timeColumn(t table) (int, error) {
	if r.TimeColumn != "" {
		return pick(t.names, r.TimeColumn, "--time-column")
	}
	numbers := t.columnsOf(kindNumber)
	named := slices.DeleteFunc(slices.Clone(numbers), func(column int) bool { return !isTimeName(t.names[column]) })
	switch evident := append(t.columnsOf(kindDate), slices.DeleteFunc(slices.Clone(named), t.holdsNoUnixTime)...); {
	case len(evident) > 1:
		column := t.finest(evident)
		r.note(fmt.Sprintf("took the times from column %s: --time-column selects another", t.label(column)))
		return column, nil
	case len(evident)+len(named) > 0:
		return append(evident, named...)[0], nil
	case slices.Contains(t.kinds, kindClock):
		return 0, errors.New("the times have no dates: write each with its date, and a comma between it and the value")
	case len(t.timed) == 1:
		return t.timed[0], nil
	}
	// Offsets come first, or after an index.
	for _, column := range numbers {
		if len(t.timed) == 0 && column <= 1 && isEvenlySpaced(t.plainValues(column)) && (len(numbers) == 2 || !t.isCounter(column)) {
			return column, nil
		}
	}
	return 0, fmt.Errorf("cannot tell which column holds the times, in a first row of %s: write them as 2026-03-02T09:00:00Z, or select them with --time-column",
		t.rows[0])
}

// finest returns the first column that tells about as many rows apart as any, so not the month or the day of the export.
func (t table) finest(columns []int) int {
	distinct := make([]int, len(columns))
	for i, column := range columns {
		cells := map[string]bool{}
		for _, r := range t.rows {
			cells[r.cell(column)] = true
		}
		distinct[i] = len(cells)
	}
	return columns[slices.IndexFunc(distinct, func(n int) bool { return 10*n >= 9*slices.Max(distinct) })]
}

// valueColumns returns the columns to read, in rising order.
func (r *reading) valueColumns(t table, timeColumn int) ([]int, error) {
	headings := make([]string, len(t.names))
	for _, column := range t.columnsOf(kindNumber) {
		if column != timeColumn {
			headings[column] = t.heading(column)
		}
	}
	if columns, err := r.selected(t.names, headings); slices.Contains(columns, timeColumn) && err == nil {
		return nil, fmt.Errorf("column %s holds the times: select a column of values", t.label(timeColumn))
	} else if columns != nil || err != nil {
		return columns, err
	}
	columns := slices.DeleteFunc(t.columnsOf(kindNumber), func(column int) bool {
		return column == timeColumn || isTimeName(t.names[column]) || len(t.header.cells) > 0 && t.isIndex(column)
	})
	if len(columns) > 1 && columns[0] == 0 && t.isCounter(0) {
		columns = columns[1:]
	}
	if named := slices.IndexFunc(t.names, valueName.MatchString); named >= 0 && named != timeColumn && (r.Combine == "" || slices.Contains(t.kinds, kindText)) &&
		!slices.ContainsFunc(t.names[named+1:], valueName.MatchString) {
		columns = []int{named}
	}
	if len(columns) == 0 {
		return nil, errors.New("no column beside the times holds numbers: export the values too, or select them with --column")
	} else if len(columns) == 1 && len(t.kinds) > 2 {
		r.note(fmt.Sprintf("took the values from column %s: --column selects another", t.label(columns[0])))
	}
	return columns, nil
}

// isIndex reports whether a column numbers the rows. An index that was sorted or filtered no longer counts up,
// but still comes first, under no name.
func (t table) isIndex(column int) bool {
	if column >= len(t.kinds) || t.kinds[column] != kindNumber || !indexName.MatchString(t.header.cell(column)) {
		return false
	}
	return t.header.cell(column) != "" || column == 0 && len(t.header.cells) > 2 || t.isCounter(column)
}

func (t table) isCounter(column int) bool {
	values := t.plainValues(column)
	return len(values) > max(1, len(t.rows)/3) && (values[0] == 0 || values[0] == 1) && values[len(values)-1]-values[0] == float64(len(values)-1) &&
		!slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
}

// plainValues returns a column's distinct numbers, sorted.
func (t table) plainValues(column int) []float64 {
	var values []float64
	for _, r := range t.rows {
		if value, ok := parsePlain(r.cell(column)); ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// isEvenlySpaced tells sample times from load that happens to be as large, such as bytes of memory.
func isEvenlySpaced(sorted []float64) bool {
	var gaps []float64
	for i := 1; i < len(sorted); i++ {
		gaps = append(gaps, sorted[i]-sorted[i-1])
	}
	slices.Sort(gaps)
	return isEven(gaps)
}
