package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/replay"
	"github.com/tidetable/tidetable/schedule"
)

// Auto is the service that a target's headroom is to be chosen for. Its shares are fractions.
type Auto struct {
	// ServiceLevel is the share of a week's demand that must fit in the Ready pods' requests.
	ServiceLevel float64
	// Utilization is the most of the request to plan. Guarded says that a guard has lowered it.
	Utilization float64
	Guarded     bool
	// Since is when the workload began to run on a chosen headroom. Short is the load that has really gone
	// unserved since then, within the last week, times the seconds for which it did.
	Since time.Time
	Short float64
	// Within is how long work may wait, or zero. The service level is then the share that starts in time.
	Within time.Duration
}

const (
	// A level is out of reach where it takes more than this many times the pods of no headroom.
	maxPodsFactor = 3
	// There, halving the unserved demand is worth a third more pods.
	serviceElasticity = 0.4
	// Headroom that is no longer needed halves in this many rounds of the main cycle.
	shrinkHalfLife = 0.25
)

// The scales and the floors that are tried, each from the least.
var (
	scales      = []float64{0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.05, 1.2, 1.4, 1.6, 1.8, 2, 2.3, 2.6, 3, 3.5, 4, 5}
	floorShares = []float64{0, 0.7, 1}
	// A queue spreads a burst over the time that it may wait.
	queuedFloorShares = []float64{0, 0.15, 0.25, 0.4, 0.7}
)

// A headroom is a multiple of the upper bound's margin, a share of earlier days' bursts as a floor, and the most of the request to plan.
type headroom struct{ scale, floorShare, utilization float64 }

// A trial is what a headroom did in the replay.
type trial struct {
	headroom
	replay.Outcome
}

func (t trial) outcome() schedule.Outcome {
	return schedule.Outcome{Served: 1 - t.Unserved, Replicas: t.Replicas}
}

// automate chooses the least headroom that kept the service level in a replay of the hindcast. It is nil with nothing to replay.
func (f fitted) automate(in Input, s *schedule.Schedule, t schedule.Target) *schedule.Auto {
	// A guard must leave a pod some room for load.
	lowest := f.FixedPart/f.Request + 0.1
	utilization := min(1, max(f.Auto.Utilization, lowest))
	t.Auto = &schedule.Auto{ServiceLevel: f.Auto.ServiceLevel, Utilization: utilization, Guarded: f.Auto.Guarded, Since: f.Auto.Since, ChosenAt: in.Now}
	a := t.Auto
	if last := f.stillChosen(in, a); last != nil {
		a.ChosenAt, a.Scale, a.FloorShare, a.Replayed, a.Fixed, a.Levels = last.ChosenAt, last.Scale, last.FloorShare, last.Replayed, last.Fixed, last.Levels
		a.Demand, a.Unserved, a.Utilization, a.Guarded = last.Demand, last.Unserved, min(last.Utilization, utilization), last.Guarded
		f.pastOf(in, a.FloorShare > 0).layOn(a, s, t)
		return a
	}
	r := newHeadroomSearch(f.withHindcast(in), in, t)
	if len(t.Expected) == 0 || len(r.Ticks) == 0 {
		return nil
	}
	allowed, fixed := 1-a.ServiceLevel, r.reacting(t.Amount)
	a.Demand = max(r.Total*r.every.Seconds(), math.SmallestNonzeroFloat64)
	a.Unserved = f.Auto.Short / a.Demand
	trials := r.tryAll(utilization, allowed/10)
	// A queue grows with the load, so room in proportion to that may cost less.
	for _, share := range []float64{0.9, 0.8, 0.7, 0.6} {
		if f.Auto.Within > 0 && share < utilization {
			trials = append(trials, r.tryAll(share, allowed/10)...)
		}
	}
	// What has really gone unserved is spent, so the aim is what is left, as far as that can be had.
	least := slices.MinFunc(trials, func(a, b trial) int { return cmp.Compare(a.Unserved, b.Unserved) }).Unserved
	chosen, ok := cheapest(trials, min(allowed, max(allowed-a.Unserved, allowed/4, 1.1*least)))
	if ok && f.Auto.Within > 0 {
		// A few vast bursts make most late work, so making up for them stops where it is poor value.
		if best := bestValue(slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.Unserved > allowed })); best.Replicas < chosen.Replicas {
			chosen = best
		}
	}
	if !ok {
		// The fixed target keeps room in proportion to live usage, which suits bursts that build up.
		roomy := max(t.Capacity()/t.Request*f.Amount/f.Request, lowest)
		chosen = bestValue(append(trials, r.tryAll(min(utilization, roomy), allowed)...))
	}
	h := f.shrunk(in, chosen.headroom)
	a.Scale, a.FloorShare, a.Replayed, a.Fixed = h.scale, h.floorShare, r.try(h).outcome(), fixed.outcome()
	a.Utilization, a.Guarded = h.utilization, a.Guarded && h.utilization == utilization
	r.layOn(a, s, t)
	for _, level := range []float64{a.ServiceLevel, 1 - allowed/10, 1 - allowed*10} {
		if other, ok := cheapest(trials, 1-level); ok && level > 0.5 {
			a.Levels = append(a.Levels, schedule.Outcome{Served: level, Replicas: other.Replicas})
		}
	}
	return a
}

