package planner

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

// size fills in the slots, at the finest step of any target and as far as all of them reach.
func size(s *schedule.Schedule, fits []fitted, _ time.Duration) {
	finest, end := fits[0].forecast, fits[0].end()
	for _, fit := range fits {
		if len(fit.forecast.Expected) == 0 {
			return
		}
		if fit.forecast.Step < finest.Step {
			finest = fit.forecast
		}
		if fit.end().Before(end) {
			end = fit.end()
		}
	}
	s.Start, s.Step.Duration = finest.Start, finest.Step
	slots := int(end.Sub(s.Start) / finest.Step)
	s.Replicas, s.Drivers = make([]int32, slots), make([]int, slots)
	needs := make([]float64, slots)
	for n, fit := range fits {
		target := &s.Targets[n]
		target.Expected, target.Upper = fit.onto(s, fit.forecast.Expected), fit.onto(s, fit.forecast.Upper)
		for i := range needs {
			if need := fit.need(target.Expected[i], target.Upper[i]); need > needs[i] {
				needs[i], s.Drivers[i] = need, n
			}
		}
	}
	for i, need := range needs {
		s.Replicas[i] = replicas(need)
	}
	if len(fits) == 1 {
		s.Drivers = nil
	}
}

// need is the replicas on which the expected load runs at the target, and the upper bound still fits.
func (t Target) need(expected, upper float64) float64 {
	return max(expected/(t.Amount-t.FixedPart), upper/(t.Request-t.FixedPart))
}

// replicas rounds up, but not for an excess that is only rounding error.
func replicas(need float64) int32 {
	return int32(math.Ceil(min(need*(1-1e-6), math.MaxInt32)))
}

func (f fitted) end() time.Time {
	return f.forecast.Start.Add(time.Duration(len(f.forecast.Expected)) * f.forecast.Step)
}

// onto gives each of the schedule's slots the higher of the forecast's values at its two ends.
func (f fitted) onto(s *schedule.Schedule, values []float64) []float64 {
	at := func(t time.Time) float64 { return values[max(0, t.Sub(f.forecast.Start)/f.forecast.Step)] }
	out := make([]float64, len(s.Replicas))
	for i := range out {
		out[i] = max(at(s.SlotStart(i)), at(s.SlotStart(i+1).Add(-1)))
	}
	return out
}
