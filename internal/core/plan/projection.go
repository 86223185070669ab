package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

// Project returns a schedule for a later span. One that is over a week away gets the forecast for the same
// weekdays and hours of the coming week, with its own holidays. It assumes no growth.
func (s Step) Project(series []Series, from, to time.Time) (schedule.Schedule, error) {
	zone, days := s.Settings.Zone, 7*int(max(0, from.Sub(s.Now)-calendar.Day)/(7*calendar.Day))
	near := func(t time.Time) time.Time { return t.In(zone).AddDate(0, 0, -days) }
	if holiday, now := s.Settings.Holiday, s.Now; holiday != nil {
		s.Settings.Holiday = func(day time.Time) string {
			if day.After(now.Add(calendar.Day / 2)) {
				day = day.AddDate(0, 0, days)
			}
			return holiday(day)
		}
	}
	// A cached history may be hours old.
	for _, one := range series {
		if len(one.History.Points) == 0 {
			return schedule.Schedule{}, errors.New("there is no history of " + one.Target.Name)
		}
		s.Now = calendar.Earlier(s.Now, one.History.End())
	}
	step := max(s.Settings.Step, 5*time.Minute)
	s.Settings.Step, s.Settings.Horizon = step, near(to).Sub(s.Now)+4*time.Hour
	planned, err := s.Next(series)
	if err != nil || len(planned.Replicas) == 0 {
		return planned, err
	}
	guess := planned
	guess.Start, guess.Drivers, guess.Targets = from.Truncate(planned.Step.Duration), nil, slices.Clone(planned.Targets)
	sources := make([]int, to.Sub(guess.Start)/planned.Step.Duration+1)
	for i := range sources {
		sources[i] = min(max(0, int(near(guess.SlotStart(i)).Sub(planned.Start)/planned.Step.Duration)), len(planned.Replicas)-1)
	}
	guess.Replicas = pick(planned.Replicas, sources)
	for i, target := range guess.Targets {
		guess.Targets[i].Expected, guess.Targets[i].Upper = pick(target.Expected, sources), pick(target.Upper, sources)
	}
	return guess, nil
}

// pick returns nothing for a target that has no forecast.
func pick[T int32 | float64](values []T, indexes []int) (picked []T) {
	for _, index := range indexes {
		if index < len(values) {
			picked = append(picked, values[index])
		}
	}
	return picked
}
