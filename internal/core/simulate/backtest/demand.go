package backtest

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// gapIntervals is how many usual intervals two samples may be apart before the time between is a gap.
const gapIntervals = 3

// known returns the samples from a time on that had been taken by now. All that a planner learns comes through here.
func (m Measure) known(from, now time.Time) []forecast.Sample {
	first, end := forecast.IndexAt(m.Samples, from), forecast.IndexAt(m.Samples, now.Add(1-m.Window))
	return slices.Clip(m.Samples[min(first, end):end])
}

// middle is when demand passes through a sample's value.
func (m Measure) middle(i int) time.Time { return m.Samples[i].Time.Add(m.Window / 2) }

// Interval is the median time between samples.
func (m Measure) Interval() time.Duration {
	intervals := make([]time.Duration, len(m.Samples)-1)
	for i := range intervals {
		intervals[i] = m.Samples[i+1].Time.Sub(m.Samples[i].Time)
	}
	slices.Sort(intervals)
	return intervals[len(intervals)/2]
}

// demand returns the load at each tick, interpolated linearly, and NaN in a gap.
func (m Measure) demand(s span) []float64 {
	demand, gap := make([]float64, s.ticks), gapIntervals*m.Interval()
	next := 1
	for tick := range demand {
		now := s.at(tick)
		for next < len(m.Samples)-1 && m.middle(next).Before(now) {
			next++
		}
		from, to := m.middle(next-1), m.middle(next)
		if to.Sub(from) > gap || now.Before(from) || now.After(to) {
			demand[tick] = math.NaN()
			continue
		}
		before, after := m.Samples[next-1].Value, m.Samples[next].Value
		demand[tick] = max(0, before+(after-before)*float64(now.Sub(from))/float64(to.Sub(from)))
	}
	return demand
}
