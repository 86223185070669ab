package chart

import (
	"cmp"
	"image/color"
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Timeline is a panel of values over time, from zero up.
type Timeline struct {
	Heading, Unit string
	From, To      time.Time
	// Zone is the clock that the axis shows. Nil means UTC.
	Zone *time.Location
	// Top is the least height of the axis, for panels that are to share a scale.
	Top float64
	// Series are drawn in order.
	Series []Series
}

// A Shape is how a Series is drawn.
type Shape int

// The shapes.
const (
	// Line joins the values.
	Line Shape = iota
	// Steps holds each value until the next, as a replica count does.
	Steps
	// Dashes is Steps in a broken line.
	Dashes
	// Area fills from Base, or from zero, up to the values.
	Area
	// Excess fills where the values are above Base, widely enough to be seen however brief that was.
	Excess
)

func (s Shape) filled() bool { return s == Area || s == Excess }

// stroke is the shape's line, or for a filled one its swatch in the legend.
func (s Shape) stroke(c color.Color) draw.LineStyle {
	switch {
	case s.filled():
		return draw.LineStyle{Color: c, Width: 9}
	case s == Dashes:
		return draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{3, 2}}
	}
	return draw.LineStyle{Color: c, Width: 1.4}
}

// A Series is values at equal steps. NaN leaves a gap.
type Series struct {
	// Name is for the legend, which leaves out a series that has none.
	Name         string
	Shape        Shape
	Color        color.Color
	Start        time.Time
	Step         time.Duration
	Values, Base []float64
}

// Counts returns replica counts as a Series takes them.
func Counts(replicas []int32) []float64 {
	values := make([]float64, len(replicas))
	for i, count := range replicas {
		values[i] = float64(count)
	}
	return values
}

// Highest returns the highest value within the panel's time.
func (t Timeline) Highest() float64 {
	var highest float64
	for _, s := range t.Series {
		first, end := s.within(t.From, t.To)
		for i := first; i < end; i++ {
			if s.has(i) {
				highest = max(highest, s.Values[i])
			}
		}
	}
	return highest
}

func (t Timeline) heading() string { return t.Heading }

func (t Timeline) keys() (keys []key) {
	for _, s := range t.Series {
		keys = append(keys, key{s.Name, s.Color, s.Shape})
	}
	return keys
}

func (t Timeline) plot() *plot.Plot {
	p := newPlot("", t.Unit)
	p.X.Min, p.X.Max = float64(t.From.Unix()), float64(max(t.To.Unix(), t.From.Unix()+1))
	p.Y.Min, p.Y.Max = 0, 1.05*cmp.Or(max(t.Top, t.Highest()), 1)
	p.X.Tick.Marker, p.Y.Tick.Marker = clockTicks(cmp.Or(t.Zone, time.UTC)), roundTicks("")
	for _, s := range t.Series {
		p.Add(tracer{s, t.From, t.To})
	}
	return p
}

// within returns the indexes of the values that are in force at some time in [from, to].
func (s Series) within(from, to time.Time) (first, end int) {
	if s.Step <= 0 || to.Before(s.Start) {
		return 0, 0
	}
	return max(0, int(from.Sub(s.Start)/s.Step)), min(len(s.Values), int(to.Sub(s.Start)/s.Step)+1)
}

func (s Series) base(i int) float64 {
	if i < len(s.Base) {
		return s.Base[i]
	}
	return 0
}

// has reports whether there is anything to draw at an index.
func (s Series) has(i int) bool {
	sum := s.Values[i] + s.base(i)
	return !math.IsNaN(sum) && !math.IsInf(sum, 0) && (s.Shape != Excess || s.Values[i] > s.base(i))
}

// A tracer draws a Series.
type tracer struct {
	Series
	from, to time.Time
}

// Plot implements plot.Plotter.
func (t tracer) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	at := func(i int) vg.Length {
		return min(max(x(float64(t.Start.Add(time.Duration(i)*t.Step).Unix())), c.Min.X), c.Max.X)
	}
	var top, bottom []vg.Point
	first, end := t.within(t.from, t.to)
	for i := first; i < end; i++ {
		if !t.has(i) {
			continue
		}
		top = append(top, vg.Point{X: at(i), Y: y(t.Values[i])})
		bottom = append(bottom, vg.Point{X: at(i), Y: y(t.base(i))}, vg.Point{X: at(i + 1), Y: y(t.base(i))})
		last := i+1 == end || !t.has(i+1)
		if t.Shape == Steps || t.Shape == Dashes || last {
			top = append(top, vg.Point{X: at(i + 1), Y: y(t.Values[i])})
		}
		if last {
			t.drawRun(c, thin(top), thin(bottom))
			top, bottom = nil, nil
		}
	}
}

// drawRun draws a stretch that has no gap.
func (t tracer) drawRun(c draw.Canvas, top, bottom []vg.Point) {
	if !t.Shape.filled() {
		c.StrokeLines(t.Shape.stroke(t.Color), top)
		return
	}
	outline := top
	for i := range bottom {
		outline = append(outline, bottom[len(bottom)-1-i])
	}
	c.FillPolygon(t.Color, outline)
	if t.Shape == Excess {
		c.StrokeLines(draw.LineStyle{Color: t.Color, Width: 1.6}, append(outline, outline[0]))
	}
}

// thin drops points that the eye cannot tell apart. Each narrow column keeps its lowest and highest, so no peak is lost.
func thin(points []vg.Point) []vg.Point {
	const column vg.Length = 0.6
	var kept []vg.Point
	keep := func(p vg.Point) {
		n := len(kept)
		switch {
		case n > 0 && kept[n-1] == p:
		case n > 1 && kept[n-1].Y == p.Y && kept[n-2].Y == p.Y:
			kept[n-1] = p
		default:
			kept = append(kept, p)
		}
	}
	for first := 0; first < len(points); {
		low, high, end := first, first, first
		for ; end < len(points) && points[end].X-points[first].X < column; end++ {
			if points[end].Y < points[low].Y {
				low = end
			}
			if points[end].Y > points[high].Y {
				high = end
			}
		}
		for _, i := range []int{first, min(low, high), max(low, high), end - 1} {
			keep(points[i])
		}
		first = end
	}
	return kept
}
