package inspect

import (
	"iter"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// nextChangeWithin is how far the next change is looked for.
	nextChangeWithin = 14 * 24 * time.Hour
	// maxOccurrences bounds the work for a window that recurs every minute.
	maxOccurrences = 300
)

// A Change is the planned count from a time on. Live usage and holds can keep the real one higher.
type Change struct {
	At       time.Time     `json:"at"`
	Replicas int32         `json:"replicas"`
	Reason   decide.Reason `json:"reason"`
	// Wanted is what the count would be with no maximum.
	Wanted int32 `json:"-"`
}

// Unscaled returns why Tidetable will leave the count as it is until a person acts, or "". Observe mode is planned as if active.
func (s *Subject) Unscaled() decide.Reason {
	switch {
	case !s.Policy.Settings.Enabled:
		return s.Policy.NotOptedIn()
	case s.Status.Decision.Reason == decide.ScaledToZero:
		return decide.ScaledToZero
	}
	return s.ScaleRules.NoWrite
}

// preview goes by the bounds of the last decision, since a person may not be able to read the HPA.
func (s *Subject) preview(t time.Time) decide.Preview {
	var hpa *decide.HPA
	if d := s.Status.Decision; s.Status.HPA != "" && d.Max > 0 {
		hpa = &decide.HPA{Min: d.Min, Max: d.Max, Exported: s.Status.HPAController != ""}
	}
	return s.Policy.Preview(t, hpa)
}

// PlannedAt returns the count that is planned for a time.
func (s *Subject) PlannedAt(t time.Time) Change {
	p := s.preview(t)
	return Change{At: t.UTC(), Replicas: p.Replicas, Reason: p.Reason, Wanted: p.Wanted}
}

// Timetable yields the planned count at from, and then each change of it before to.
func (s *Subject) Timetable(from, to time.Time) iter.Seq[Change] {
	return s.changes(from, to, func(c Change) int32 { return c.Replicas })
}

// Wanted is Timetable for the count that there would be with no maximum.
func (s *Subject) Wanted(from, to time.Time) iter.Seq[Change] {
	return s.changes(from, to, func(c Change) int32 { return c.Wanted })
}

func (s *Subject) changes(from, to time.Time, count func(Change) int32) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		last := s.PlannedAt(from)
		if !yield(last) {
			return
		}
		for _, at := range s.changeTimes(from, to) {
			if next := s.PlannedAt(at); count(next) != count(last) {
				last = next
				if !yield(next) {
					return
				}
			}
		}
	}
}

// Next returns the next change of the planned count, or nil.
func (s *Subject) Next() *Change {
	until := s.Now.Add(nextChangeWithin)
	// While the planner keeps up, a schedule is replaced long before its end, which so is no change.
	if n := s.Newest; n != nil && n.Trusted && s.Policy.Schedule != nil && n.End().Sub(s.Now) > s.Now.Sub(n.PlannedAt) {
		until = n.End()
	}
	for change := range s.Timetable(s.Now, until) {
		if change.At.After(s.Now) {
			return &change
		}
	}
	return nil
}

// changeTimes are the only times at which the planned count can change, in order.
func (s *Subject) changeTimes(from, to time.Time) []time.Time {
	var points []time.Time
	add := func(times ...time.Time) {
		for _, t := range times {
			if t.After(from) && t.Before(to) {
				points = append(points, t)
			}
		}
	}
	// Where pods start in turn, each of a rise has its own time.
	addRise := func(p decide.Policy, due time.Time, count int32) {
		for more := int32(1); more == 1 || p.Turn() > 0 && more <= min(count, maxOccurrences); more++ {
			add(p.AskBy(due, more))
		}
	}
	for _, revision := range slices.Compact([]*schedule.Schedule{s.Policy.Schedule, s.Newest}) {
		if revision == nil {
			continue
		}
		p := s.Policy
		p.Schedule = revision
		for _, change := range revision.Changes() {
			addRise(p, change.At, change.Replicas)
			add(change.At)
		}
		add(revision.End())
	}
	for _, window := range s.Policy.Settings.Windows {
		span, ok := window.Next(from)
		peak, _ := s.Policy.WindowPeak(from, window)
		for n := 0; ok && n < maxOccurrences && s.Policy.AskBy(span.From, peak).Before(to); n++ {
			addRise(s.Policy, span.From, peak)
			add(span.To)
			if window.Caps {
				add(span.From, s.Policy.WakeBy(span.To))
			}
			span, ok = window.Next(span.To)
		}
	}
	if s.Policy.Pin > 0 {
		add(s.Controls.Pin.Until)
	}
	slices.SortFunc(points, time.Time.Compare)
	return points
}

// An Occurrence is a window's next time, and the most that it will ask for then.
type Occurrence struct {
	Window string    `json:"window"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Peak   int32     `json:"peak"`
	// Estimate is set for a multiplier that no schedule reaches yet, and Clipped where Peak is above the maximum.
	Estimate bool `json:"estimate,omitempty"`
	Clipped  bool `json:"clipped,omitempty"`
	// AtMost is set for a ceiling, which has no Peak.
	AtMost *int32 `json:"atMost,omitempty"`
}

// Windows returns the occurrences that are under way at a time or come next, soonest first.
func (s *Subject) Windows(t time.Time) []Occurrence {
	var occurrences []Occurrence
	for _, window := range s.Policy.Settings.Windows {
		span, ok := window.Next(t)
		if !ok {
			continue
		}
		p, seenFrom := s.Policy.At(t), t
		beyond := p.Schedule != nil && p.Schedule.Expired(span.From)
		if beyond && !p.Schedule.Expired(s.Now) {
			seenFrom = s.Now
		}
		peak, _ := p.WindowPeak(seenFrom, window)
		occurrences = append(occurrences, Occurrence{
			Window: window.Text, From: span.From.UTC(), To: span.To.UTC(), Peak: peak,
			Estimate: beyond && window.Factor > 0, Clipped: peak > p.Settings.MaxReplicas,
		})
		if window.Caps {
			occurrences[len(occurrences)-1].AtMost = &window.AtMost
		}
	}
	slices.SortStableFunc(occurrences, func(a, b Occurrence) int { return a.From.Compare(b.From) })
	return occurrences
}
