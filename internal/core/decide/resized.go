package decide

import (
	"slices"

	"github.com/tidetable/tidetable/internal/core/load"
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
	for slot, count := range resized.Replicas {
		resized.Replicas[slot] = max(count, RoundUp(float64(count)*(target.Amount-fixed)/(u.Amount-fixed)))
	}
	target.Amount, target.Request, p.Schedule = u.Amount, u.Request, &resized
	return p
}
