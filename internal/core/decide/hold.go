package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

const (
	// TroubleWindow is the scale-down window while pods fail or roll out. Usage may then understate the load for
	// a while, but a window ends, so a surge is forgotten however long the trouble lasts.
	TroubleWindow = 30 * time.Minute
	// LongHold is how long a hold may last before a person should look.
	LongHold = 30 * time.Minute
)

// holds is what is remembered of them.
type holds struct {
	started bool
	// doubtSince is zero unless the last tick's need was not to be believed. The count may fall again from settledAt.
	doubtSince, settledAt time.Time
	// trouble is failing pods or a rollout, from when it is seen until one delay after troubleAt.
	trouble   Reason
	troubleAt time.Time
	// held is the latest cause of an unbroken run of holds, which had causes from heldSince to heldAt.
	held              Reason
	heldSince, heldAt time.Time
}

func (h *holds) see(t *tick) {
	if t.doubt == "" {
		h.doubtSince = time.Time{}
	} else {
		// Settling lasts no longer than the doubt did, so that a lost scrape now and then is no hold without end.
		h.doubtSince = cmp.Or(h.doubtSince, t.now)
		h.settledAt = calendar.Later(h.settledAt, t.now.Add(min(t.now.Sub(h.doubtSince), t.Delay())))
	}
	switch {
	case t.Failing:
		h.trouble, h.troubleAt = PodsFailing, t.now
	case t.RollingOut:
		h.trouble, h.troubleAt = RollingOut, t.now
	case t.now.Sub(h.troubleAt) >= t.Delay():
		h.trouble = ""
	}
}

// report takes in a tick's outcome.
func (h *holds) report(now time.Time, d Decision) {
	switch {
	case d.Hold == "":
		h.held = ""
	case d.Hold == Settling:
	case h.held == "":
		h.held, h.heldSince, h.heldAt = d.Hold, now, now
	default:
		h.held, h.heldAt = d.Hold, now
	}
}

// HeldTooLong returns the latest cause of a hold that has lasted for LongHold, or "".
func (s *State) HeldTooLong() Reason {
	if s.holds.heldAt.Sub(s.holds.heldSince) < LongHold {
		return ""
	}
	return s.holds.held
}

// hold returns the strongest of what keeps the count from falling.
func (t *tick) hold(need int32) Reason {
	_, overloaded := t.noFallWhileOverloaded(need)
	_, settling := when(t.settling(), 0, Settling)
	return cmp.Or(t.doubt, overloaded, t.state.holds.trouble, settling)
}

// findDoubt returns why the need is not to be believed.
func (t *tick) findDoubt() Reason {
	switch usage := t.measurable(); {
	case t.Settings.Invalid():
		return InvalidSetting
	case t.BadControl:
		return InvalidControl
	case t.Unreadable:
		return ScheduleUnreadable
	case t.Settings.Backlog.Query != "" && !t.Backlog.Known && !t.Unread:
		return UsageUnknown
	// An HPA watches live usage itself.
	case t.HPA == nil && (len(t.Usage) == 0 || slices.ContainsFunc(usage, load.Usage.Unknown)):
		return UsageUnknown
	case t.follows(t.now) && slices.ContainsFunc(usage, t.sizedOtherwise):
		return RequestsChanged
	}
	return ""
}

// settling follows a doubt, as the needs during it are unknown.
func (t *tick) settling() bool { return t.now.Before(t.state.holds.settledAt) }

func (t *tick) scaleDownWindow() (time.Duration, Reason) {
	if reason := t.state.holds.trouble; reason != "" && t.Delay() < TroubleWindow {
		return TroubleWindow, reason
	}
	return t.Delay(), ScaleDownDelay
}

func (p *Policy) sizedOtherwise(u load.Usage) bool {
	differs := func(a, b float64) bool { return math.Abs(a-b) > 0.01*math.Max(a, b) }
	target, ok := p.Schedule.Target(u.Target)
	return !ok || !u.Mixed && (differs(target.Amount, u.Amount) || differs(target.Request, u.Request))
}
