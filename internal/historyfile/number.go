package historyfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// aGroupMark separates thousands in some locale.
const aGroupMark = `[.,'’\pZ]`

var (
	numberForm = regexp.MustCompile(`^([-+]?(?:` + aGroupMark + `*\d)+(?:\.?[eE][-+]?\d+)?)\.?\pZ*([\pL%/]\D*|\x{FFFD}.*)?$`)
	// Groups of two are Indian: 12,34,567.
	groupedForm = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:` + aGroupMark + `\d{2,3})*` + aGroupMark + `\d{3}$`)
	groupMark   = regexp.MustCompile(aGroupMark)
)

// cutUnit splits "1,234.5 MiB" into its number and its unit. Both are empty if the cell is no number.
func cutUnit(cell string) (digits, unit string) {
	if match := numberForm.FindStringSubmatch(strings.Replace(cell, "−", "-", 1)); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

// parseDigits reads a number with the given decimal mark. Any other mark must separate groups of three digits.
func parseDigits(digits string, decimal byte) (float64, bool) {
	plain, fraction, hasFraction := strings.Cut(digits, string(decimal))
	if groupedForm.MatchString(plain) {
		plain = groupMark.ReplaceAllString(plain, "")
	} else if strings.Contains(plain, ".") {
		return 0, false
	}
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
