package decide

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// follows reports whether the schedule's slots count.
func (p *Policy) follows(now time.Time) bool {
	return p.Schedule != nil && (p.Schedule.Trusted || p.Schedule.Outrun) && !p.Schedule.Expired(now)
}

// planned looks ahead because pods take time to start. It does not look past a fall, so it is never down early.
func (p *Policy) planned(now time.Time) (int32, Reason) {
	planned, by := p.plannedBetween(now, now.Add(p.Lookahead()))
	if p.Turn() > 0 && p.follows(now) {
		first, _ := p.Schedule.Slot(now)
		for i := first; i < len(p.Schedule.Replicas); i++ {
			if count := p.askedFor(now, p.Schedule.SlotStart(i), p.Schedule.Replicas[i]); count > planned {
				planned, by = count, Scheduled
			}
		}
	}
	return planned, by
}

func (p *Policy) plannedBetween(from, to time.Time) (int32, Reason) {
	if p.follows(from) {
		peak, ok := p.Schedule.Peak(from, to)
		if ok && (p.Schedule.Trusted && !p.HandBackUnstored || peak > p.Settings.DefaultReplicas) {
			return peak, Scheduled
		}
	}
	return p.Settings.DefaultReplicas, DefaultReplicas
}

// window returns the highest count that a window asks for within the lookahead.
func (p *Policy) window(now time.Time) (highest int32) {
	for _, window := range p.Settings.Windows {
		if span, ok := window.Next(now); ok {
			highest = max(highest, p.askedFor(now, span.From, p.windowCount(now, window, span)))
		}
	}
	return highest
}

// windowCount returns what a window asks for within the lookahead, or at its start if that is later.
func (p *Policy) windowCount(now time.Time, window calendar.Window, span calendar.Interval) int32 {
	// A multiplier applies to the slots inside its window alone.
	from := calendar.Later(now, span.From)
	planned, _ := p.plannedBetween(from, calendar.Earlier(calendar.Later(from, now.Add(p.Lookahead())), span.To.Add(-time.Nanosecond)))
	return max(window.AtLeast, RoundUp(window.Factor*float64(planned)))
}

// WindowPeak returns the most that a window will ask for the next time, and false if it is over.
// Beyond the schedule, a multiplier is applied to the schedule's highest slot.
func (p *Policy) WindowPeak(now time.Time, window calendar.Window) (int32, bool) {
	span, ok := window.Next(now)
	from, to := calendar.Later(now, span.From), span.To.Add(-time.Nanosecond)
	if p.follows(now) && p.Schedule.Expired(from) {
		from = now
	}
	planned, _ := p.plannedBetween(from, to)
	return max(window.AtLeast, RoundUp(window.Factor*float64(planned))), ok
}

// NextRise returns when a higher slot, a window, or the end of a ceiling or a pin next calls for a pod, and false if not before until.
// A tick at that time keeps a rise from waiting for the applier's interval.
func (p *Policy) NextRise(now, until time.Time) (time.Time, bool) {
	next := until
	if p.Pin > 0 && p.PinUntil.After(now) {
		next = calendar.Earlier(next, p.PinUntil)
	}
	consider := func(due time.Time, more int32) {
		if at := p.AskBy(due, more); more > 0 && at.After(now) {
			next = calendar.Earlier(next, at)
		}
	}
	if p.follows(now) {
		planned, _ := p.planned(now)
		first, _ := p.Schedule.Slot(now)
		for i := first; i < len(p.Schedule.Replicas) && p.AskBy(p.Schedule.SlotStart(i), p.Settings.MaxReplicas).Before(next); i++ {
			consider(p.Schedule.SlotStart(i), p.Schedule.Replicas[i]-planned)
		}
	}
	for _, window := range p.Settings.Windows {
		if span, ok := window.Next(now); ok {
			count := p.windowCount(now, window, span)
			consider(span.From, count-p.askedFor(now, span.From, count))
			if at := p.WakeBy(span.To); window.Caps && at.After(now) {
				next = calendar.Earlier(next, at)
			}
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
