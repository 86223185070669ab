// Package sizing turns forecasts into replica counts.
package sizing

import (
	"math"
	"slices"

	"github.com/tidetable/tidetable/schedule"
)

// Reach is how many slots after its own the forecasts that a count depends on may lie.
const Reach = payBackSlots + rippleSlots

// Size sets a schedule's counts from the forecasts that its targets hold. It carries on from the count of
// the previous schedule, which may be nil.
func Size(s, previous *schedule.Schedule) {
	slots := 0
	for _, target := range s.Targets {
		slots = max(slots, len(target.Expected))
	}
	s.Replicas, s.Drivers = nil, nil
	if slots == 0 {
		return
	}
	needs, drivers, sizing := make([]float64, slots), make([]int, slots), 0
	for n, target := range s.Targets {
		if len(target.Expected) > 0 {
			sizing++
		}
		for i := range target.Expected {
			if own := slotNeed(target, i, withoutRipples(target.Expected, i, s.Step.Duration)); own > needs[i] {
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
	// A worker's change of count cuts no connection, so it is not worth any pods.
	if slices.ContainsFunc(s.Targets, func(t schedule.Target) bool { return t.Backlog != nil }) {
		return
	}
	var held int32
	if previous != nil && (previous.Trusted || previous.Outrun) {
		held, _ = previous.Peak(s.PlannedAt, s.PlannedAt)
	}
	steady(s.Replicas, held, s.Step.Duration)
}

func slotNeed(t schedule.Target, slot int, expected float64) float64 {
	if t.Auto == nil {
		return need(t, expected, t.Upper[slot])
	}
	fitted := t.Expected[slot] + t.Auto.HeadroomAt(slot)
	if slot < len(t.Auto.Floor) {
		fitted = max(fitted, t.Auto.Floor[slot])
	}
	return max(expected/(t.Auto.Utilization*t.Request-t.FixedPart), fitted/(t.Capacity()-t.FixedPart))
}

// need is the replicas on which the expected load runs at the target, and the upper bound, less
// the part of its margin that does not pay, still fits in the requests.
func need(t schedule.Target, expected, upper float64) float64 {
	return max(expected/(t.Amount-t.FixedPart), (upper-t.Discount*(upper-expected))/(t.Request-t.FixedPart))
}

// roundUp does not buy a pod for an excess that is only rounding error.
func roundUp(need float64) float64 { return math.Ceil(need * (1 - 1e-6)) }

// Count returns the replicas that one target needs in one slot.
func Count(t schedule.Target, expected, upper float64) float64 {
	return roundUp(need(t, expected, upper))
}
