package historyfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxCells bounds the memory that a table takes.
const maxCells = 5_000_000

var errTooManyCells = fmt.Errorf("the file has more than %d million cells: export fewer days, fewer columns or a longer step", maxCells/1_000_000)

// A row is a record that is not blank. Its cells are trimmed, and the last is not empty.
type row struct {
	line  int
	cells []string
	// width also counts the empty cells at the end.
	width int
}

func (r row) String() string { return quote(strings.Join(r.cells, " | ")) }

func (r row) cell(column int) string {
	if column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// findSeparator returns the one that cuts the most times and numbers out of the first lines.
func findSeparator(text string) byte {
	head := text[:min(len(text), 1<<20)]
	best, most := byte(','), 0
	for _, separator := range []byte(",;\t| ") {
		// Spaces also occur inside timestamps and numbers, so they are the last resort.
		if separator == ' ' && most > 0 || strings.IndexByte(head, separator) < 0 {
			continue
		}
		rows, _ := split(head, separator, 100)
		found := 0
		for _, r := range rows {
			found += max(0, r.readable()-1)
		}
		if found > most {
			best, most = separator, found
		}
	}
	return best
}

// split returns up to limit rows. On an error it returns those before it.
func split(text string, separator byte, limit int) ([]row, error) {
	lines := strings.Count(text, "\n") + 1
	if lines+strings.Count(text, string(separator)) > maxCells {
		return nil, errTooManyCells
	}
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.FieldsPerRecord, records.LazyQuotes = rune(separator), -1, true
	records.TrimLeadingSpace = separator != '\t'
	rows := make([]row, 0, min(lines, limit))
	for widest := 0; len(rows) < limit; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		line, _ := records.FieldPos(0)
		filled := 0
		for i, cell := range cells {
			if swallowsRows(cell, separator) {
				return rows, fmt.Errorf("line %d: a quotation mark is not closed: close or remove it", line)
			}
			if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
				filled = i + 1
			}
		}
		if filled > 0 {
			rows = append(rows, row{line: line, cells: cells[:filled], width: len(cells)})
		}
		if widest = max(widest, filled); widest*len(rows) > maxCells {
			return rows, errTooManyCells
		}
	}
	return rows, nil
}

// swallowsRows tells a stray quotation mark from a heading that runs over two lines.
func swallowsRows(cell string, separator byte) bool {
	_, rest, broken := strings.Cut(cell, "\n")
	if !broken || strings.IndexByte(rest, separator) < 0 {
		return false
	}
	pieces := strings.FieldsFunc(rest, func(c rune) bool { return c == '\n' || c == rune(separator) })
	return slices.ContainsFunc(pieces, func(piece string) bool { return kindOf(strings.Trim(piece, `" `)).readable() })
}

// readable counts the cells that hold a time or a number.
func (r row) readable() (n int) {
	for _, cell := range r.cells {
		if kindOf(cell).readable() {
			n++
		}
	}
	return n
}

func (r row) hasFigures() bool { return r.readable() > 0 }
