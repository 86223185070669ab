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
		return 0, fmt.Errorf("%s %s matches nothing: use a name or a number from %s", flag, quote(wanted), listed(names, all))
	case 1:
		return equal[0], nil
	}
	return 0, fmt.Errorf("%s %s matches %s: use the whole name, or the number", flag, quote(wanted), listed(names, equal))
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

// listed gives names with their numbers, or all of them without for nil. Of long ones it shows the part in which they differ.
func listed(names []string, chosen []int) string {
	const most, context = 12, 12
	var list []string
	if chosen == nil {
		list = slices.Clone(names)
	}
	for _, i := range chosen {
		list = append(list, names[i])
	}
	low, high, shared := slices.Min(list), slices.Max(list), 0
	for shared < len(low) && low[shared] == high[shared] {
		shared++
	}
	for i, name := range list[:min(most, len(list))] {
		if shared > 2*context && len(list) > 1 {
			name = "…" + strings.ToValidUTF8(name[shared-context:], "")
		}
		list[i] = quote(name)
		if chosen != nil {
			list[i] = fmt.Sprint(chosen[i]+1, " ", list[i])
		}
	}
	if len(list) > most {
		list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(list, ", ")
}
