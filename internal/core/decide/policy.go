package decide

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A Policy is what people and the planner have asked for.
type Policy struct {
	// Settings must have been through OptedInWith.
	Settings settings.Settings
	// Schedule is the one in force, after any rollback, or nil.
	Schedule *schedule.Schedule
	// Unreadable is set while the stored schedule makes no sense, and BadControl while a control does.
	Unreadable, BadControl bool
	Paused                 bool
	// Pin is a count, or zero. It is exact unless PinIsFloor, and ends at PinUntil.
	Pin        int32
	PinIsFloor bool
	PinUntil   time.Time
	// Newest is the schedule that takes over when a rollback runs out.
	Newest *schedule.Schedule
	// TimeToStart is how long the live pods took to start, for when the schedule does not say.
	TimeToStart time.Duration
	// HandBackUnstored is set where the ConfigMap cannot be written. The count then stays at default-replicas or above, so that no hand-back is needed.
	HandBackUnstored bool
	// MustStayAwake is set where the ConfigMap or the workload cannot be marked as asleep. Without the marks, a restarted applier would never wake it.
	MustStayAwake bool
	// Owed is set while a hand-back is on record as owed.
	Owed bool
	// Unattended is what is known of the counts to leave when Tidetable stops scaling.
	Unattended Unattended
	ScaleRules ScaleRules
	Sleep      Sleep
	// Interval is the time between ticks.
	Interval time.Duration
}

func (p *Policy) handsOff(o *Observation) Reason {
	switch {
	case !p.Settings.Enabled:
		return p.NotOptedIn()
	case p.Settings.Observe:
		return Observing
	case p.ScaleRules.NoWrite != "":
		return p.ScaleRules.NoWrite
	// KEDA sleeps and wakes by its triggers, and the floor is one of them.
	case o.Replicas <= 0 && !p.Sleep.Asleep && (o.HPA == nil || !o.HPA.Exported && !o.HPA.WentToZero):
		return ScaledToZero
	case p.Paused:
		return Paused
	}
	return ""
}

// NotOptedIn returns the reason of a workload that is not enabled.
func (p *Policy) NotOptedIn() Reason {
	if p.Settings.LeftOut.Cause != "" {
		return LeftOut
	}
	return NotOptedIn
}

// Reads is false of usage that decides nothing.
func (p *Policy) Reads(target string, replicas int32) bool {
	if p.Sleep.Asleep && replicas == 0 {
		return p.Settings.Enabled && p.Settings.MayIdle && !settings.IsBuiltIn(target)
	}
	return p.Settings.Enabled
}

// Lookahead returns how early a rise begins.
func (p *Policy) Lookahead() time.Duration {
	learnt := cmp.Or(p.TimeToStart, p.Sleep.Lookahead.Duration)
	if p.Schedule != nil {
		learnt = cmp.Or(settings.LearntTimeToStart(p.Schedule), learnt)
	}
	return p.Settings.Lookahead(learnt)
}

// Delay returns the scale-down window.
func (p *Policy) Delay() time.Duration {
	var learnt time.Duration
	if p.Schedule != nil {
		learnt = p.Schedule.ScaleDownDelay.Duration
	}
	return p.Settings.Delay(learnt)
}
