package decide

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

// keptIntervals is every night of the longest history, and some pins.
const keptIntervals = 120

// A Sleep is what must be stored of a workload's zeros. The zero Sleep has never slept.
type Sleep struct {
	// Asleep makes a count of 0 Tidetable's own. It is stored before that count is written.
	Asleep bool `json:"asleep,omitempty"`
	// Lookahead is the one at the last falling asleep, as no pod is left to show it.
	Lookahead schedule.Duration `json:"lookahead,omitzero"`
	// Intervals are the times slept under a ceiling, oldest first. Demand in them is unknown.
	Intervals []SleepInterval `json:"naps,omitempty"`
}

// A SleepInterval has no To while it lasts.
type SleepInterval struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// Equal compares the times as instants.
func (s Sleep) Equal(other Sleep) bool {
	return s.Asleep == other.Asleep && s.Lookahead == other.Lookahead &&
		slices.EqualFunc(s.Intervals, other.Intervals, func(a, b SleepInterval) bool { return a.From.Equal(b.From) && a.To.Equal(b.To) })
}

// UnderCeiling is true while it is asleep under a ceiling.
func (s Sleep) UnderCeiling() bool {
	return len(s.Intervals) > 0 && s.Intervals[len(s.Intervals)-1].To.IsZero()
}

// Slept returns the sleep intervals as they stand at a time.
func (s Sleep) Slept(now time.Time) (slept []calendar.Interval) {
	for _, interval := range s.Intervals {
		if interval.To.IsZero() {
			interval.To = now
		}
		slept = append(slept, calendar.Interval(interval))
	}
	return slept
}

// Woken returns the Sleep of a workload that has pods again.
func (s Sleep) Woken(now time.Time) Sleep {
	s.Asleep = false
	if s.UnderCeiling() {
		s.Intervals = slices.Clone(s.Intervals)
		s.Intervals[len(s.Intervals)-1].To = now.UTC().Truncate(time.Second)
	}
	return s
}

// SleepAfter returns the Sleep once a decision has been carried out on a count.
func (p *Policy) SleepAfter(now time.Time, replicas int32, d Decision) Sleep {
	s := p.Sleep
	switch {
	case d.Wake, d.Write && !d.Sleep, !d.Write && replicas > 0:
		return s.Woken(now)
	case !d.Write:
		return s
	case !s.Asleep:
		s.Lookahead.Duration = p.Lookahead()
	}
	switch underCeiling := d.Capped && d.Ceiling == 0; {
	case !underCeiling:
		s = s.Woken(now)
	case !s.UnderCeiling():
		forgotten := func(interval SleepInterval) bool { return now.Sub(interval.To) > p.Settings.History }
		s.Intervals = append(slices.DeleteFunc(slices.Clone(s.Intervals[max(0, len(s.Intervals)+1-keptIntervals):]), forgotten), SleepInterval{From: now.UTC().Truncate(time.Second)})
	}
	s.Asleep = true
	return s
}

// ceiling returns the most that the windows allow now, and false if they set no limit.
// It lifts early enough for pods to be Ready when it ends, and a doubt about the settings lifts it at once.
func (p *Policy) ceiling(now time.Time) (highest int32, capped bool) {
	if p.Settings.Invalid() || p.BadControl {
		return 0, false
	}
	// One window may begin as another ends.
	for at := now; ; {
		count, until, ok := p.Settings.CeilingAt(at)
		if !ok {
			return 0, false
		}
		highest, at = max(highest, count), until
		if p.WakeBy(until).After(now) || until.Sub(now) > calendar.Day {
			break
		}
	}
	for _, window := range p.Settings.Windows {
		if span, ok := window.Next(now); ok {
			highest = max(highest, p.askedFor(now, span.From, window.AtLeast))
		}
	}
	return highest, true
}

// WakeBy returns when a ceiling must lift if it ends at a time.
func (p *Policy) WakeBy(end time.Time) time.Time {
	count, _ := p.plannedBetween(end, end)
	// A whole namespace may be due at once, so it has a tick to spare.
	at := p.AskBy(end, count).Add(-p.Interval)
	if p.Settings.TimeToStart == settings.Auto {
		// If the first new pods started faster than the last, the ceiling would otherwise come back.
		at = at.Add(-max(0, p.Sleep.Lookahead.Duration-p.Lookahead()))
	}
	return at
}

// asleep outranks the bounds, since the ceiling and MayIdle have already allowed for a minimum that someone set.
func (t *tick) asleep(count int32) (int32, Reason) {
	switch {
	case t.Pin > 0 || t.MustStayAwake || t.ScaleRules.NeverScaleDown != "" || t.HPA != nil && t.HPA.Exported:
		return 0, ""
	case t.Capped && t.Ceiling == 0:
		return 0, Asleep
	case t.Replicas == 0:
		return when(t.idle(), 0, Idle)
	}
	// An HPA that keeps more than its minimum has seen work.
	least := max(1, t.Min)
	unwanted := count <= least && (t.HPA == nil || t.Replicas <= least)
	return when(unwanted && t.idle() && t.now.Sub(t.state.busyAt) >= t.Delay(), 0, Idle)
}

// idle is true while no work is forecast, waits or is in progress.
func (t *tick) idle() bool {
	if !t.Settings.MayIdle || t.Planned > 0 || t.Window > 0 || t.Pin > 0 || t.doubt != "" || t.overloaded || t.Backlog.Total > 0 {
		return false
	}
	return !slices.ContainsFunc(t.measurable(), t.showsWork) && (t.CPU == nil || !t.showsWork(*t.CPU))
}

// NoWork is the share of one pod's target under which usage, or a forecast of it, is of no work. Neither is ever exactly zero.
const NoWork = 0.1

// showsWork is also true of a pod that has taken the last message off its queue, and is working on it.
func (t *tick) showsWork(u load.Usage) bool {
	switch {
	case !settings.IsBuiltIn(u.Target):
		return u.Unknown() || u.Total > 0
	case u.Target == settings.Memory || t.Replicas == 0:
		return false
	}
	var fixed float64
	if t.Schedule != nil {
		target, _ := t.Schedule.Target(u.Target)
		fixed = target.FixedPart
	}
	return u.Unknown() || u.Total-fixed*u.Pods > NoWork*u.Amount
}

// measurable leaves out what a sleeping workload cannot show: its pods' usage, and all in the moment before a first reading.
func (t *tick) measurable() []load.Usage {
	if t.Replicas > 0 || !t.Sleep.Asleep {
		return t.Usage
	}
	return slices.DeleteFunc(slices.Clone(t.Usage), func(u load.Usage) bool { return t.Unread || settings.IsBuiltIn(u.Target) })
}
