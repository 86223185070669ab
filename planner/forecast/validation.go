package forecast

import (
	"math"
	"time"
)

// Validation says how the model did on past slots, each forecast from earlier ones alone.
// Its errors and its Coverage are all zero where the history is too short for that.
type Validation struct {
	// Observed is how much history the model learnt from, and Needed how much its main cycle takes.
	Observed, Needed time.Duration
	// MAPE is the mean error as a fraction of each slot's load, idle slots aside. WAPE is the total
	// error as a fraction of the total load.
	MAPE, WAPE float64
	// Coverage is the share of slot peaks that the upper bound held, and RecentCoverage that of the
	// last eighth of the main cycle, or at least the last 24 slots: 3 hours for daily load.
	Coverage, RecentCoverage float64
}

// A Hindcast is what would have been forecast, a few slots ahead, for the last seven rounds of the
// main cycle. Its slots are as long as the forecast's.
type Hindcast struct {
	Start           time.Time
	Expected, Upper []float64
}

// usedAhead is how many slots ahead a schedule that is renewed often is used.
const usedAhead = 3

func (f frame) hindcast(b *bound) Hindcast {
	from := max(f.validFrom+usedAhead, f.len()-7*f.period)
	slots := max(0, f.len()-from)
	h := Hindcast{Start: f.time(from), Expected: make([]float64, slots), Upper: make([]float64, slots)}
	origin := b.from
	for i := range slots {
		if at := from + i - usedAhead; known(f.mean[at]) {
			origin = at
		}
		h.Expected[i], h.Upper[i] = b.at(origin, from+i)
	}
	return h
}

// validate replays the forecast over the validation slots. It also returns the share of the upper margin that makes a lower bound.
func (f frame) validate(b *bound, coverage float64) (v Validation, lowerShare float64) {
	const rows = 1500
	var all score
	var dips []float64
	for _, origin := range f.sample(rows) {
		if target := origin + usedAhead; target < f.len() && known(f.mean[target]) {
			expected, upper := b.at(origin, target)
			all.add(f.mean[target], f.peak[target], expected, b.limit(target, expected, upper))
			if upper > expected {
				dips = append(dips, (expected-f.mean[target])/(upper-expected))
			}
		}
	}
	if len(dips) > 0 {
		lowerShare = max(0, quantile(dips, coverage))
	}
	return Validation{
		Observed: f.observed(), Needed: f.cycles.needed(),
		MAPE: fraction(all.relativeError, all.busy), WAPE: fraction(all.absoluteError, all.load),
		Coverage: fraction(all.slots-all.exceeded, all.slots),
	}, lowerShare
}

func (f frame) recentCoverage(b *bound) float64 {
	recentFrom := f.latest() - max(24, f.period/8)
	var recent score
	for target := max(recentFrom, f.validFrom+usedAhead); target < f.len(); target++ {
		if origin := target - usedAhead; known(f.mean[origin]) && known(f.mean[target]) {
			expected, upper := b.at(origin, target)
			recent.add(f.mean[target], f.peak[target], expected, b.limit(target, expected, upper))
		}
	}
	return 1 - fraction(recent.exceeded, recent.slots)
}

// limit returns the highest peak that counts as held. A load with no noise leaves the bound no margin, and
// would otherwise lose trust to errors that no pod could feel.
func (b *bound) limit(target int, expected, upper float64) float64 {
	const leastMargin, rounding = 0.01, 1e-6
	return max((1+rounding)*upper, (1+leastMargin)*b.usualPeak(target, expected))
}

type score struct {
	slots, busy, exceeded              float64
	load, absoluteError, relativeError float64
}

func (s *score) add(actual, peak, expected, limit float64) {
	miss := math.Abs(actual - expected)
	s.slots, s.load, s.absoluteError = s.slots+1, s.load+actual, s.absoluteError+miss
	if actual > 1e-6*expected {
		s.busy, s.relativeError = s.busy+1, s.relativeError+miss/actual
	}
	if peak > limit {
		s.exceeded++
	}
}

func fraction(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
