package load

import (
	"math"
)

// Totals are rounded to a thousandth on a log scale, at most 0.05% off, whether cached or not.
// That makes the cache small, and a cached plan the same as an uncached one.
const levelsPerE = 1000

// Level returns the step of the log scale that is nearest to a total above zero.
func Level(total float64) int64 { return int64(math.Round(math.Log(total) * levelsPerE)) }

// AtLevel returns the total at a step of the log scale.
func AtLevel(level int64) float64 { return math.Exp(float64(level) / levelsPerE) }

// Round moves each total to the log scale.
func Round(points []Point) {
	for i, point := range points {
		if point.Total > 0 {
			points[i].Total = AtLevel(Level(point.Total))
		}
	}
}
