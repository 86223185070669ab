package planner

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

// lay puts the forecasts on the schedule's slots, at the finest step of any target and as far as all of them reach.
func lay(s *schedule.Schedule, fits []fitted) {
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
	for n, fit := range fits {
		s.Targets[n].Expected, s.Targets[n].Upper = fit.onto(s, slots, fit.forecast.Expected), fit.onto(s, slots, fit.forecast.Upper)
	}
}

// Size sets a schedule's counts from the forecasts that its targets hold, as Plan does. It carries on
// from the count of the previous schedule, which may be nil. A count depends on no forecast more
// than SizeReach slots after its own.
func Size(s, previous *schedule.Schedule) {
	slots := 0
	for _, target := range s.Targets {
		slots = max(slots, len(target.Expected))
	}
	if s.Replicas, s.Drivers = nil, nil; slots == 0 {
		return
	}
	needs, drivers, sizing := make([]float64, slots), make([]int, slots), 0
	for n, target := range s.Targets {
		if len(target.Expected) > 0 {
			sizing++
		}
		for i, expected := range target.Expected {
			if own := need(target, expected, target.Upper[i]); own > needs[i] {
				needs[i], drivers[i] = own, n
			}
		}
	}
	if sizing > 1 || len(s.Targets[0].Expected) == 0 {
		s.Drivers = drivers
	}
	s.Replicas = make([]int32, slots)
	for i, need := range needs {
		s.Replicas[i] = int32(min(roundUp(need), math.MaxInt32))
	}
	var held int32
	if previous != nil && (previous.Trusted || previous.Outrun) {
		held, _ = previous.Peak(s.PlannedAt, s.PlannedAt)
	}
	steady(s.Replicas, held, s.Step.Duration)
}

// need is the replicas on which the expected load runs at the target, and the upper bound, less
// the part of its margin that does not pay, still fits in the requests.
func need(t schedule.Target, expected, upper float64) float64 {
	return max(expected/(t.Amount-t.FixedPart), (upper-t.Discount*(upper-expected))/(t.Request-t.FixedPart))
}

// roundUp does not buy a pod for an excess that is only rounding error.
func roundUp(need float64) float64 { return math.Ceil(need * (1 - 1e-6)) }

func (f fitted) end() time.Time {
	return f.forecast.Start.Add(time.Duration(len(f.forecast.Expected)) * f.forecast.Step)
}

// onto gives each of the schedule's slots the higher of the forecast's values at its two ends.
func (f fitted) onto(s *schedule.Schedule, slots int, values []float64) []float64 {
	at := func(t time.Time) float64 { return values[max(0, t.Sub(f.forecast.Start)/f.forecast.Step)] }
	out := make([]float64, slots)
	for i := range out {
		out[i] = max(at(s.SlotStart(i)), at(s.SlotStart(i+1).Add(-1)))
	}
	return out
}
