package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// prefixes are the multipliers of SI, of Kubernetes' quantities and of Grafana's "short" format, longest first.
var prefixes = []struct {
	name   string
	factor float64
}{
	{"Mil", 1e6}, {"Bil", 1e9}, {"Tri", 1e12},
	{"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30}, {"Ti", 1 << 40}, {"Pi", 1 << 50},
	{"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15},
	{"m", 1e-3}, {"µ", 1e-6}, {"μ", 1e-6}, {"u", 1e-6}, {"n", 1e-9},
}

// prefixed are the units that a prefix can be joined to. In any other, as in "msg/s", the first letter is no prefix.
var prefixed = []string{"", "B", "b", "bit", "B/s", "b/s", "bit/s", "Bps", "bps", "p/s", "pps", "s", "Hz", "cores"}

var impliedUnits = map[string]string{"m": "cores", "n": "cores", "Ki": "B", "Mi": "B", "Gi": "B"}

// parseUnit splits "MiB" into 1048576 and "B". Grafana changes the prefix from one row to the next.
func parseUnit(suffix string) (factor float64, unit string) {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(suffix, prefix.name); ok && (slices.Contains(prefixed, rest) || rest[0] == ' ') {
			return prefix.factor, strings.TrimSpace(rest)
		}
	}
	return 1, suffix
}

// A numberReader reads the values of a series, which must agree on their decimal mark and their unit.
type numberReader struct {
	decimal byte
	// unit is that of the first value other than zero, without its prefix.
	unit            string
	hasUnit, scaled bool
	// implied is the unit that a Kubernetes quantity's prefix stands for.
	implied string
}

// read returns the value in its unit without a prefix. An error continues a sentence that begins with the cell.
func (n *numberReader) read(cell string) (float64, error) {
	if n.decimal == '.' && n.hasUnit && n.unit == "" {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return value, nil
		}
	}
	digits, suffix := cutUnit(cell)
	if digits == "" {
		return 0, errors.New("is not a number: correct it, or leave the cell empty")
	}
	value, ok := parseDigits(digits, n.decimal)
	if !ok {
		return 0, fmt.Errorf("is not a number with the decimal mark %q: correct it, or set the mark with --decimal", n.decimal)
	}
	factor, unit := parseUnit(suffix)
	if value != 0 {
		if n.hasUnit && unit != n.unit {
			return 0, fmt.Errorf("is not in the unit of the values before it (%s): correct it, or export the values unformatted",
				quote(cmp.Or(n.unit, "none")))
		}
		n.unit, n.hasUnit = unit, true
	}
	n.scaled, n.implied = n.scaled || factor != 1, cmp.Or(n.implied, impliedUnits[suffix])
	return value * factor, nil
}
