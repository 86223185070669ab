package file

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A table is the rows of data in a file, without the titles above them and the totals below.
type table struct {
	separator byte
	// header has no cells if the file has none.
	header row
	rows   []row
	kinds  []kind
}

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
	points := make([]point, 0, len(times))
	numbers, err := r.newNumberReader(t, valueColumns)
	if err != nil {
		return nil, err
	}
	for i, record := range t.rows {
		found := len(points)
		for _, column := range valueColumns {
			if cell := record.cell(column); !isBlank(cell) {
				value, err := numbers.read(cell)
				if err != nil {
					return nil, fmt.Errorf("line %d, column %s: %w", record.line, t.label(column), err)
				}
				points = append(points, point{times[i], value})
			}
			if column >= len(record.cells) {
				break
			}
		}
		if len(points) == found {
			points = append(points, point{times[i], math.NaN()})
		}
	}
	if numbers.scaled {
		r.note(numbers.describe())
	}
	return points, nil
}

func (r *reading) findTable(text string) (table, error) {
	t := table{separator: findSeparator(text)}
	rows, err := split(text, t.separator, maxCells)
	if err != nil {
		return t, err
	}
	t.kinds = columnKinds(rows)
	first := slices.IndexFunc(rows, t.fits)
	if first < 0 {
		return t, errors.New("no row holds a time and a number: the file needs rows such as 2026-03-02T09:00:00Z,12.5")
	}
	// A row just above with a bad cell is data too, and must be reported rather than taken for a title.
	for first > 0 && t.hasTime(rows[first-1]) {
		first--
	}
	if at := findHeader(rows[:first]); at >= 0 {
		t.header = rows[at]
		if stray := slices.IndexFunc(rows[at+1:first], func(r row) bool { return r.readable() > 0 }); stray >= 0 {
			first = at + 1 + stray
		}
	}
	t.rows = slices.DeleteFunc(rows[first:], func(r row) bool {
		return strings.HasPrefix(r.cells[0], "#") && !isBlank(r.cells[0]) || slices.Equal(r.cells, t.header.cells)
	})
	r.dropFooter(&t)
	t.kinds = columnKinds(t.rows)
	return t, t.checkWidths()
}

// fits reports whether a row is data: it has two readable cells, and none is out of place.
func (t table) fits(r row) bool {
	for column, cell := range r.cells {
		if k := kindOf(cell); t.kinds[column].readable() && k != t.kinds[column] && k != kindBlank {
			return false
		}
	}
	return r.readable() >= 2 && (t.hasTime(r) || !slices.Contains(t.kinds, kindDate) && !isNumberedHeader(r))
}

// hasTime reports whether a row has a date or a Unix time, in a column of its kind.
func (t table) hasTime(r row) bool {
	dated := slices.Contains(t.kinds, kindDate)
	for column, cell := range r.cells {
		if dated && t.kinds[column] == kindDate && kindOf(cell) == kindDate {
			return true
		}
		if n, ok := parsePlain(cell); !dated && ok && unixUnit(n) != 0 {
			return true
		}
	}
	return false
}

// isNumberedHeader recognises the ",0,1" that pandas writes above columns that have no names.
func isNumberedHeader(r row) bool { return r.cell(0) == "" && r.cell(1) == "0" && r.cell(2) == "1" }

// findHeader returns which of the rows above the data names the columns, or -1. It may have a row of groups
// above it, and one of units below.
func findHeader(above []row) int {
	best, highest := -1, 0
	for i := len(above) - 1; i >= max(0, len(above)-3); i-- {
		cells := above[i].cells
		score := len(cells)
		if slices.ContainsFunc(cells, isTimeName) {
			score++
		}
		if len(cells) >= 2 && score > highest && !strings.HasPrefix(cells[0], "sep=") &&
			!slices.ContainsFunc(cells, func(cell string) bool { return kindOf(cell) == kindDate }) {
			best, highest = i, score
		}
	}
	return best
}

// dropFooter leaves out totals, remarks and a last line that was cut short.
func (r *reading) dropFooter(t *table) {
	const longest = 10
	end := len(t.rows)
	for end > max(0, len(t.rows)-longest) && !t.fits(t.rows[end-1]) && !t.hasTime(t.rows[end-1]) {
		end--
	}
	if footer := t.rows[end:]; len(footer) > 0 && end > 0 {
		r.note(fmt.Sprintf("left out %s below the table, from line %d: %s",
			count(len(footer), "row"), footer[0].line, quote(strings.Join(footer[0].cells, string(t.separator)))))
		t.rows = t.rows[:end]
	}
}

// checkWidths catches a number that its own comma has cut in two.
func (t table) checkWidths() error {
	if len(t.rows) == 0 {
		return errors.New("the file has no rows of data: export it again")
	}
	width := len(t.header.cells)
	if width == 0 || t.separator == ' ' {
		return nil
	}
	for _, r := range t.rows {
		if len(r.cells) > width && kindOf(r.cells[width]) == kindNumber {
			return fmt.Errorf("line %d has %d cells, but the header on line %d has %d: name every column, and put numbers that hold a comma in quotes",
				r.line, len(r.cells), t.header.line, width)
		}
	}
	return nil
}

// dropRepeats removes rows that were exported twice, which a sum would count twice.
func (t *table) dropRepeats() {
	from := 0
	if t.isIndex(0) {
		from = 1
	}
	seen := make(map[string]bool, len(t.rows))
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool {
		key := strings.Join(r.cells[from:], "\x00")
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// names returns each column's heading, or "".
func (t table) names() []string {
	names := make([]string, max(len(t.kinds), len(t.header.cells)))
	// Spaces between cells also cut headings and timestamps apart, and then the two do not line up.
	if t.separator != ' ' || len(t.header.cells) == len(t.kinds) {
		copy(names, t.header.cells)
	}
	return names
}

func (t table) label(column int) string { return label(t.names(), column) }
