package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// UsageLag is how late live usage shows a change of load.
const UsageLag = time.Minute

// live returns the count that live usage needs, after tolerance and the up limit, and the target that needs it.
func (t *tick) live() (int32, Reason, string) {
	var need float64
	var target string
	// least is what an automatic target's usage and headroom fill. No tolerance eats into that.
	var least float64
	auto := t.Settings.AutoTarget()
	for _, u := range t.aimed {
		own := t.need(u)
		if u.Target == t.swinging {
			own = float64(t.stepped)
		}
		if own > need {
			need, target = own, u.Target
		}
		if u.Target == auto && u.Sound() {
			least = u.Least()
		}
	}
	if target == "" {
		return 0, "", ""
	}
	if target == t.swinging {
		return min(t.stepped, scaleUpLimit(t.now, t.Policy, t.state.moves, t.current)), Swinging, target
	}
	count, tolerance := RoundUp(need), t.Settings.Tolerance
	// Near a full request there is less room to tolerate, and the scale-down delay alone damps falls.
	tight := target == auto
	if tight {
		tolerance /= 2
	}
	tolerates := func(pods int32) bool {
		excess := need - float64(pods)
		return math.Abs(excess) <= tolerance*float64(pods) && least <= float64(pods) && (!tight || excess > 0)
	}
	// Usage is late, so it must not put off a scheduled fall for an excess that would not undo that fall.
	justFell := t.PlannedBy == Scheduled && t.now.Sub(t.state.plannedFellAt) < UsageLag
	if justFell && count > t.Planned && tolerates(t.Planned) {
		return t.Planned, WithinTolerance, target
	}
	// Tolerance damps live usage, and must not keep the count above a schedule that covers that usage.
	covered, capacity := t.PlannedBy == Scheduled && count <= t.Planned, t.current-t.Lost
	if !covered && count != capacity && tolerates(capacity) {
		return capacity, WithinTolerance, target
	}
	// The count holds the spares for failing pods, which are added to this again.
	if ceiling := scaleUpLimit(t.now, t.Policy, t.state.moves, t.current) - t.Lost; count > ceiling {
		return ceiling, ScaleUpLimit, target
	}
	return count, LiveUsage, target
}

// mayNeed is the count that usage needs if the pods that have just come or gone use as much as the others. Without it,
// each change would look like less load, and bring a fall.
func (t *tick) mayNeed() (count int32) {
	for _, u := range t.aimed {
		if u.Unshown > 0 && u.Pods > 0 && t.LiveTarget != "" {
			u.Total, u.Pods = u.Total*(1+u.Unshown/u.Pods), u.Pods+u.Unshown
			count = max(count, RoundUp(t.need(u)))
		}
	}
	return count
}

func (t *tick) need(u load.Usage) float64 {
	return t.state.Parts.Need(t.Schedule, u, len(t.Usage) == 1)
}
