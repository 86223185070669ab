package historyfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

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
	// unit is that of its values as they were written, and zero until one is not 0. The points are in its base.
	unit unit
}

// A collection holds series in the order of their first values.
type collection struct {
	all    []*series
	byName map[string]*series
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

func namesOf(all []*series) (names []string) {
	for _, s := range all {
		names = append(names, s.name)
	}
	return names
}

// measured returns the words that say what a series measures.
func (s *series) measured() string {
	return cmp.Or(strings.TrimSpace(s.heading+" "+string(s.labels[model.MetricNameLabel])), s.name)
}

// hasUnit is true where the values have a base or a prefix of their own.
func (s *series) hasUnit() bool { return s.unit != unit{} && s.unit != unit{factor: 1} }

// readCell returns a value in its unit's base. Grafana changes the prefix from one row to the next, but the base must stay.
// An error continues a sentence that begins with the cell.
func (s *series) readCell(cell string, decimal byte) (float64, error) {
	if decimal == '.' && s.unit.factor > 0 && s.unit.base == "" {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return value, nil
		}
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
