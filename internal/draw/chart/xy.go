package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An XY is a panel of one amount against another, both from zero.
type XY struct {
	Heading, XLabel, YLabel string
	Paths                   []Path
}

// A Path is points that are joined in order. One that is Dashed has no dots, and one that is Marked has large ones.
type Path struct {
	Name           string
	Color          color.Color
	X, Y           []float64
	Dashed, Marked bool
}

func (xy XY) heading() string { return xy.Heading }

func (xy XY) keys() (keys []key) {
	for _, path := range xy.Paths {
		keys = append(keys, key{name: path.Name, color: path.Color})
	}
	return keys
}

func (xy XY) plot() *plot.Plot {
	p := newPlot(xy.XLabel, xy.YLabel)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 0, 0, 0
	for _, path := range xy.Paths {
		p.Add(path)
		p.X.Max, p.Y.Max = max(p.X.Max, 1.03*slices.Max(path.X)), max(p.Y.Max, 1.05*slices.Max(path.Y))
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks(""), roundTicks("")
	return p
}

// Plot implements plot.Plotter.
func (path Path) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	style, line := draw.LineStyle{Color: path.Color, Width: 1.3}, make([]vg.Point, len(path.X))
	dot := draw.GlyphStyle{Color: path.Color, Radius: 2, Shape: draw.CircleGlyph{}}
	if path.Marked {
		dot.Radius = 4.5
	}
	for i := range line {
		line[i] = vg.Point{X: x(path.X[i]), Y: y(path.Y[i])}
		if !path.Dashed {
			c.DrawGlyph(dot, line[i])
		}
	}
	if path.Dashed {
		style.Dashes = []vg.Length{4, 3}
	}
	if len(line) > 1 {
		c.StrokeLines(style, line)
	}
}
