package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
)

// leastPercent is the foot of a Scatter's axis. Anything less is drawn there.
const leastPercent = 0.001

// A Scatter is an XY whose Y is a percentage, on a logarithmic scale.
type Scatter struct{ XY }

func (s Scatter) plot() *plot.Plot {
	p := newPlot(s.XLabel, s.YLabel)
	left, right, top := math.Inf(1), 0.0, 0.1
	for _, path := range s.Paths {
		path.Y = slices.Clone(path.Y)
		for i, percent := range path.Y {
			left, right, top, path.Y[i] = min(left, path.X[i]), max(right, path.X[i]), max(top, percent), max(percent, leastPercent)
		}
		p.Add(path)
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
