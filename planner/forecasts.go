package planner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// Forecasts are the part of a plan that no target's amount changes, so that one fit can be sized in many ways.
type Forecasts struct {
	byTarget map[string]fitted
}

// A fitted target has its forecast, unless the history is too short for one. record is its highest load ever.
type fitted struct {
	Target
	forecast forecast.Forecast
	record   float64
	overdue  time.Duration
}

// Forecast fits every target, and keeps the slots up to a time and so many more.
func Forecast(in Input, until time.Time, more int) (Forecasts, error) {
	all := Forecasts{map[string]fitted{}}
	for _, target := range in.Targets {
		fit, err := in.fit(target)
		if err != nil {
			return Forecasts{}, err
		}
		if f := &fit.forecast; len(f.Expected) > 0 {
			slots := min(len(f.Expected), max(0, int(until.Sub(f.Start)/f.Step))+1+more)
			f.Expected, f.Upper = f.Expected[:slots], f.Upper[:slots]
		}
		all.byTarget[target.Name] = fit
	}
	return all, nil
}

func (in Input) fit(target Target) (fitted, error) {
	if fit, ok := in.Forecasts.byTarget[target.Name]; ok {
		fit.Target = target
		return fit, nil
	}
	opts := in.Forecast
	opts.Weights = target.Weights
	opts.From = in.Now
	if opts.Step > 0 {
		opts.Horizon = min(cmp.Or(opts.Horizon, forecast.DefaultHorizon), schedule.MaxSlots*opts.Step)
	}
	f, err := forecast.Fit(in.withoutEvents(target.History), opts)
	if err != nil && !errors.Is(err, forecast.ErrShortHistory) {
		return fitted{}, fmt.Errorf("forecast %s: %w", target.Name, err)
	}
	return fitted{target, f, highest(target.History), in.Forecast.Overdue(target.History, in.Now)}, nil
}

// Weights returns a target's, for the next plan's Input.
func (all Forecasts) Weights(target string) json.RawMessage {
	return all.byTarget[target].forecast.Weights
}

// withHindcast fits afresh where reused weights have left the hindcast out. The forecast stays as it is.
func (f fitted) withHindcast(in Input) fitted {
	if f.forecast.Reused {
		in.Forecasts, f.Weights = Forecasts{}, nil
		if whole, err := in.fit(f.Target); err == nil && whole.forecast.Step == f.forecast.Step {
			f.forecast.Hindcast = whole.forecast.Hindcast
		}
	}
	return f
}

func highest(history []forecast.Sample) (record float64) {
	for _, sample := range history {
		if sample.Value > record && !math.IsInf(sample.Value, 1) {
			record = sample.Value
		}
	}
	return record
}

// cycle returns the main cycle, and at most a day.
func (f fitted) cycle() time.Duration { return min(f.forecast.Validation.Needed/2, 24*time.Hour) }
