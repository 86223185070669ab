package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// groupMarks separate thousands in any locale, unlike the point and the comma.
const groupMarks = " '’\u00a0\u202f\u2009"

// cutUnit splits "1,234.5 MiB" into its number and its unit. Both are empty if the cell is no number.
func cutUnit(cell string) (digits, unit string) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	last := strings.LastIndexAny(cell, "0123456789")
	digits, unit = cell[:last+1], strings.TrimSpace(strings.TrimPrefix(cell[last+1:], "."))
	mantissa, exponent, _ := strings.Cut(strings.Replace(digits, "E", "e", 1), "e")
	if last < 0 || strings.Trim(trimSign(mantissa), "0123456789.,"+groupMarks) != "" || trimSign(mantissa) == "" ||
		strings.Trim(trimSign(exponent), "0123456789") != "" ||
		unit != "" && strings.IndexFunc(unit, func(c rune) bool { return unicode.IsLetter(c) || c == '%' || c == '/' }) != 0 {
		return "", ""
	}
	return digits, unit
}

func trimSign(digits string) string {
	if digits != "" && (digits[0] == '-' || digits[0] == '+') {
		return digits[1:]
	}
	return digits
}

// parseDigits reads a number with the given decimal mark. Any other mark must separate groups of three digits.
func parseDigits(digits string, decimal byte) (float64, bool) {
	if decimal == '.' {
		if value, err := strconv.ParseFloat(digits, 64); err == nil {
			return value, true
		}
	}
	whole, fraction, hasFraction := strings.Cut(digits, string(decimal))
	groups := strings.FieldsFunc(whole, func(c rune) bool { return strings.ContainsRune(".,"+groupMarks, c) })
	if len(groups) > 1 || len(groups) == 1 && groups[0] != whole {
		lead := trimSign(groups[0])
		if lead == "" || len(lead) > 3 || lead[0] == '0' || len(groups) == 1 || len(groups[len(groups)-1]) != 3 {
			return 0, false
		}
		for _, group := range groups[1:] {
			// Groups of two are Indian: 12,34,567.
			if len(group) != 2 && len(group) != 3 {
				return 0, false
			}
		}
	}
	plain := strings.Join(groups, "")
	if hasFraction {
		plain += "." + fraction
	}
	value, err := strconv.ParseFloat(plain, 64)
	return value, err == nil
}

// parsePlain reads a number that stands for a time, where a lone point or comma can only be decimal.
func parsePlain(cell string) (float64, bool) {
	if cell == "" || !isDigit(cell[len(cell)-1]) {
		return 0, false
	}
	if value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil {
		return value, true
	}
	if value, ok := parseDigits(cell, '.'); ok {
		return value, true
	}
	return parseDigits(cell, ',')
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

// findDecimal looks for a value that can be read in only one way, as 12,5 can and 1,250 cannot.
func (t table) findDecimal(given string, columns []int) (byte, error) {
	if given != "" {
		return map[string]byte{Point: '.', Comma: ','}[given], nil
	}
	var doubtful string
	var line int
	allMarked := true
	for _, r := range t.rows {
		for _, column := range columns {
			if !strings.ContainsAny(r.cell(column), ".,") {
				allMarked = allMarked && isBlank(r.cell(column))
				continue
			}
			digits, _ := cutUnit(r.cell(column))
			withPoint, point := parseDigits(digits, '.')
			withComma, comma := parseDigits(digits, ',')
			switch {
			case point && !comma:
				return '.', nil
			case comma && !point:
				return ',', nil
			case withPoint != withComma && doubtful == "":
				doubtful, line = digits, r.line
			}
		}
	}
	// Locales that group with points separate cells with semicolons, or with tabs.
	if doubtful == "" || strings.Contains(doubtful, ".") && (t.separator == ',' || t.separator != ';' && allMarked) {
		return '.', nil
	}
	withPoint, _ := parseDigits(doubtful, '.')
	withComma, _ := parseDigits(doubtful, ',')
	return 0, fmt.Errorf("line %d: %s could have a decimal mark or a thousands separator: pass --decimal point for %g, or --decimal comma for %g",
		line, quote(doubtful), withPoint, withComma)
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

func (n *numberReader) kind() string { return cmp.Or(n.unit, n.implied) }

func (n *numberReader) describe() string {
	if n.unit == "" {
		return "multiplied out suffixes such as K and m"
	}
	return "converted the values to " + quote(n.unit)
}
