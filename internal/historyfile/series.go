package historyfile

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/tidetable/tidetable/planner/forecast"
)

// A point is a time and a value as the file has them. NaN stands for no value.
type point = forecast.Sample

// A series is the values of one column, label or pod.
type series struct {
	name string
	// unit is what the file says of the values' kind, or "".
	unit   string
	points []point
	// heading is its column's, or its metric's name. container is its label of that name, or "".
	heading, container string
	// formatted is set where its cells have a prefix, or a unit that is then in cellUnit.
	formatted bool
	cellUnit  string
}

// A collection holds series in the order of their first values.
type collection struct {
	all    []*series
	byName map[string]*series
}

func (c *collection) named(name, unit string) *series {
	if c.byName[name] == nil {
		c.byName[name] = &series{name: name, unit: unit}
		c.all = append(c.all, c.byName[name])
	}
	return c.byName[name]
}

func namesOf(all []*series) (names []string) {
	for _, s := range all {
		names = append(names, s.name)
	}
	return names
}

// measureWords finds what a name says that it measures: CPU, bytes, time or requests.
var measureWords = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:(cpu|cores)|(mem|memory|bytes|rss)|(latency|duration)|(requests|rps|qps))(?:$|[^a-z])`)

// differInUnit reports whether the values or the names show series that must not be added up.
func differInUnit(all []*series) bool {
	var unit string
	var measure int
	for _, s := range all {
		own := 0
		if words := measureWords.FindStringSubmatch(s.name); words != nil {
			own = 1 + slices.IndexFunc(words[1:], func(word string) bool { return word != "" })
		}
		unit, measure = cmp.Or(unit, s.unit), cmp.Or(measure, own)
		if cmp.Or(s.unit, unit) != unit || cmp.Or(own, measure) != measure {
			return true
		}
	}
	return false
}
