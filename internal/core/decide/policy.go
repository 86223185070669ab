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
	// Pin is an exact count, or zero.
	Pin int32
	// TimeToStart is how long the live pods took to start, for when the schedule does not say.
	TimeToStart time.Duration
	// Unrecorded is set while no hand-back can be stored. The count then stays where it needs none.
	Unrecorded bool
	// Owed is set while a hand-back is on record as owed.
	Owed   bool
	Manner Manner
	// Interval is the time between ticks.
	Interval time.Duration
}

func (p Policy) handsOff(o Observation) Reason {
	switch {
	case !p.Settings.Enabled:
		return NotOptedIn
	case p.Settings.Observe:
		return Observing
	case p.Manner.NoWrite != "":
		return p.Manner.NoWrite
	// KEDA sleeps and wakes by its triggers, and the floor is one of them.
	case o.Replicas <= 0 && (o.HPA == nil || !o.HPA.Exported):
		return ScaledToZero
	case p.Paused:
		return Paused
	}
	return ""
}

// Lookahead returns how early a rise begins.
func (p Policy) Lookahead() time.Duration {
	learnt := p.TimeToStart
	if p.Schedule != nil {
		learnt = cmp.Or(settings.LearntTimeToStart(p.Schedule), learnt)
	}
	return p.Settings.Lookahead(learnt)
}

// Delay returns the scale-down window.
func (p Policy) Delay() time.Duration {
	var learnt time.Duration
	if p.Schedule != nil {
		learnt = p.Schedule.ScaleDownDelay.Duration
	}
	return p.Settings.Delay(learnt)
}
