package historyfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// pick finds a column or a series by its name, by its position from 1, or by a part of its name.
func pick(names []string, wanted, flag string) (int, error) {
	var all, equal, containing []int
	lower := strings.ToLower(strings.TrimSpace(wanted))
	for i, name := range names {
		all, name = append(all, i), strings.ToLower(name)
		if name == lower {
			equal = append(equal, i)
		} else if strings.Contains(name, lower) {
			containing = append(containing, i)
		}
	}
	if position, err := strconv.Atoi(lower); err == nil && position >= 1 && position <= len(names) {
		return position - 1, nil
	}
	if len(equal) == 0 {
		equal = containing
	}
	switch len(equal) {
	case 0:
		return 0, fmt.Errorf("%s %s matches nothing: use a name or a number from %s", flag, quote(wanted), labels(names, all))
	case 1:
		return equal[0], nil
	}
	return 0, fmt.Errorf("%s %s matches %s: use the whole name, or the number", flag, quote(wanted), labels(names, equal))
}

// pickAll returns the positions of the wanted names, in rising order.
func pickAll(names, wanted []string) ([]int, error) {
	picked := make([]int, len(wanted))
	for i, name := range wanted {
		var err error
		if picked[i], err = pick(names, name, "--column"); err != nil {
			return nil, err
		}
	}
	slices.Sort(picked)
	return slices.Compact(picked), nil
}

func label(names []string, i int) string {
	if names[i] == "" {
		return strconv.Itoa(i + 1)
	}
	return fmt.Sprintf("%d %s", i+1, quote(names[i]))
}

func labels(names []string, chosen []int) string {
	const most = 12
	var list []string
	for _, i := range chosen[:min(most, len(chosen))] {
		list = append(list, label(names, i))
	}
	if len(chosen) > most {
		list = append(list, fmt.Sprintf("and %d more", len(chosen)-most))
	}
	return strings.Join(list, ", ")
}
