package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	// The usual load at an hour is the median of this many days, from up to so many away.
	usualDays, farthestUsualDay = 3, 8
	// edgeSpan is how much load is compared on either side of a window's start or end.
	edgeSpan = 15 * time.Minute
)

// An event is one past occurrence of a recurring multiplier. It covers the samples [first, end).
type event struct {
	first, end int
	factor     float64
}

// A markedHistory knows which of its samples lie in an event.
type markedHistory struct {
	samples []forecast.Sample
	inEvent []bool
	zone    *time.Location
}

// withoutEvents returns the history with the rise that recurring multipliers stand for taken out. The applier
// multiplies the schedule, so a forecast that had learnt a weekly sale would count it twice. Only the rise that
// happened is taken out, so a new window has its full effect, and a forecast times the factor still covers the past.
func (in Input) withoutEvents(history []forecast.Sample) []forecast.Sample {
	history = in.untilNow(history)
	events := eventsIn(history, in.Windows)
	if len(events) == 0 {
		return history
	}
	h := markedHistory{history, make([]bool, len(history)), cmp.Or(in.Forecast.Location, time.UTC)}
	for _, e := range events {
		for i := e.first; i < e.end; i++ {
			h.inEvent[i] = true
		}
	}
	plain := slices.Clone(history)
	for _, e := range events {
		shifts, jump := h.daysLike(e), h.jump(e)
		for i := e.first; i < e.end; i++ {
			usual, ok := h.usual(i, shifts)
			if !ok {
				usual = history[i].Value / jump
			}
			plain[i].Value = min(plain[i].Value, max(usual, history[i].Value/e.factor))
		}
	}
	return plain
}

// eventsIn joins the occurrences of a window that touch, as a weekend's two days do.
func eventsIn(history []forecast.Sample, windows []calendar.Window) (events []event) {
	for _, window := range windows {
		if !window.RecursAsMultiplier() {
			continue
		}
		for i, own := 0, len(events); i < len(history); {
			span, ok := window.Next(history[i].Time)
			if !ok {
				break
			}
			e := event{max(i, forecast.IndexAt(history, span.From)), forecast.IndexAt(history, span.To), window.Factor}
			if len(events) > own && e.first == events[len(events)-1].end {
				events[len(events)-1].end = e.end
			} else if e.first < e.end {
				events = append(events, e)
			}
			i = e.end
		}
	}
	return events
}

// daysLike returns how far away the same hour is on the nearest working days, or days of a weekend, that had no event then.
func (h markedHistory) daysLike(e event) (shifts []time.Duration) {
	weekend := func(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }
	middle := h.samples[(e.first+e.end)/2].Time.In(h.zone)
	for away := 1; away <= farthestUsualDay && len(shifts) < usualDays; away++ {
		for _, other := range []time.Time{middle.AddDate(0, 0, -away), middle.AddDate(0, 0, away)} {
			if _, ok := h.ordinary(other); ok && weekend(other) == weekend(middle) {
				shifts = append(shifts, other.Sub(middle))
			}
		}
	}
	return shifts
}

// usual returns the median load at a sample's hour on other days, and false if none shows it.
func (h markedHistory) usual(i int, shifts []time.Duration) (float64, bool) {
	values := make([]float64, 0, usualDays+1)
	for _, shift := range shifts {
		if value, ok := h.ordinary(h.samples[i].Time.Add(shift)); ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return values[len(values)/2], true
}

// ordinary returns the load at a time, and false in a gap or an event.
func (h markedHistory) ordinary(t time.Time) (float64, bool) {
	i := forecast.IndexAt(h.samples, t)
	if i == len(h.samples) || h.inEvent[i] || h.samples[i].Time.Sub(t) > edgeSpan || math.IsNaN(h.samples[i].Value) {
		return 0, false
	}
	return h.samples[i].Value, true
}

// jump returns how many times higher the load was just inside an event than just outside, and at least 1.
// It is all the evidence there is where every such day has the event.
func (h markedHistory) jump(e event) float64 {
	product, edges := 1.0, 0.0
	if e.first > 0 {
		product, edges = h.meanFrom(e.first, 1)/h.meanFrom(e.first-1, -1), 1
	}
	if e.end < len(h.samples) {
		product, edges = product*h.meanFrom(e.end-1, -1)/h.meanFrom(e.end, 1), edges+1
	}
	if !(product > 1) {
		return 1
	}
	return math.Pow(product, 1/edges)
}

// meanFrom returns the mean load over edgeSpan from a sample, in a direction of 1 or -1.
func (h markedHistory) meanFrom(from, direction int) float64 {
	var sum, n float64
	for i := from; i >= 0 && i < len(h.samples) && h.samples[i].Time.Sub(h.samples[from].Time).Abs() < edgeSpan; i += direction {
		sum, n = sum+h.samples[i].Value, n+1
	}
	return sum / n
}
