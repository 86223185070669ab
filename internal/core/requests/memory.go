package requests

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// Memory above the request risks an eviction, so no peak is let go. The margin is so many standard
	// deviations of the daily peaks, between two shares of the highest.
	peakDeviations          = 1.25
	leastMargin, mostMargin = 0.04, 0.5
	// A kill raises the request this far above what was used, and at most to so many times what it was.
	afterAKill, longestStep = 1.25, 2
	// A limit kills, and samples miss the highest moments.
	memoryLimitMargin = 1.25
	// A JVM needs this much beside its heap, as a multiple.
	besideTheHeap = 1.25
)

// adviseMemory is told how many times as much each pod will have to hold as any has.
func (w Workload) adviseMemory(c Container, crowding float64) Advice {
	a, recent := w.begin(c, settings.Memory, c.Memory), c.Memory.From(c.Memory.End().Add(-Remembered))
	peak, killed := highest(recent), !c.KilledAt.IsZero() && w.Now.Sub(c.KilledAt) < Remembered
	switch {
	case killed:
		a.Advised, a.Reason = c.afterKill(recent), "it ran out of memory"
	case a.Reason != "":
		return a
	default:
		a.Advised, a.Reason = withMargin(recent), "it peaks at "+a.format(peak)
		if margin := a.Advised/max(peak, leastPeak) - 1; margin > 1.5*leastMargin {
			a.Reason += fmt.Sprintf(", and its daily peaks vary, so it gets %.0f%% more", 100*margin)
		}
		if resident := highest(c.Resident.From(recent.Start)); resident > 0 && resident < peak*3/4 {
			a.Reason += fmt.Sprintf(", of which %s is page cache", a.format(peak-resident))
			// The cache would fill whatever it were given.
			a.Advised = min(a.Advised, max(cmp.Or(a.Today, a.Advised), a.Advised-peak+resident))
		}
		if older := highest(c.Memory); older > peak {
			c.keep(&a, (1+leastMargin)*older, fmt.Sprintf("it peaked at %s over two weeks ago", a.format(older)))
		}
		if crowding > 1 {
			c.keep(&a, (1+leastMargin)*crowding*peak, "fewer pods may each hold "+a.format(crowding*peak))
		}
		c.keep(&a, besideTheHeap*c.Heap, "its JVM's heap may grow to "+a.format(c.Heap))
		c.keepTheCount(&a, peak)
	}
	switch {
	case !w.Guaranteed || a.Advised == 0:
	case a.Advised <= worthAFall*a.Today:
		// No manifest shows which runtime an image has.
		a.Advised, a.Reason = a.Today, fmt.Sprintf("a limit is never cut, as a JVM's heap follows it; a request of %s would do, if it need not be Guaranteed", a.format(a.Advised))
	case a.Advised >= worthARise*a.Today && !killed:
		a.atLeast(memoryLimitMargin*peak, a.Reason+", and its limit needs a quarter more")
	}
	return a
}

// afterKill takes one step for each kill. What led up to one may have been a runaway, which no request would hold.
func (c Container) afterKill(h load.History) float64 {
	today := c.Today[settings.Memory]
	raised := afterAKill * max(today, highest(h))
	if c.Answered {
		raised = today
	} else if today > 0 {
		raised = min(raised, longestStep*today)
	}
	return max(raised, (1+leastMargin)*highest(h.From(c.KilledAt.Add(2*h.Step))))
}

// withMargin returns the highest peak and its margin.
func withMargin(h load.History) float64 {
	var peaks []float64
	for end, perDay := len(h.Points), int(day/max(h.Step, 1)); end >= perDay && perDay > 0; end -= perDay {
		// Less than half a day may have missed its peak.
		if one := (load.History{Step: h.Step, Points: h.Points[end-perDay : end]}); observed(one) > day/2 {
			peaks = append(peaks, highest(one))
		}
	}
	peak, margin := highest(h), 0.0
	if len(peaks) > 1 && slices.Max(peaks) > 0 {
		margin = peakDeviations * stat.StdDev(peaks, nil) / peak
	}
	return max(leastPeak, peak*(1+min(max(margin, leastMargin), mostMargin)))
}
