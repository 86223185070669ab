package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// usageLag is how long usage may go on showing a load that has fallen.
const usageLag = time.Minute

// live returns the count that live usage needs, after tolerance and the up limit, and the target that needs it.
func (t *tick) live() (int32, Reason, string) {
	var need float64
	var target string
	for _, u := range t.Usage {
		if own := t.need(u); own > need {
			need, target = own, u.Target
		}
	}
	if target == "" {
		return 0, "", ""
	}
	count, tolerance := RoundUp(need), t.Settings.Tolerance
	// Usage is late, so it must not put off a scheduled fall for an excess that would not undo that fall.
	justFell := t.PlannedBy == Scheduled && t.now.Sub(t.state.plannedFellAt) < usageLag
	if justFell && count > t.Planned && need <= (1+tolerance)*float64(t.Planned) {
		return t.Planned, WithinTolerance, target
	}
	// Tolerance damps live usage, and must not keep the count above a schedule that covers that usage.
	covered, capacity := t.PlannedBy == Scheduled && count <= t.Planned, t.current-t.Lost
	if !covered && count != capacity && math.Abs(need-float64(capacity)) <= tolerance*float64(capacity) {
		return capacity, WithinTolerance, target
	}
	if ceiling := riseCeiling(t.now, t.Policy, t.state.moves, t.current); count > ceiling {
		return ceiling, ScaleUpLimit, target
	}
	return count, LiveUsage, target
}

// mayNeed is the count that usage needs if the pods that have just come or gone use as much as the others. Without it,
// each change would look like less load, and bring a fall.
func (t *tick) mayNeed() (count int32) {
	for _, u := range t.Usage {
		if u.Unshown > 0 && u.Pods > 0 {
			u.Total, u.Pods = u.Total*(1+u.Unshown/u.Pods), u.Pods+u.Unshown
			count = max(count, RoundUp(t.need(u)))
		}
	}
	return count
}

func (t *tick) need(u load.Usage) float64 {
	return t.state.Parts.Need(t.Schedule, u, len(t.Usage) == 1)
}
