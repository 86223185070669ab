package decide

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
)

// Aim returns usage with the amount and the headroom that an automatic target has now. It leaves any other as it is.
func (p *Policy) Aim(now time.Time, broke Break, u load.Usage) load.Usage {
	if u.Target != p.Settings.AutoTarget() {
		return u
	}
	target := p.autoTarget()
	if g := target.Guard; g != nil && g.Evidence == schedule.Measured {
		u.GuardLimit = min(target.Capacity(), u.Request)
		u.Amount = min(u.Amount, max(guard.Step*u.GuardLimit, 1.2*target.FixedPart))
	} else if g != nil {
		u.Amount = min(u.Amount, cmp.Or(g.Limit, u.Amount))
	}
	// Pods that are past what they can take may hide more, so they grow as fast as at the fixed target.
	if p.follows(now) && target.Auto != nil && (target.Backlog != nil || u.Total <= cmp.Or(u.GuardLimit, u.Request)*u.Pods) {
		slot, _ := p.Schedule.Slot(now)
		u.Amount, u.Headroom = target.Auto.Utilization*u.Request, target.Auto.HeadroomAt(slot)
	}
	u.Amount = min(u.Amount, p.Settings.Fullest(u.Request, u.Limit)*u.Request)
	if most := p.loadAllowedBy(now, broke, u.Request); most > 0 {
		// A named query has neither before its first plan.
		u.Amount, u.Request = min(cmp.Or(u.Amount, most), most), cmp.Or(u.Request, most)
	}
	return u
}

// autoTarget returns the schedule's, which need not be trusted. It has no Guard if that was learnt for another.
func (p *Policy) autoTarget() (target schedule.Target) {
	if p.Schedule != nil {
		target, _ = p.Schedule.Target(p.Settings.AutoTarget())
	}
	if target.Guard != nil && target.Guard.Setting != p.Settings.Guard.Text {
		target.Guard = nil
	}
	return target
}
