package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// follows reports whether the schedule's slots count.
func (p Policy) follows(now time.Time) bool {
	return p.Schedule != nil && (p.Schedule.Trusted || p.Schedule.Outrun) && !p.Schedule.Expired(now)
}

// planned looks ahead because pods take time to start. It does not look past a fall, so it is never down early.
func (p Policy) planned(now time.Time) (int32, Reason) {
	return p.plannedBetween(now, now.Add(p.Lookahead()))
}

func (p Policy) plannedBetween(from, to time.Time) (int32, Reason) {
	if p.follows(from) {
		peak, ok := p.Schedule.Peak(from, to)
		if ok && (p.Schedule.Trusted && !p.Unrecorded || peak > p.Settings.DefaultReplicas) {
			return peak, Scheduled
		}
	}
	return p.Settings.DefaultReplicas, DefaultReplicas
}

// window returns the highest count that a window asks for within the lookahead.
func (p Policy) window(now time.Time) int32 {
	var highest int32
	horizon := now.Add(p.Lookahead())
	for _, window := range p.Settings.Windows {
		span, ok := window.Next(now)
		if !ok || span.From.After(horizon) {
			continue
		}
		// A multiplier applies to the slots inside its window alone.
		planned, _ := p.plannedBetween(later(now, span.From), earlier(horizon, span.To.Add(-time.Nanosecond)))
		highest = max(highest, window.AtLeast, RoundUp(window.Factor*float64(planned)))
	}
	return highest
}

// WindowPeak returns the most that a window will ask for the next time, and false if it is over.
// Beyond the schedule, a multiplier is applied to the schedule's highest slot.
func (p Policy) WindowPeak(now time.Time, window calendar.Window) (int32, bool) {
	span, ok := window.Next(now)
	from, to := later(now, span.From), span.To.Add(-time.Nanosecond)
	if p.follows(now) && p.Schedule.Expired(from) {
		from = now
	}
	planned, _ := p.plannedBetween(from, to)
	return max(window.AtLeast, RoundUp(window.Factor*float64(planned))), ok
}

// Floor returns the count that the schedule and the windows ask for at t, before bounds and live usage.
func (p Policy) Floor(t time.Time) (int32, Reason) {
	terms := Terms{Window: p.window(t)}
	terms.Planned, terms.PlannedBy = p.planned(t)
	return terms.largest()
}

// NextRise returns when the lookahead next reaches a higher slot or a window, and false if not before until.
// A tick at that time keeps a rise from waiting for the applier's interval.
func (p Policy) NextRise(now, until time.Time) (time.Time, bool) {
	lookahead, next := p.Lookahead(), until
	if p.follows(now) {
		planned, _ := p.planned(now)
		first, _ := p.Schedule.Slot(now)
		for i := first; i < len(p.Schedule.Replicas); i++ {
			due := p.Schedule.SlotStart(i).Add(-lookahead)
			if !due.Before(next) {
				break
			}
			if due.After(now) && p.Schedule.Replicas[i] > planned {
				next = due
			}
		}
	}
	for _, window := range p.Settings.Windows {
		if span, ok := window.Next(now); ok && span.From.Add(-lookahead).After(now) {
			next = earlier(next, span.From.Add(-lookahead))
		}
	}
	return next, next.Before(until)
}

// RoundUp turns a need into a count, and is safe for any float. The small margin keeps 3.0000000001 from costing a pod.
func RoundUp(need float64) int32 {
	if !(need > 0) {
		return 0
	}
	return int32(math.Ceil(min(need, 4*settings.MaxCount+1) - 1e-9))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
