package historyfile

import (
	"cmp"
	"regexp"
	"sync"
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

// noValue matches the ways in which programs write that they have no value, and a spreadsheet's errors in any language.
var noValue = regexp.MustCompile(`(?i)^(--?|[–—?]|\\n|n/?a|<na>|nan|nat|nil|none|null|undefined|no data|[-+]?(inf|infinity|∞)|#n/?[adv]|#\S+[!?])$`)

func isBlank(cell string) bool { return cell == "" || !isDigit(cell[0]) && noValue.MatchString(cell) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// columnKinds judges each column by its first cells and by others from all over it,
// for a series may begin late or end early. Rows of words alone have no say.
func columnKinds(rows []row) (kinds []kind) {
	const first, spread = 16, 64
	var votes [][kindDate + 1]int
	var seen []int
	for i, r := range rows {
		hasSay := sync.OnceValue(r.hasFigures)
		for column, cell := range r.cells {
			if column == len(kinds) {
				kinds, votes, seen = append(kinds, kindBlank), append(votes, [kindDate + 1]int{}), append(seen, 0)
			}
			if (seen[column] < first || i%max(1, len(rows)/spread) == 0) && !isBlank(cell) && hasSay() {
				k, lead := kindOf(cell), kinds[column]
				seen[column]++
				votes[column][k]++
				if cmp.Or(votes[column][k]-votes[column][lead], int(k-lead)) > 0 {
					kinds[column] = k
				}
			}
		}
	}
	return kinds
}
