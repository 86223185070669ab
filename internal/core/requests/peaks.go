package requests

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/load"
)

const (
	// CPU above the request is only slower, so the highest hundredth of the time may pass it. Older days weigh less.
	cpuQuantile, cpuMargin = 0.99, 1.02
	cpuHalfLife            = 3 * day
	// Memory above the request risks an eviction, so no peak is let go.
	memoryMargin = 1.04
	afterAKill   = 1.25
	// A peak is never quite zero, which would mean no advice.
	trace = 1e-9
)

func observed(h load.History) (span time.Duration) {
	for _, point := range h.Points {
		if point.Known {
			span += h.Step
		}
	}
	return span
}

func highest(h load.History) (peak float64) {
	for _, point := range h.Points {
		peak = max(peak, point.Total)
	}
	return peak
}

// cpuPeak returns what one pod needs at its peaks.
func cpuPeak(h load.History, count Count) float64 {
	return recentPeak(h, func(p load.Point) float64 { return p.Total / count.podsAt(p) })
}

func recentPeak(h load.History, value func(load.Point) float64) float64 {
	var values, weights []float64
	for i, point := range h.Points {
		if point.Known {
			values, weights = append(values, value(point)), append(weights, math.Exp2(float64(i-len(h.Points))*float64(h.Step)/float64(cpuHalfLife)))
		}
	}
	if len(values) == 0 {
		return 0
	}
	stat.SortWeighted(values, weights)
	return max(trace, cpuMargin*stat.Quantile(cpuQuantile, stat.Empirical, values, weights))
}

// memoryPeak is the highest peak. If that was set within the last day, it allows for as much growth again.
func memoryPeak(h load.History) (float64, string) {
	h = h.Trimmed()
	peak, earlier := highest(h), h
	earlier.Points = h.Points[:len(h.Points)-len(h.From(h.End().Add(-day)).Points)]
	growth := peak - highest(earlier)
	if growth < 0.01*peak || !slices.ContainsFunc(earlier.Points, func(p load.Point) bool { return p.Known }) {
		return max(trace, memoryMargin*peak), "its highest peak, and a margin"
	}
	return memoryMargin*peak + min(growth, peak/2), "its highest peak, and room to grow as it has"
}
