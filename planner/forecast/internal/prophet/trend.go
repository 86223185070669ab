package prophet

import (
	"math"
	"slices"
)

const (
	maxChangepoints = 25
	// changepointRange keeps changepoints out of the last rows, where they would chase noise.
	changepointRange = 0.8
)

// A trend is m + k·t + Σ δⱼ·max(0, t − sⱼ), where t runs from 0 to 1 over the history.
// Its coefficients are ordered m, k, δ₁, δ₂, …
type trend struct {
	start, span float64
	// knots are 0, where k sets in, and then the changepoints sⱼ.
	knots []float64
}

// newTrend spaces the changepoints evenly by row, so that a gap gets none.
func newTrend(times []float64) trend {
	tr := trend{start: times[0], span: times[len(times)-1] - times[0]}
	lastRow := math.Floor(changepointRange*float64(len(times))) - 1
	count := min(maxChangepoints, lastRow)
	tr.knots = []float64{0}
	for j := 1.0; j <= count; j++ {
		row := math.RoundToEven(j * (lastRow / count))
		tr.knots = append(tr.knots, tr.scaled(times[int(row)]))
	}
	tr.knots = slices.Compact(tr.knots)
	return tr
}

func (tr trend) size() int { return 1 + len(tr.knots) }

func (tr trend) scaled(at float64) float64 { return (at - tr.start) / tr.span }

// segment returns the index of the straight piece that holds t.
func (tr trend) segment(t float64) int {
	after, _ := slices.BinarySearch(tr.knots, t)
	return max(0, after-1)
}

// A piece is a straight line.
type piece struct{ offset, slope float64 }

func (p piece) at(t float64) float64 { return p.offset + p.slope*t }

// line returns the trend's piece in each segment.
func (tr trend) line(params []float64) []piece {
	pieces := make([]piece, len(tr.knots))
	current := piece{offset: params[0]}
	for j, knot := range tr.knots {
		current.offset -= params[1+j] * knot
		current.slope += params[1+j]
		pieces[j] = current
	}
	return pieces
}

// term returns the line that coefficient i multiplies, and the first segment in which it does.
func (tr trend) term(i int) (line piece, firstSegment int) {
	if i == 0 {
		return piece{offset: 1}, 0
	}
	return piece{offset: -tr.knots[i-1], slope: 1}, i - 1
}
