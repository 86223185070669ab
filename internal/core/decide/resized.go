package decide

import (
	"slices"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// ForOwnResize returns the policy for pods whose CPU request Tidetable has changed since the schedule was planned.
// Smaller pods get the same capacity in all. Larger ones keep the counts until the next plan.
func (p Policy) ForOwnResize(usage []load.Usage) Policy {
	i := slices.IndexFunc(usage, func(u load.Usage) bool { return u.Target == settings.CPU })
	if p.Schedule == nil || i < 0 || !usage[i].Sound() {
		return p
	}
	u, resized := usage[i], *p.Schedule
	n := slices.IndexFunc(resized.Targets, func(t schedule.Target) bool { return t.Name == settings.CPU })
	if n < 0 || resized.Targets[n].Request == u.Request {
		return p
	}
	resized.Targets, resized.Replicas = slices.Clone(resized.Targets), slices.Clone(resized.Replicas)
	target := &resized.Targets[n]
	fixed := min(target.FixedPart, u.Amount/2)
	more := (target.Amount - fixed) / (u.Amount - fixed)
	target.Amount, target.Request, target.FixedPart = u.Amount, u.Request, fixed
	// A count was rounded up, so multiplying it overshoots. That is left for the slots whose forecast is not stored.
	afresh := schedule.Schedule{Step: resized.Step, Targets: []schedule.Target{*target}}
	if len(target.Upper) == len(target.Expected) {
		sizing.Size(&afresh, nil)
	}
	for slot, count := range resized.Replicas {
		needed := RoundUp(float64(count) * more)
		if slot < len(afresh.Replicas) {
			needed = min(needed, afresh.Replicas[slot])
		}
		resized.Replicas[slot] = max(count, needed)
	}
	p.Schedule = &resized
	return p
}
