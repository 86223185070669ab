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
	// base is the unit as parseUnit gives it.
	name, unit, base string
	// Of the headings that match is and do not match isNot, those that match best come first.
	is, isNot, best *regexp.Regexp
}

const notUsage = `limit|request|throttl|avail|free|swap|capacity|allocat|quota|reserv|idle|steal|wait|pressure|shares|period`

func newResource(name, unit, is, isNot, best string) *Resource {
	u, _ := parseUnit(unit)
	return &Resource{name, unit, u.base, regexp.MustCompile("(?i)" + is), regexp.MustCompile("(?i)" + notUsage + isNot), regexp.MustCompile("(?i)" + best)}
}

// The resources. Resident and Cache are the two parts of Memory.
var (
	CPU      = newResource("cpu", "cores", `cpu|cores`, "", `^cpu\W*([(\[].*)?$`)
	Memory   = newResource("memory", "bytes", `(^|[^a-z])(mem|ram([^a-z]|$)|rss)|memory|working.?set`, `|cache|total`, `^memory\W*([(\[].*)?$|working.?set`)
	Resident = newResource("rss", "bytes", `rss`, "", "")
	Cache    = newResource("cache", "bytes", `(mem|page).*cache`, "", "")
)

// ErrNoUsage marks a file that has no column of a Resource.
var ErrNoUsage = errors.New("no column holds the usage")

// usageColumns returns the positions of the headings that hold the Resource. They are several only where each is a pod's.
func (r *reading) usageColumns(names, headings []string) ([]int, error) {
	res, flag := r.Resource, "--"+r.Resource.name+"-column"
	if len(r.Columns) > 0 {
		one, err := pick(names, r.Columns[0], flag)
		each := where(names, func(i int) bool { return headings[i] != "" && containsFold(names[i], r.Columns[0]) })
		if err != nil && r.Combine != "" && len(each) > 0 {
			return each, nil
		}
		return []int{one}, err
	}
	is := func(i int) bool { return res.is.MatchString(headings[i]) && !res.isNot.MatchString(headings[i]) }
	found := where(names, func(i int) bool { return is(i) && res.best.MatchString(headings[i]) })
	if len(found) == 0 {
		found = where(names, is)
	}
	switch {
	case len(found) == 0:
		return nil, ErrNoUsage
	case slices.ContainsFunc(found, func(i int) bool { return headings[i] != headings[found[0]] }):
		return nil, fmt.Errorf("%s could each be the usage of %s: select one with %s", numbered(names, found), res.name, flag)
	case !strings.EqualFold(headings[found[0]], res.name):
		r.note(fmt.Sprintf("took %s from %s: %s selects another", res.name, quote(headings[found[0]]), flag))
	}
	return found, nil
}

// ofOneContainer keeps the series of the container that was asked for. Each has a request of its own, so they are never added up.
func (r *reading) ofOneContainer(all []*series) ([]*series, error) {
	var containers []string
	for _, s := range all {
		containers = append(containers, labelOf(s.labels, containerLabel))
	}
	slices.Sort(containers)
	containers = slices.Compact(containers)
	switch {
	case r.Container == "" && len(containers) > 1:
		return nil, fmt.Errorf("the file holds the containers %s: select one with --set container=NAME", listed(containers))
	case r.Container == "":
		return all, nil
	case containers[len(containers)-1] == "":
		return nil, errors.New("--set container has no use, as the file has no column named container: remove it, or select rows with --series")
	case !slices.Contains(containers, r.Container):
		return nil, fmt.Errorf("the file has no container %s: select one of %s", quote(r.Container), listed(containers))
	}
	return slices.DeleteFunc(all, func(s *series) bool { return labelOf(s.labels, containerLabel) != r.Container }), nil
}

// convert puts a series in the Resource's unit, and reports whether the file named one.
func (res *Resource) convert(s *series) (named bool, err error) {
	heading := s.measured()
	u, _ := s.unitUnder(heading)
	switch {
	case u.base == "%":
		return false, fmt.Errorf("%s is a share, and the file does not say of what: export %s in %s", quote(heading), res.name, res.unit)
	case u.measures() != res.base && u != unit{} && u != unit{factor: 1}:
		return false, fmt.Errorf("%s is in no unit of %s that is known: export it in %s", quote(heading), res.name, res.unit)
	case u.factor == 0 && res == CPU && isCounter(s.points):
		return false, fmt.Errorf("%s is a counter, as it falls only when it restarts: export its rate(), or name its unit as in \"cpu (cores)\"", quote(heading))
	}
	for i := range s.points {
		s.points[i].Value *= cmp.Or(u.factor, 1)
	}
	s.unit = unit{1, res.base}
	return u.factor > 0, nil
}
