package historyfile

import (
	"slices"
	"strings"
)

// A kind is what a cell looks like, or most of a column's cells.
type kind int

const (
	kindBlank kind = iota
	kindText
	kindClock
	kindNumber
	kindDate
)

func (k kind) readable() bool { return k > kindText }

func kindOf(cell string) kind {
	if isBlank(cell) {
		return kindBlank
	}
	if _, ok := parseStamp(cell); ok {
		return kindDate
	}
	if _, ok := parseClock(cell); ok {
		return kindClock
	}
	if digits, _ := cutUnit(cell); digits != "" {
		return kindNumber
	}
	return kindText
}

// blanks are the ways in which programs write that they have no value.
var blanks = []string{
	"-", "--", "–", "—", "?", `\n`, "na", "n/a", "<na>", "nan", "nat", "nil", "none", "null", "undefined", "no data",
	"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "-∞",
	"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
}

func isBlank(cell string) bool {
	return cell == "" || !isDigit(cell[0]) && slices.Contains(blanks, strings.ToLower(cell))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A tally counts a column's cells by kind.
type tally struct {
	byKind [kindDate + 1]int
	total  int
}

// columnKinds judges each column by its first cells and by others from all over it,
// for a series may begin late or end early. Rows of words alone have no say.
func columnKinds(rows []row) []kind {
	const first, spread = 16, 64
	var tallies []tally
	stride := max(1, len(rows)/spread)
	for i, r := range rows {
		tallies = append(tallies, make([]tally, max(0, len(r.cells)-len(tallies)))...)
		hasSay := false
		for column, cell := range r.cells {
			t := &tallies[column]
			if t.total >= first && i%stride != 0 || isBlank(cell) {
				continue
			}
			if hasSay = hasSay || r.hasFigures(); !hasSay {
				break
			}
			t.byKind[kindOf(cell)]++
			t.total++
		}
	}
	kinds := make([]kind, len(tallies))
	for column, t := range tallies {
		most := 1
		for k, n := range t.byKind {
			if n >= most {
				kinds[column], most = kind(k), n
			}
		}
	}
	return kinds
}
