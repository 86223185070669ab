package inspect

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// Reaches reports whether the stored schedule is all that there is to know up to a time. Past its end, the planner
// will have forecast again.
func (s *Subject) Reaches(to time.Time) bool {
	if s.replanned && s.Policy.Settings.Enabled {
		return false
	}
	rollback := s.Controls.Rollback
	return !s.Policy.Settings.Enabled || s.Newest == nil || len(s.Newest.Replicas) == 0 || !s.Newest.Expired(to.Add(-1)) ||
		s.Policy.Schedule == nil && rollback != nil && rollback.InForce()
}

// Try lays the pairs of --set over the settings. All but bounds and windows make the schedule out of date, and so does a recurring multiplier.
func (s *Subject) Try(pairs []string) error {
	if len(pairs) == 0 {
		return nil
	}
	tried, err := s.Policy.Settings.Override(pairs)
	sameEvents := slices.Equal(recurringMultipliers(s.Policy.Settings), recurringMultipliers(tried))
	s.Policy.Settings = tried.OptedInWith(s.OptInReplicas())
	s.replanned = !sameEvents || slices.ContainsFunc(pairs, func(pair string) bool {
		key := settings.KeyOfPair(pair)
		return !strings.HasPrefix(key, "windows") && !strings.HasSuffix(key, "-replicas")
	})
	return err
}

func recurringMultipliers(s settings.Settings) (texts []string) {
	for _, window := range s.Windows {
		if window.RecursAsMultiplier() {
			texts = append(texts, window.Text)
		}
	}
	return texts
}

// Projected returns the subject with a schedule for a span that the real one does not reach, forecast from history.
func (s *Subject) Projected(series []plan.Series, from, to time.Time) (*Subject, error) {
	step := plan.Step{Now: s.Now, Settings: s.Policy.Settings, Last: s.Newest, Sleep: s.Status.Sleep, Broke: s.Status.Broke}
	guess, err := step.Project(series, from, to.Add(s.Policy.Lookahead()))
	switch {
	case err != nil:
		return s, err
	case !guess.Trusted && !guess.Outrun:
		return s, errors.New("a forecast would not be trusted: " + guess.Why)
	}
	if s.Newest != nil {
		guess.Revision, guess.PlannedAt, guess.TimeToStart = s.Newest.Revision, s.Newest.PlannedAt, s.Newest.TimeToStart
	}
	if !s.replanned {
		s.keepPublished(&guess)
	}
	projected := *s
	projected.Newest, projected.Policy.Schedule, projected.Policy.Newest = &guess, &guess, &guess
	return &projected, nil
}

// keepPublished leaves the counts that are in force where they reach.
func (s *Subject) keepPublished(guess *schedule.Schedule) {
	guess.Replicas = slices.Clone(guess.Replicas)
	for i := range guess.Replicas {
		from := guess.SlotStart(i)
		if inForce := s.Policy.At(from).Schedule; inForce != nil && inForce.Trusted {
			if peak, ok := inForce.Peak(from, guess.SlotStart(i+1).Add(-1)); ok {
				guess.Replicas[i] = peak
			}
		}
	}
}