// stillChosen returns the last choice while the forecast's weights are the same, unless more has gone unserved than the level allows.
func (f fitted) stillChosen(in Input, a *schedule.Auto) *schedule.Auto {
	if in.Previous == nil || !f.forecast.Reused {
		return nil
	}
	t, _ := in.Previous.Target(f.Name)
	last := t.Auto
	if last == nil || math.Abs(t.Request/f.Request-1) > 0.01 || last.ServiceLevel != a.ServiceLevel || last.Utilization > a.Utilization+0.005 ||
		f.Auto.Short > max(1.1*last.Unserved, 1-a.ServiceLevel)*last.Demand {
		return nil
	}
	return last
}

// tryAll raises the scale on each floor until little enough is unserved, or the pods are too many.
func (r *headroomSearch) tryAll(utilization, enough float64) (trials []trial) {
	shares := floorShares
	if r.queue.Within > 0 {
		shares = queuedFloorShares
	}
	for _, share := range shares {
		for _, scale := range scales {
			t := r.try(headroom{scale, share, utilization})
			if len(trials) > 0 && t.Replicas > maxPodsFactor*trials[0].Replicas {
				break
			}
			trials = append(trials, t)
			if t.Unserved <= enough {
				break
			}
		}
		if r.bursts == nil || trials[0].Unserved <= enough {
			break
		}
	}
	return trials
}

func cheapest(trials []trial, allowed float64) (best trial, ok bool) {
	for _, t := range trials {
		if t.Unserved <= allowed && (!ok || t.Replicas < best.Replicas) {
			best, ok = t, true
		}
	}
	return best, ok
}

// bestValue is for a level that is out of reach.
func bestValue(trials []trial) trial {
	price := func(t trial) float64 { return t.Replicas * math.Pow(t.Unserved, serviceElasticity) }
	return slices.MinFunc(trials, func(a, b trial) int { return cmp.Compare(price(a), price(b)) })
}

// shrunk lets the last schedule's headroom fall slowly to the one that is wanted now.
func (f fitted) shrunk(in Input, wanted headroom) headroom {
	if in.Previous == nil {
		return wanted
	}
	last, _ := in.Previous.Target(f.Name)
	// One who asks for another level does not wait for it.
	if last.Auto == nil || last.Auto.ServiceLevel != f.Auto.ServiceLevel {
		return wanted
	}
	left := math.Exp2(-max(0, in.Now.Sub(cmp.Or(last.Auto.ChosenAt, in.Previous.PlannedAt)).Seconds()) / (shrinkHalfLife * f.cycle().Seconds()))
	shrink := func(from, to float64) float64 {
		if excess := left * (from - to); excess > 0.02 {
			return to + excess
		}
		return to
	}
	return headroom{shrink(min(last.Auto.Scale, slices.Max(scales)), wanted.scale), shrink(min(last.Auto.FloorShare, 1), wanted.floorShare), wanted.utilization}
}
