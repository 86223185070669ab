package backtest

import (
	"cmp"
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
	"github.com/tidetable/tidetable/schedule"
)

// A prophetFit is Prophet's forecast of each target, or none while the paper's gate is shut.
type prophetFit struct {
	at      time.Time
	targets []targetForecast
}

type targetForecast struct {
	forecast.Forecast
	measure int
	amount  float64
}

// fitProphet fits Prophet at each time, on what Tidetable's planner is given.
func (w *world) fitProphet(ctx context.Context, s settings.Settings, times []time.Time, plans []schedule.Schedule) ([]prophetFit, error) {
	fits := make([]prophetFit, len(times))
	return fits, inParallel(ctx, len(times), func(i int) error {
		fits[i].at = times[i]
		in := w.input(s, times[i])
		in.Forecast.Model, in.Forecast.ExpectedOnly = "prophet", s.Confidence == 0
		in.Forecast.Horizon = min(s.Horizon, w.readUntil(times, i).Sub(times[i])+2*max(5*time.Minute, s.Step, 2*w.interval))
		if in.Forecast.ExpectedOnly && len(in.Targets) == 1 {
			// The plan of this time has found the step already.
			in.Forecast.Step = cmp.Or(in.Forecast.Step, plans[i].Step.Duration)
		}
		var forecasts []targetForecast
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
			forecasts = append(forecasts, targetForecast{f, w.index(target.Name), target.Amount})
		}
		fits[i].targets = forecasts
		return nil
	})
}

// paper is the method of Rolik and Omelchenko: size for max(forecast[now + start], usage[now]), and run the
// default count without a forecast. It names no headroom and no delay, so it is given Tidetable's.
func (w *world) paper(s settings.Settings, fits []prophetFit, bounds simulate.Autoscaler) scaler {
	var recent simulate.Peak
	return func(v view) int32 {
		later := sort.Search(len(fits), func(i int) bool { return fits[i].at.After(v.now) })
		forecasts := fits[max(0, later-1)].targets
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
