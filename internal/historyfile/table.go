package historyfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A table is the rows of data in a file, without the titles above them and the totals below.
type table struct {
	separator byte
	// header has no cells if the file has none.
	header row
	// units is the row below the header that names them, if there is one.
	units row
	rows  []row
	kinds []kind
	// names has one for each column, which may be "".
	names []string
	// timed are the columns that evidently hold times. Offsets are not evident.
	timed []int
}

func (r *reading) findTable(text string) (table, error) {
	t := table{separator: findSeparator(text)}
	rows, err := split(text, t.separator, maxCells)
	if err != nil {
		return t, err
	}
	// A large file of something else is refused without a look at every cell.
	if !slices.ContainsFunc(rows[:min(len(rows), 1000)], row.hasFigures) {
		return t, errNoData(rows)
	}
	t.rows, t.kinds = rows, columnKinds(rows)
	t.timed = t.timedColumns()
	first := slices.IndexFunc(rows, t.fits)
	if first < 0 {
		return t, errNoData(rows)
	}
	for first > 0 && t.isDamaged(rows[first-1]) {
		first--
	}
	titles := rows[:first]
	if at := findHeader(titles, rows[first]); at >= 0 {
		t.header, titles = rows[at], rows[:at]
		if stray := slices.IndexFunc(rows[at+1:first], row.hasFigures); stray >= 0 {
			first = at + 1 + stray
		}
		if first == at+2 && !strings.HasPrefix(rows[at+1].cells[0], "#") {
			t.units = rows[at+1]
		}
	}
	if slices.ContainsFunc(titles, row.hasFigures) {
		r.note(fmt.Sprintf("left out %s above the table, which begins on line %d", count(len(titles), "row"), rows[len(titles)].line))
	}
	t.rows = slices.DeleteFunc(rows[first:], func(r row) bool {
		return strings.HasPrefix(r.cells[0], "#") && !isBlank(r.cells[0]) || slices.Equal(r.cells, t.header.cells)
	})
	r.dropFooter(&t)
	if len(t.rows) == 0 {
		return t, errNoData(nil)
	}
	t.kinds = columnKinds(t.rows)
	t.names = make([]string, max(len(t.kinds), len(t.header.cells)))
	// Spaces between cells also cut headings and timestamps apart, and then the two do not line up.
	if t.separator != ' ' || len(t.header.cells) == len(t.kinds) {
		copy(t.names, t.header.cells)
	}
	return t, t.checkWidths()
}

func errNoData(rows []row) error {
	const need = "no row holds both a time and a number, as 2026-03-02T09:00:00Z,12.5 does"
	if len(rows) < 2 {
		return errors.New(need + ": export the data again")
	}
	example := rows[len(rows)/2]
	return fmt.Errorf("%s, and line %d is %s: export the times and the values in that form", need, example.line, example)
}

// fits reports whether a row is data: it has two readable cells, and none is out of place.
func (t table) fits(r row) bool {
	for column, cell := range r.cells {
		if k := kindOf(cell); t.kinds[column].readable() && k != t.kinds[column] && k != kindBlank {
			return false
		}
	}
	return r.readable() >= 2 && (t.hasTime(r) || len(t.timed) == 0 && !isNumberedHeader(r))
}

// timedColumns returns the columns that hold dates, or else those that hold Unix times.
func (t table) timedColumns() []int {
	if dates := t.columnsOf(kindDate); len(dates) > 0 {
		return dates
	}
	return slices.DeleteFunc(t.columnsOf(kindNumber), func(column int) bool {
		return t.holdsNoUnixTime(column) || !isEvenlySpaced(slices.DeleteFunc(t.plainValues(column), func(n float64) bool { return unixUnit(n) == 0 }))
	})
}

func (t table) holdsNoUnixTime(column int) bool {
	return !isUnixTime(t.rows[len(t.rows)/2].cell(column))
}

func (t table) hasTime(r row) bool {
	return slices.ContainsFunc(t.timed, func(column int) bool {
		return kindOf(r.cell(column)) == kindDate || t.kinds[column] == kindNumber && isUnixTime(r.cell(column))
	})
}

// isDamaged reports whether a row is data with a bad cell, which must be reported rather than taken for a title.
func (t table) isDamaged(r row) bool {
	return t.hasTime(r) || r.hasFigures() && slices.ContainsFunc(t.timed, func(column int) bool {
		cell := r.cell(column)
		return len(cell) >= len("1.1.26") && isDigit(cell[0])
	})
}

// isNumberedHeader recognises the ",0,1" that pandas writes above columns that have no names.
func isNumberedHeader(r row) bool { return r.cell(0) == "" && r.cell(1) == "0" && r.cell(2) == "1" }

// findHeader returns which of the rows above the data names the columns, or -1. It may have a row of groups
// above it, and one of units below.
func findHeader(above []row, data row) int {
	best, highest := -1, 0
	for i := len(above) - 1; i >= max(0, len(above)-3); i-- {
		cells := above[i].cells
		score := len(cells)
		if slices.ContainsFunc(cells, isTimeName) {
			score++
		} else if above[i].width < len(data.cells) && above[i].line < data.line-1 {
			continue // A title with a comma in it.
		}
		if len(cells) >= 2 && score > highest && !slices.ContainsFunc(cells, func(cell string) bool { return kindOf(cell) == kindDate }) {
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
			count(len(footer), "row"), footer[0].line, footer[0]))
		t.rows = t.rows[:end]
	}
}

// checkWidths catches a number that its own comma has cut in two.
func (t table) checkWidths() error {
	width := t.header.width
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

// heading returns a column's name, with the unit below it.
func (t table) heading(column int) string {
	if unit := strings.Trim(t.units.cell(column), "()[]-=: "); unit != "" {
		return t.names[column] + " (" + unit + ")"
	}
	return t.names[column]
}

// position tells apart the columns that share a name, or have none.
func (t table) position(column int) string {
	if name := t.names[column]; name == "" || slices.Index(t.names, name) < column || slices.Contains(t.names[column+1:], name) {
		return fmt.Sprint("column ", column+1)
	}
	return ""
}

func (t table) label(column int) string {
	if name := t.names[column]; name != "" {
		return fmt.Sprint(column+1, " ", quote(name))
	}
	return fmt.Sprint(column + 1)
}
