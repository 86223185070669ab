package chart

import (
	"cmp"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// leastPercent is the foot of a Scatter's axis. Anything less is drawn there.
const leastPercent = 0.001

// A Scatter is a panel of percentages, on a logarithmic scale, against an amount.
type Scatter struct {
	Heading, XLabel, YLabel string
	Curves                  []Curve
}

// A Curve is points that are joined in order.
type Curve struct {
	Name   string
	Color  color.Color
	Points []Point
}

// A Point that is Marked is drawn larger.
type Point struct {
	X, Percent float64
	Marked     bool
}

func (s Scatter) heading() string { return s.Heading }

func (s Scatter) keys() (keys []key) {
	for _, curve := range s.Curves {
		keys = append(keys, key{name: curve.Name, color: curve.Color})
	}
	return keys
}

func (s Scatter) plot() *plot.Plot {
	p := newPlot(s.XLabel, s.YLabel)
	left, right, top := math.Inf(1), 0.0, 0.1
	for _, curve := range s.Curves {
		for _, point := range curve.Points {
			left, right, top = min(left, point.X), max(right, point.X), max(top, point.Percent)
		}
		p.Add(curve)
	}
	left = min(left, right)
	pad := cmp.Or(right-left, right, 1) / 20
	p.X.Min, p.X.Max, p.X.Tick.Marker = max(0, left-pad), right+2*pad, roundTicks("")
	p.Y.Min, p.Y.Max, p.Y.Scale = leastPercent/1.5, 3*top, plot.LogScale{}
	p.Y.Tick.Marker = plot.TickerFunc(func(_, high float64) []plot.Tick {
		ticks := []plot.Tick{{Value: leastPercent, Label: "≤0.001%"}}
		for power := -2; math.Pow10(power) <= high; power++ {
			ticks = append(ticks, plot.Tick{Value: math.Pow10(power), Label: strconv.FormatFloat(math.Pow10(power), 'f', -1, 64) + "%"})
		}
		return ticks
	})
	return p
}

// Plot implements plot.Plotter.
func (curve Curve) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	var line []vg.Point
	for _, point := range curve.Points {
		at, dot := vg.Point{X: x(point.X), Y: y(max(point.Percent, leastPercent))}, draw.GlyphStyle{Color: curve.Color, Radius: 2, Shape: draw.CircleGlyph{}}
		if point.Marked {
			dot.Radius = 4.5
		}
		c.DrawGlyph(dot, at)
		line = append(line, at)
	}
	if len(line) > 1 {
		c.StrokeLines(draw.LineStyle{Color: curve.Color, Width: 1.3}, line)
	}
}
