package backtest

import (
	"cmp"
	"slices"

	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// Limit returns what the whole history says of the guard, or nil where there is none. Every policy is scored by it, and none sees it.
func (sc Scenario) Limit() *schedule.Guard {
	points := sc.Guarded.Points
	if sc.Settings.Guard.Query == "" || len(points) == 0 {
		return nil
	}
	return new(guard.Learner{Guard: sc.Settings.Guard, Now: points[len(points)-1].At}.Learn(sc.Guarded))
}

// AutoMeasure returns the index of the one that a guard or a backlog goes with: the automatic target's, or else the first.
func (sc Scenario) AutoMeasure() int {
	return max(0, slices.IndexFunc(sc.Settings.Targets, func(t settings.Target) bool { return t.Auto }))
}

// KnownSafe returns the highest share of that measure's request that anything speaks for: today's target,
// the owner's max-utilization, the guard, or hours of running so full on several days.
func (sc Scenario) KnownSafe() float64 {
	i := sc.AutoMeasure()
	m, limit := sc.Measures[i], sc.Limit()
	today, capacity := sc.Settings.Targets[i].Size(m.Request)
	if sc.HPA != nil && sc.HPA.Targets[0].Name == m.Name {
		today, _ = sc.HPA.Targets[0].Size(m.Request)
	}
	request := cmp.Or(m.Request, capacity)
	safe := sc.Settings.KnownSafe(limit, request)
	switch {
	case limit != nil && limit.Evidence == schedule.Measured:
		return safe
	// Pods that were short for hours are no evidence.
	case limit == nil && safe == 0 && sc.Guarded.UsualPeak() <= request:
		safe = sc.Guarded.UsualPeak() / request
	}
	return max(safe, today/request)
}

// slowAbove returns the load of a Ready pod past which the guard is taken to be broken, or zero where nothing is known.
// Where it never broke, that is the request, or what it held at if that is more.
func (sc Scenario) slowAbove() float64 {
	switch limit := sc.Limit(); {
	case limit == nil || limit.Evidence == schedule.NoEvidence:
		return 0
	case limit.Evidence == schedule.Measured:
		return limit.Limit
	default:
		return max(limit.Limit, sc.Measures[sc.AutoMeasure()].Request)
	}
}

// isSlow reports whether so many Ready pods break the guard at a tick.
func (w *world) isSlow(tick int, ready int32) bool {
	return w.load[w.autoMeasure][tick] > (w.slowAbove-w.measures[w.autoMeasure].FixedPart)*float64(ready)
}

// modelledGuard is the guard's value by the limit in a plan, which is all that was known of it then.
func modelledGuard(plan *schedule.Schedule, g settings.Guard, usage []load.Usage) *float64 {
	for _, u := range usage {
		target, _ := plan.Target(u.Target)
		if target.Guard != nil && target.Guard.Evidence == schedule.Measured && u.Total > target.Guard.Limit*u.Pods {
			// The limit itself is broken, whichever way it is written.
			return &g.Limit
		}
	}
	return nil
}
