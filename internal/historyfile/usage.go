package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Resource is one whose usage can be found in a file by its heading, and is read in cores or in bytes.
type Resource struct {
	name, unit string
	// Of the headings that match is and do not match isNot, those that match best come first.
	is, isNot, best *regexp.Regexp
}

const notUsage = `limit|request|throttl|avail|free|swap|capacity|allocat|quota|reserv|idle|steal|wait|pressure|shares|period`

func newResource(name, unit, is, isNot, best string) *Resource {
	return &Resource{name, unit, regexp.MustCompile("(?i)" + is), regexp.MustCompile("(?i)" + notUsage + isNot), regexp.MustCompile("(?i)" + best)}
}

// The resources. Resident and Cache are the two parts of Memory.
var (
	CPU      = newResource("cpu", "cores", `cpu|cores`, "", `^cpu\W*([(\[].*)?$`)
	Memory   = newResource("memory", "bytes", `(^|[^a-z])(mem|ram([^a-z]|$)|rss)|memory|working.?set`, `|cache|total`, `^memory\W*([(\[].*)?$|working.?set`)
	Resident = newResource("rss", "bytes", `rss`, "", `$^`)
	Cache    = newResource("cache", "bytes", `(mem|page).*cache`, "", `$^`)
)

// ErrNoUsage marks a file that has no column of a Resource.
var ErrNoUsage = errors.New("no column holds the usage")

// usageColumns returns the positions of the headings that hold the Resource. They are several only where each is a pod's.
func (r *reading) usageColumns(names, headings []string, numeric func(int) bool) ([]int, error) {
	flag, positions := "--"+r.Resource.name+"-column", func(match func(string, string) bool) (found []int) {
		for i := range headings {
			if numeric(i) && match(names[i], headings[i]) {
				found = append(found, i)
			}
		}
		return found
	}
	if len(r.Columns) > 0 {
		one, err := pick(names, r.Columns[0], flag)
		each := positions(func(name, _ string) bool {
			return strings.Contains(strings.ToLower(name), strings.ToLower(r.Columns[0]))
		})
		if err != nil && r.Combine != "" && len(each) > 0 {
			return each, nil
		}
		return []int{one}, err
	}
	is := func(_, heading string) bool {
		return r.Resource.is.MatchString(heading) && !r.Resource.isNot.MatchString(heading)
	}
	found := positions(func(name, heading string) bool { return is(name, heading) && r.Resource.best.MatchString(heading) })
	if len(found) == 0 {
		found = positions(is)
	}
	switch {
	case len(found) == 0:
		return nil, ErrNoUsage
	case slices.ContainsFunc(found, func(i int) bool { return headings[i] != headings[found[0]] }):
		return nil, fmt.Errorf("%s could each be the usage of %s: select one with %s", listed(names, found), r.Resource.name, flag)
	case !strings.EqualFold(headings[found[0]], r.Resource.name):
		r.note(fmt.Sprintf("took %s from %s: %s selects another", r.Resource.name, quote(headings[found[0]]), flag))
	}
	return found, nil
}

// ofOneContainer keeps the series of the container that was asked for. Each has a request of its own, so they are never added up.
func (r *reading) ofOneContainer(all []*series) ([]*series, error) {
	var containers []string
	for _, s := range all {
		containers = append(containers, s.container)
	}
	slices.Sort(containers)
	containers = slices.Compact(containers)
	switch {
	case r.Container == "" && len(containers) > 1:
		return nil, fmt.Errorf("the file holds the containers %s: select one with --set container=NAME", listed(containers, nil))
	case r.Container == "":
		return all, nil
	case containers[len(containers)-1] == "":
		return nil, errors.New("--set container has no use, as the file has no column named container: remove it, or select rows with --series")
	case !slices.Contains(containers, r.Container):
		return nil, fmt.Errorf("the file has no container %s: select one of %s", quote(r.Container), listed(containers, nil))
	}
	return slices.DeleteFunc(all, func(s *series) bool { return s.container != r.Container }), nil
}

var (
	headingWord = regexp.MustCompile(`%|[\pL]+`)
	inBrackets  = regexp.MustCompile(`[ _][(\[]([^()\[\]]+)[)\]]$`)
	shareWord   = regexp.MustCompile(`(?i)%|percent|pct|utili[sz]ation|(^|[^a-z])(util|ratio|fraction)`)
)

// unitOfHeading returns the unit that a heading names, and a factor of zero where it names none.
func unitOfHeading(heading string) (factor float64, unit string) {
	if shareWord.MatchString(heading) {
		return 1, "%"
	}
	if match := inBrackets.FindStringSubmatch(heading); match != nil {
		return parseUsageUnit(match[1])
	}
	for _, word := range slices.Backward(headingWord.FindAllString(heading, -1)) {
		// A word such as cpu or M alone is too often part of a name.
		if factor, unit = parseUsageUnit(word); (unit == CPU.unit || unit == Memory.unit) && len(word) > 1 && !strings.EqualFold(word, "cpu") {
			return factor, unit
		}
	}
	return 0, ""
}

var usageUnit = regexp.MustCompile(`^(?:(m|milli|u|µ|micro|n|nano|)(?:cores?|v?cpus?)|(m|n|milli|nano)s?|(k|m|g|t|kilo|mega|giga|kibi|mebi|gibi|)(i?)(b|bytes?|))$`)

// parseUsageUnit reads such as millicores or MiB in any case, since headings are typed by hand. It returns any other as it is.
func parseUsageUnit(text string) (factor float64, unit string) {
	match := usageUnit.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	switch {
	case match == nil || text == "M" || text == "ms" || text == "ns":
		return 1, text
	case strings.Contains(match[0], "c") || match[2] != "":
		return map[string]float64{"": 1, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "µ": 1e-6, "micro": 1e-6, "n": 1e-9, "nano": 1e-9}[match[1]+match[2]], CPU.unit
	case match[3] == "" && match[5] != "" && match[4] == "":
		return 1, Memory.unit
	case match[3] == "" || match[4]+match[5] == "":
		return 1, text
	}
	prefix := strings.ToUpper(match[3][:1])
	if match[4] != "" || strings.HasSuffix(match[3], "bi") {
		prefix += "i"
	}
	factor, _ = parseUnit(prefix)
	return factor, Memory.unit
}

// convert puts a series in the Resource's unit, and reports whether the file named one.
func (r *reading) convert(s *series) (named bool, err error) {
	factor, unit := unitOfHeading(s.heading)
	if s.formatted {
		// The cells' prefixes are multiplied out already.
		factor, unit = parseUsageUnit(cmp.Or(s.cellUnit, r.Resource.unit))
	}
	switch {
	case unit == "%":
		return false, fmt.Errorf("%s is a share, and the file does not say of what: export %s in %s", quote(s.heading), r.Resource.name, r.Resource.unit)
	case factor > 0 && unit != r.Resource.unit:
		return false, fmt.Errorf("%s is in %s, which is no unit of %s that is known: export it in %s", quote(s.heading), quote(unit), r.Resource.name, r.Resource.unit)
	case factor == 0 && r.Resource == CPU && isCounter(s.points):
		return false, fmt.Errorf("%s is a counter, as it falls only when it restarts: export its rate(), or name its unit as in \"cpu (cores)\"", quote(s.heading))
	}
	for i := range s.points {
		s.points[i].Value *= cmp.Or(factor, 1)
	}
	return factor > 0, nil
}
