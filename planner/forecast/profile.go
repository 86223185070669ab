package forecast

import (
	"math"
	"slices"
	"time"
)

const lookbackDays = 400

// A lookback says where each slot finds its counterparts in earlier cycles.
type lookback struct {
	stretches []stretch
	// offsets keeps counterparts at the same wall-clock time. It may be nil.
	offsets []int
}

// A stretch is the slots [from, to), which share their lags: the distances to their counterparts,
// best first.
type stretch struct {
	from, to int
	lags     []int
}

// profile returns, for each slot from start on, a summary of its first count known counterparts.
// Only earlier cycles are read, so on past slots it is a forecast out of sample.
func (l lookback) profile(values []float64, start, count int, summary func([]float64) float64) []float64 {
	out := unknowns(l.stretches[len(l.stretches)-1].to)
	found := make([]float64, 0, count)
	for _, s := range l.stretches {
		for i := max(s.from, start); i < s.to; i++ {
			found = found[:0]
			for _, lag := range s.lags {
				j := i - lag
				if l.offsets != nil && j >= 0 {
					j += l.offsets[i] - l.offsets[j]
				}
				if j >= 0 && j < len(values) && known(values[j]) {
					if found = append(found, values[j]); len(found) == count {
						break
					}
				}
			}
			if len(found) > 0 {
				out[i] = summary(found)
			}
		}
	}
	return out
}

// orElse lets another lookback over the same stretches stand in where this one has nowhere to look.
func (l lookback) orElse(other lookback) lookback {
	l.stretches = slices.Clone(l.stretches)
	for i, s := range l.stretches {
		if len(s.lags) == 0 {
			l.stretches[i] = other.stretches[i]
		}
	}
	return l
}

// everyCycle looks back by whole periods, given in slots, from each of total slots. Those past
// the n of history skip the cycles that are yet to come.
func everyCycle(period float64, n, total int) lookback {
	const depth = 32
	var l lookback
	for skipped, from := 0, 0; from < total; skipped++ {
		s := stretch{from: from, to: min(total, n+int(float64(skipped+1)*period))}
		for k := 1; k <= depth; k++ {
			s.lags = append(s.lags, int(math.Round(float64(skipped+k)*period)))
		}
		l.stretches, from = append(l.stretches, s), s.to
	}
	return l
}

// byDate looks back to the earlier dates that alike accepts, latest first. Whatever alike says,
// a holiday is never the model for an ordinary day. It is itself modelled on earlier holidays, and
// until there are two of those, on days off as well.
func (c calendar) byDate(step time.Duration, alike func(today, earlier date) bool) lookback {
	l := lookback{offsets: c.offsets}
	holidays := 0
	for n, today := range c.dates {
		s := stretch{from: today.from, to: today.to}
		for back := 1; back <= min(n, lookbackDays); back++ {
			earlier := c.dates[n-back]
			fits := earlier.holiday == "" && alike(today, earlier)
			if today.holiday != "" {
				fits = earlier.holiday != "" || earlier.off() && holidays < 2
			}
			if fits {
				s.lags = append(s.lags, int((time.Duration(back)*day+step/2)/step))
			}
		}
		if today.holiday != "" {
			holidays++
		}
		l.stretches = append(l.stretches, s)
	}
	return l
}

func anyDay(_, _ date) bool                { return true }
func sameKind(today, earlier date) bool    { return today.off() == earlier.off() }
func sameWeekday(today, earlier date) bool { return today.weekday == earlier.weekday }
