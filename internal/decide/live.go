package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/settings"
)

const (
	// A pod this close to its CPU limit is throttled.
	throttledShare = 0.95
	// throttledGrowth is the least that throttled pods are taken to need, as their usage hides their demand.
	throttledGrowth = 1.6
	// usageLag is how long usage may go on showing a load that has fallen.
	usageLag = time.Minute
)

// live returns the count that live usage needs, after tolerance and the up limit, and the target that needs it.
func live(now time.Time, p Policy, s State, o Observation, current int32, terms Terms) (int32, Reason, string) {
	var need float64
	var target string
	for _, u := range o.Usage {
		if !u.sound() {
			continue
		}
		if own := u.need(s.fixedPart(p, u), o.memoryAlone()); own > need {
			need, target = own, u.Target
		}
	}
	if target == "" {
		return 0, "", ""
	}
	count := RoundUp(need)
	// Usage is late, so it must not put off a scheduled fall for an excess that would not undo that fall.
	justFell := terms.PlannedBy == Scheduled && now.Sub(s.plannedFellAt) < usageLag
	if justFell && count > terms.Planned && need <= (1+p.Settings.Tolerance)*float64(terms.Planned) {
		return terms.Planned, WithinTolerance, target
	}
	// Tolerance damps live usage, and must not keep the count above a schedule that covers that usage.
	covered := terms.PlannedBy == Scheduled && count <= terms.Planned
	if !covered && count != current && math.Abs(need-float64(current)) <= p.Settings.Tolerance*float64(current) {
		return current, WithinTolerance, target
	}
	if ceiling := riseCeiling(now, p, s.moves, current); count > ceiling {
		return ceiling, ScaleUpLimit, target
	}
	return count, LiveUsage, target
}

// mayNeed is the count that usage needs if the pods that have just come or gone use as much as the others. Without it,
// each change would look like less load, and bring a fall.
func mayNeed(p Policy, s State, o Observation) (count int32) {
	for _, u := range o.Usage {
		if u.Unshown > 0 && u.Pods > 0 && u.sound() {
			u.Total, u.Pods = u.Total*(1+u.Unshown/u.Pods), u.Pods+u.Unshown
			count = max(count, RoundUp(u.need(s.fixedPart(p, u), o.memoryAlone())))
		}
	}
	return count
}

func (o Observation) memoryAlone() bool {
	return len(o.Usage) == 1 && o.Usage[0].Target == settings.Memory
}

// need is the replicas that would put usage at its target, given the part of it that comes with each pod.
func (u Usage) need(fixed float64, alone bool) float64 {
	load := max(0, u.Total-fixed*u.Pods)
	var need float64
	switch {
	case math.IsInf(fixed, 1):
	case NearlyFills(fixed, u.Amount):
		// No count reaches this target, so it is left out. Load that overflows the request still counts.
		room := max(u.Request, 1.25*fixed)
		need = load / (room - fixed)
		if alone {
			// Memory alone lowers the count by steps, since a wrong guess at the heap would get pods killed.
			need = max(need, u.Total/room)
		}
	default:
		// Usage has to fit in the requests even if the fixed part is overestimated.
		need = max(load/(u.Amount-fixed), u.Total/u.Request)
	}
	if u.throttled() {
		need = max(need, throttledGrowth*u.Pods)
	}
	return need
}

func (u Usage) throttled() bool {
	return u.Limit > 0 && u.Pods > 0 && u.Total >= throttledShare*u.Limit*u.Pods
}
