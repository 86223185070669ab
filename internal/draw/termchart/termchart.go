// Package termchart draws values over time in a terminal, without colour.
package termchart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// margin is the width of the labels to the left of the values.
const margin = 7

// A Series has a value for each column. NaN leaves a gap.
type Series struct {
	Name   string
	Values []float64
	Mark   rune
	// Filled marks every row up to the value, rather than that row alone.
	Filled bool
}

// A Chart is series on one scale, from zero up. Later ones are drawn over earlier ones.
type Chart struct {
	// From is where the first column starts, in the zone to show, and Step is the width of one.
	From time.Time
	Step time.Duration
	// Cursor is a time to point at, and CursorName its name in the legend.
	Cursor     time.Time
	CursorName string
	// Rows is the greatest height. Each row stands for a whole number.
	Rows   int
	Series []Series
}

// String draws the chart, or gives "" if there is no value to draw.
func (c Chart) String() string {
	shown := slices.DeleteFunc(slices.Clone(c.Series), func(s Series) bool { return !slices.ContainsFunc(s.Values, drawable) })
	if len(shown) == 0 {
		return ""
	}
	columns, top := 0, 1.0
	for _, series := range shown {
		columns = max(columns, len(series.Values))
		for _, value := range series.Values {
			if series.Filled {
				value = math.Round(value)
			}
			if drawable(value) {
				top = max(top, value)
			}
		}
	}
	perRow := math.Ceil(top / float64(c.Rows))
	var b strings.Builder
	for row := int(math.Ceil(top / perRow)); row > 0; row-- {
		cells := slices.Repeat([]rune{' '}, columns)
		for _, series := range shown {
			series.draw(cells, row, perRow)
		}
		fmt.Fprintf(&b, "%*.6g│%s\n", margin-1, float64(row)*perRow, strings.TrimRight(string(cells), " "))
	}
	axis, labels := c.axis(columns)
	var legend []string
	for _, series := range shown {
		legend = append(legend, string(series.Mark)+" "+series.Name)
	}
	if strings.ContainsRune(axis, '▲') {
		legend = append(legend, "▲ "+c.CursorName)
	}
	fmt.Fprintf(&b, "%*d└%s\n%*s%s\n%*s%s\n", margin-1, 0, axis, margin, "", labels, margin, "", strings.Join(legend, "   "))
	return b.String()
}

func drawable(value float64) bool { return value >= 0 && !math.IsInf(value, 1) }

// draw rounds a line up and a fill to the nearest row, so that a line just above a fill does not hide its top.
func (s Series) draw(cells []rune, row int, perRow float64) {
	for i, value := range s.Values {
		if !drawable(value) || value == 0 {
			continue
		}
		if s.Filled && row <= max(1, int(math.Round(value/perRow))) || !s.Filled && row == int(math.Ceil(value/perRow)) {
			cells[i] = s.Mark
		}
	}
}

var tickPeriods = []time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour, 48 * time.Hour, 7 * 24 * time.Hour,
}

// axis has a tick in each column where the wall clock reaches a round time.
func (c Chart) axis(columns int) (axis, labels string) {
	const labelColumns = 8
	period := tickPeriods[len(tickPeriods)-1]
	if i := slices.IndexFunc(tickPeriods, func(p time.Duration) bool { return p >= labelColumns*c.Step }); i >= 0 {
		period = tickPeriods[i]
	}
	wall := func(column int) time.Time {
		t := c.From.Add(time.Duration(column)*c.Step - 1)
		_, offset := t.Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second).Truncate(period)
	}
	line := slices.Repeat([]rune{'─'}, columns)
	for i := range line {
		tick := wall(i + 1)
		if !tick.After(wall(i)) {
			continue
		}
		line[i] = '┬'
		if label := tickLabel(tick, period); (labels == "" || len(labels) < i) && i+len(label) <= columns {
			labels += strings.Repeat(" ", i-len(labels)) + label
		}
	}
	if i := int(c.Cursor.Sub(c.From) / c.Step); !c.Cursor.Before(c.From) && i < columns {
		line[i] = '▲'
	}
	return string(line), labels
}

func tickLabel(tick time.Time, period time.Duration) string {
	switch {
	case period < time.Minute:
		return tick.Format(time.TimeOnly)
	case tick.Hour() == 0 && tick.Minute() == 0:
		return tick.Format("Mon 2")
	}
	return tick.Format("15:04")
}
