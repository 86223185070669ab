package historyfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// selected returns the columns that the options ask for, in rising order, or nil if they ask for none.
// A heading is "" where the column holds no values.
func (r *reading) selected(names, headings []string) (columns []int, err error) {
	if r.Resource != nil {
		return r.usageColumns(names, headings)
	}
	for _, wanted := range r.Columns {
		column, err := pick(names, wanted, "--column")
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	slices.Sort(columns)
	return slices.Compact(columns), nil
}

// pick finds a column or a series by its position from 1, by its name, or by a part of its name.
func pick(names []string, wanted, flag string) (int, error) {
	wanted = strings.TrimSpace(wanted)
	if position, err := strconv.Atoi(wanted); err == nil && position >= 1 && position <= len(names) {
		return position - 1, nil
	}
	found := where(names, func(i int) bool { return strings.EqualFold(names[i], wanted) })
	if len(found) == 0 {
		found = where(names, func(i int) bool { return containsFold(names[i], wanted) })
	}
	switch len(found) {
	case 0:
		all := where(names, func(int) bool { return true })
		return 0, fmt.Errorf("%s %s matches nothing: use a name or a number from %s", flag, quote(wanted), numbered(names, all))
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("%s %s matches %s: use the whole name, or the number", flag, quote(wanted), numbered(names, found))
}

// where returns the positions in a list that match.
func where[T string | kind](list []T, match func(i int) bool) (found []int) {
	for i := range list {
		if match(i) {
			found = append(found, i)
		}
	}
	return found
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
