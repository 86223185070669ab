package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/planner/forecast"
)

// A point is a time and a value as the file has them. NaN stands for no value.
type point = forecast.Sample

// A series is the values of one column, label or pod.
type series struct {
	name   string
	points []point
	// heading is its column's, or its title in JSON. labels are its rows', and in JSON include its metric's name.
	heading string
	labels  model.Metric
	// position is set, as "column 3", where the heading is empty or is also another column's.
	position string
	// unit is that of its values as they were written, and zero until one is not 0. The points are in its base.
	unit unit
}

// A collection holds series in the order of their first values.
type collection struct {
	all    []*series
	byName map[string]*series
	seen   map[string]bool
}

func newCollection() collection {
	return collection{byName: map[string]*series{}, seen: map[string]bool{}}
}

// repeats is true of a row or a sample that was exported before, and so counts once.
func (c *collection) repeats(at time.Time, cells ...string) bool {
	key := strconv.FormatInt(at.UnixNano(), 10) + "\x00" + strings.Join(cells, "\x00")
	before := c.seen[key]
	c.seen[key] = true
	return before
}

// named returns the series of a name, and whether it is new.
func (c *collection) named(name string) (*series, bool) {
	s, known := c.byName[name]
	if !known {
		s = &series{name: name}
		c.all, c.byName[name] = append(c.all, s), s
	}
	return s, !known
}

// joined makes a name of those pieces that are not empty.
func joined(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), " ")
}

func namesOf(all []*series) (names []string) {
	for _, s := range all {
		names = append(names, s.name)
	}
	return names
}

// measured returns the words that say what a series measures.
func (s *series) measured() string {
	return cmp.Or(joined(s.heading, string(s.labels[model.MetricNameLabel])), s.name)
}

// hasUnit is true where the values have a base or a prefix of their own.
func (s *series) hasUnit() bool { return s.unit != unit{} && s.unit != unit{factor: 1} }

// unitUnder returns the unit of the points: the values' own, whose prefixes are multiplied out already, or else the heading's.
func (s *series) unitUnder(heading string) (u unit, known bool) {
	if s.hasUnit() {
		return unit{1, s.unit.measures()}, s.unit.measures() != ""
	}
	return unitOfHeading(heading)
}

// readCell returns a value in its unit's base. Grafana changes the prefix from one row to the next, but the base must stay.
// An error continues a sentence that begins with the cell.
func (s *series) readCell(cell string, decimal byte) (float64, error) {
	// Most cells are plain, and the full grammar is slow.
	if value, err := strconv.ParseFloat(cell, 64); err == nil && decimal == '.' && s.unit.factor > 0 && s.unit.base == "" {
		return value, nil
	}
	digits, suffix := cutUnit(cell)
	value, ok := parseDigits(digits, decimal)
	u, known := parseUnit(suffix)
	switch {
	case digits == "":
		return 0, errors.New("is not a number: correct it, or leave the cell empty")
	case !ok:
		return 0, fmt.Errorf("is not a number with the decimal mark %q: correct it, or set the mark with --decimal", decimal)
	case !known:
		return 0, errors.New("is in a unit that is not known: export the values unformatted")
	case value == 0:
	case s.unit.factor > 0 && u.base != s.unit.base:
		return 0, fmt.Errorf("is not in the unit of the values before it (%s): correct it, or export the values unformatted",
			quote(cmp.Or(s.unit.base, "none")))
	case s.unit.factor == 0 || s.unit.factor == 1:
		s.unit = u
	}
	return value * u.factor, nil
}
