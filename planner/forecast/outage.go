package forecast

import (
	"math"
	"slices"
	"time"
)

const (
	// A collapse leaves less than this share of both the load just before and the lowest load at
	// that time in earlier cycles.
	collapseShare = 0.3
	// A collapse is taken for the new level once it outlasts either of these.
	longestOutage       = 6 * time.Hour
	longestOutageCycles = 6
)

// maskOutages turns sudden collapses into gaps. When a fault upstream idles a service, its load
// comes back at once with the repair, so the schedule must not follow it down.
func (f frame) maskOutages() {
	const onset = 3 // slots that a collapse may take
	limit := f.slots(min(longestOutage, longestOutageCycles*f.cycles.main))
	start := max(onset, f.validFrom)
	lowest := f.recent.profile(f.mean, start, 7, slices.Min)
	collapsed := func(i int, before float64) bool { return f.mean[i] < collapseShare*min(before, lowest[i]) }
	for i := start; i < f.len(); i++ {
		before := f.mean[i-onset]
		if !collapsed(i, before) || before < collapseShare*lowest[i-onset] {
			continue
		}
		end := i
		for end < f.len() && (collapsed(end, math.Inf(1)) || !known(f.mean[end]) || f.mean[end] <= 2*f.mean[i]) {
			end++
		}
		if end-i <= limit {
			// The slots in which the load fell are part of the outage.
			for j := i - onset + 1; j < end; j++ {
				if j >= i || f.mean[j] < 0.8*min(before, lowest[j]) {
					f.mean[j], f.peak[j] = math.NaN(), math.NaN()
				}
			}
		}
		i = end
	}
}
