package requests

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// CPU above the request is only slower, so the highest hundredth of the time may pass it. Older days weigh less.
	cpuQuantile, cpuMargin = 0.99, 1.02
	cpuHalfLife            = 3 * day
	// A peak that is rare but holds much of the work, as a weekly job's does, must fit however old it is.
	workQuantile = 0.97
	// Pods are uneven where the busiest uses this many times their mean.
	uneven = 1.25
	// A limit throttles the bursts that a mean of minutes hides.
	cpuLimitMargin = 2
	// A peak is never quite zero, which would mean no advice.
	leastPeak = 1e-9
)

// adviseCPU takes the size that was chosen with the count, as a multiple of the peaks, or zero to keep today's.
func (w Workload) adviseCPU(c Container, scale float64, why string) Advice {
	a := w.begin(c, settings.CPU, c.CPU)
	if a.Reason != "" {
		return a
	}
	peak, busiest := cpuPeak(c.CPU, w.Count), recentPeak(c.Busiest, total)
	a.Advised, a.Reason = peak, "it peaks at "+a.format(peak/cpuMargin)
	withCount := c.Counted && w.Count.followsSize()
	switch {
	case withCount && scale == 0:
		a.Advised, a.Reason = a.Today, why
	case withCount:
		a.Advised, a.Reason = scale*peak, why
	}
	if busiest > uneven*peak && a.Advised > 0 {
		peak = busiest
		a.atLeast(busiest, "its busiest pod peaks at "+a.format(busiest/cpuMargin))
	}
	if !withCount {
		c.keepTheCount(&a, peak/cpuMargin)
	}
	if a.Advised == 0 {
		return a
	}
	// A request slows a start only on a full node, but a limit always does.
	startUp := c.StartUp / 2
	if w.Guaranteed {
		startUp = c.StartUp
		a.atLeast(min(a.Today, cpuLimitMargin*peak), "its limit needs twice its peak")
	}
	a.atLeast(min(a.Today, startUp), "any less would starve its start-up")
	return a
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
	// One sample alone may be a glitch.
	work := slices.Clone(values)
	work[len(work)-1] = work[max(0, len(work)-2)]
	return max(leastPeak, cpuMargin*max(stat.Quantile(cpuQuantile, stat.Empirical, values, weights), stat.Quantile(workQuantile, stat.Empirical, work, work)))
}
