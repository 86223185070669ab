package decide

import (
	"math"
	"slices"
	"time"
)

// hold returns what keeps the count from falling, and the last time that a hold had a cause.
// The needs seen during a hold say nothing, so a whole window has to pass after it.
func hold(now time.Time, p Policy, s State, o Observation) (Reason, time.Time) {
	if cause := holdCause(now, p, o); cause != "" {
		return cause, now
	}
	if s.heldAt.IsZero() {
		return Settling, now
	}
	if now.Sub(s.heldAt) < p.Delay() {
		return Settling, s.heldAt
	}
	return "", s.heldAt
}

func holdCause(now time.Time, p Policy, o Observation) Reason {
	switch {
	case p.Settings.Invalid():
		return InvalidSetting
	case p.BadControl:
		return InvalidControl
	case p.Unreadable:
		return ScheduleUnreadable
	case o.Failing:
		return PodsFailing
	case o.RollingOut:
		return RollingOut
	// An HPA watches live usage itself.
	case o.HPA == nil && (len(o.Usage) == 0 || slices.ContainsFunc(o.Usage, Usage.unknown)):
		return UsageUnknown
	case p.follows(now) && p.sizedForOther(o.Usage):
		return RequestsChanged
	}
	return ""
}

func (u Usage) unknown() bool { return !u.Known || !u.sound() }

// sound is false for numbers that no arithmetic should be done on.
func (u Usage) sound() bool {
	finite := func(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }
	return finite(u.Total) && finite(u.Pods) && finite(u.Request) && finite(u.Amount) && u.Amount > 0 && u.Request >= u.Amount
}

func (p Policy) sizedForOther(usage []Usage) bool {
	differs := func(a, b float64) bool { return math.Abs(a-b) > 0.01*math.Max(a, b) }
	for _, u := range usage {
		target, ok := p.Schedule.Target(u.Target)
		if !ok || differs(target.Amount, u.Amount) || differs(target.Request, u.Request) {
			return true
		}
	}
	return false
}
