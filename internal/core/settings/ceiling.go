package settings

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

func (s *Settings) setMinimum(value string) (err error) {
	if s.MayIdle = value == "0"; s.MayIdle {
		s.MinReplicas = 1
		return nil
	}
	s.MinReplicas, err = ParseCount(value)
	s.chosenMin = s.MinReplicas
	return err
}

// seesWorkWithoutPods is true where a target is a named query, such as a queue's length.
func (s Settings) seesWorkWithoutPods() bool {
	return slices.ContainsFunc(s.Targets, func(t Target) bool { return !IsBuiltIn(t.Name) })
}

// MaySleep reports whether any setting can take the count to 0.
func (s Settings) MaySleep() bool { return s.MayIdle || s.sleepsByTheClock() }

func (s Settings) sleepsByTheClock() bool {
	return s.chosenMin == 0 && slices.ContainsFunc(s.Windows, func(w calendar.Window) bool { return w.Caps && w.AtMost == 0 })
}

// CeilingAt returns the lowest ceiling of the windows under way and when that one ends, or false if there is none.
// A minimum that someone has set outranks it.
func (s Settings) CeilingAt(t time.Time) (count int32, until time.Time, ok bool) {
	for _, window := range s.Windows {
		if !window.Caps {
			continue
		}
		span, comes := window.Next(t)
		if comes && !span.From.After(t) && (!ok || window.AtMost < count || window.AtMost == count && span.To.After(until)) {
			count, until, ok = window.AtMost, span.To, true
		}
	}
	return max(count, s.chosenMin), until, ok
}

func (s Settings) ceilingWarnings() []Problem {
	for _, window := range s.Windows {
		if window.Caps && window.AtMost < s.chosenMin {
			return []Problem{warningAt(s.placeOf(keyMinReplicas), fmt.Sprintf("it outranks the window %q, so the count stays at %d or more; remove it, or raise that ceiling",
				window.Text, s.chosenMin))}
		}
	}
	return nil
}
