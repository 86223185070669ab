package planner

import (
	"math"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
)

func TestARecurringMultiplierCountsOnce(t *testing.T) {
	usual := sine(day, 10, 20)
	windows := func(text string) []calendar.Window {
		parsed, err := calendar.ParseWindows(text, time.UTC, nil)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	// sale is the usual load, times the factor of a window.
	sale := func(text string) load {
		window := windows(text)[0]
		return func(at time.Time) float64 {
			if span, _ := window.Next(at); !span.From.After(at) {
				return window.Factor * usual(at)
			}
			return usual(at)
		}
	}
	const saturdays = "sat 15:00 for 4h, x3"
	target := monday.Add(5*day + 17*time.Hour)
	for name, c := range map[string]struct {
		window string
		past   load
		before time.Duration
		// want is the forecast over the usual load. The applier multiplies it.
		want float64
	}{
		"a sale that history holds":   {saturdays, sale(saturdays), 8 * time.Hour, 1},
		"one that is under way":       {saturdays, sale(saturdays), time.Hour, 1},
		"a new one":                   {saturdays, usual, 8 * time.Hour, 1},
		"one that began lately":       {saturdays, usual.during(monday.Add(-10*day), target, sale(saturdays)), 8 * time.Hour, 1},
		"one that has been smaller":   {saturdays, sale("sat 15:00 for 4h, x2"), 8 * time.Hour, 1},
		"one that has been larger":    {saturdays, sale("sat 15:00 for 4h, x6"), 8 * time.Hour, 2},
		"a window wider than it":      {"sat 12:00 to 22:00, x3", sale(saturdays), 8 * time.Hour, 1},
		"a daily one":                 {"daily 15:00 for 4h, x3", sale("daily 15:00 for 4h, x3"), 8 * time.Hour, 1},
		"a new daily one":             {"daily 08:00 to 18:00, x3", usual, 10 * time.Hour, 1},
		"whole weekends":              {"weekends, x2", sale("weekends, x2"), 8 * time.Hour, 1},
		"a window that never ends":    {"daily, x2", usual, 8 * time.Hour, 1},
		"a floor leaves it all to it": {"sat 15:00 for 4h, at least 5", sale(saturdays), 8 * time.Hour, 3},
	} {
		now := target.Add(-c.before)
		s, err := Plan(Input{Now: now, Windows: windows(c.window), Forecast: forecast.Options{Horizon: day}, Targets: []Target{
			{Name: "cpu", Amount: 0.7, Request: 1, History: c.past.sampled(now, 28*day, 5*time.Minute, 0.02)},
		}})
		slot, ok := s.Slot(target)
		if err != nil || !ok || !s.Trusted {
			t.Errorf("%s: got the error %v, and %s", name, err, s.Why)
			continue
		}
		expected, upper := s.Targets[0].Expected[slot]/usual(target), s.Targets[0].Upper[slot]/usual(target)
		if math.Abs(expected/c.want-1) > 0.1 || upper > 1.25*c.want {
			t.Errorf("%s: it expects %.2f times the usual load, and at most %.2f, want %g", name, expected, upper, c.want)
		}
	}
}
