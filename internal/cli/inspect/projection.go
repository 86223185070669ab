package inspect

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

// Projected returns the subject with a schedule for a span that the real one does not reach, or else nil.
// By then the planner will have forecast that span, so the busiest day is a better guess than default-replicas.
func (s *Subject) Projected(from, to time.Time) *Subject {
	planned := s.Newest
	if s.Policy.Schedule == nil || planned == nil || !planned.Trusted || planned.Expired(s.Now) ||
		!planned.Expired(to) || planned.End().Sub(planned.Start) < calendar.Day {
		return nil
	}
	step := planned.Step.Duration
	guess := *planned
	guess.Start, guess.Drivers = from.Truncate(step), nil
	sources := make([]int, to.Add(s.Policy.Lookahead()).Sub(guess.Start)/step+1)
	busiest := busiestDay(planned)
	for i := range sources {
		var covered bool
		if sources[i], covered = planned.Slot(guess.SlotStart(i)); !covered {
			sources[i], _ = planned.Slot(busiest.Add((s.sinceMidnight(guess.SlotStart(i)) - s.sinceMidnight(busiest) + calendar.Day) % calendar.Day))
		}
	}
	guess.Replicas, guess.Targets = pick(planned.Replicas, sources), slices.Clone(planned.Targets)
	for i, target := range guess.Targets {
		guess.Targets[i].Expected, guess.Targets[i].Upper = pick(target.Expected, sources), pick(target.Upper, sources)
	}
	projected := *s
	if projected.Newest = &guess; s.Policy.Schedule.Revision == planned.Revision {
		projected.Policy.Schedule = &guess
	}
	return &projected
}

// busiestDay returns the start of 24 hours of a schedule that hold its highest slot.
func busiestDay(s *schedule.Schedule) time.Time {
	peak := s.SlotStart(slices.Index(s.Replicas, slices.Max(s.Replicas)))
	start := s.Start.Add(peak.Sub(s.Start).Truncate(calendar.Day))
	return slices.MinFunc([]time.Time{start, s.End().Add(-calendar.Day)}, time.Time.Compare)
}

func (s *Subject) sinceMidnight(t time.Time) time.Duration {
	hour, minute, second := t.In(s.Zone()).Clock()
	return time.Duration((hour*60+minute)*60+second) * time.Second
}

// pick leaves a zero where there is no such value, as a stored forecast may hold only the first slots.
func pick[T int32 | float64](values []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		if index < len(values) {
			picked[i] = values[index]
		}
	}
	return picked
}
