package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/planner/forecast"
)

// A prophecy is Prophet's forecast of each target, or none while the paper's gate is shut.
type prophecy struct {
	at      time.Time
	targets []foretold
}

type foretold struct {
	forecast.Forecast
	measure int
	amount  float64
}

// prophesy fits Prophet at each time, on what Tidetable's planner is given.
func (w *world) prophesy(ctx context.Context, s settings.Settings, times []time.Time) ([]prophecy, error) {
	prophecies := make([]prophecy, len(times))
	return prophecies, inParallel(ctx, len(times), func(i int) error {
		prophecies[i].at = times[i]
		in := w.input(s, times[i])
		in.Forecast.Model, in.Forecast.ExpectedOnly = "prophet", s.Confidence == 0
		in.Forecast.Horizon = min(s.Horizon, w.readUntil(times, i).Sub(times[i])+2*max(5*time.Minute, s.Step, 2*w.interval))
		var forecasts []foretold
		for _, target := range in.Targets {
			f, err := forecast.Fit(target.History, in.Forecast)
			switch {
			case errors.Is(err, forecast.ErrShortHistory):
				return nil
			case err != nil:
				return fmt.Errorf("fit Prophet at %s: %w", times[i].UTC().Format(time.RFC3339), err)
			case s.Confidence > 0 && !(f.Validation.MAPE < s.Confidence):
				return nil
			}
			slots := max(0, int(w.readUntil(times, i).Sub(f.Start)/f.Step)) + 1
			f = forecast.Forecast{Start: f.Start, Step: f.Step, Expected: head(f.Expected, slots)}
			forecasts = append(forecasts, foretold{f, w.index(target.Name), target.Amount})
		}
		prophecies[i].targets = forecasts
		return nil
	})
}

// paper is the method of Rolik and Omelchenko: size for max(forecast[now + start], usage[now]), and run the
// default count without a forecast. It names no headroom and no delay, so it is given Tidetable's.
func (w *world) paper(s settings.Settings, prophecies []prophecy, bounds simulate.Autoscaler) scaler {
	var recent simulate.Peak
	return func(v view) int32 {
		later := sort.Search(len(prophecies), func(i int) bool { return prophecies[i].at.After(v.now) })
		forecasts := prophecies[max(0, later-1)].targets
		var wanted int32
		if len(forecasts) == 0 {
			wanted = s.DefaultReplicas
		}
		for _, f := range forecasts {
			m, amount := f.measure, f.amount
			slot := min(max(0, int(v.now.Add(w.timeToStart).Sub(f.Start)/f.Step)), len(f.Expected)-1)
			wanted = max(wanted, decide.RoundUp((f.Expected[slot]+w.measures[m].FixedPart*v.pods)/amount))
			if !math.IsNaN(v.usage[m]) {
				wanted = max(wanted, decide.RoundUp(v.usage[m]/amount))
			}
		}
		return min(max(recent.Add(v.now, wanted, s.Delay(0)), bounds.Min), bounds.Max)
	}
}
