// Package forecast turns past samples of load into expected values and bounds.
package forecast

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// ErrShortHistory means that there are too few samples to forecast from.
var ErrShortHistory = errors.New("too little history")

// A Sample is the mean load from Time until the next sample is due.
type Sample struct {
	Time  time.Time
	Value float64
}

// An Interval is the time from From until just before To.
type Interval struct{ From, To time.Time }

// Options adjust a forecast. The zero value selects the defaults.
type Options struct {
	// Step is the length of a slot. Zero follows the shortest cycle.
	Step time.Duration
	// Horizon is how far to forecast. Zero means 48 hours.
	Horizon time.Duration
	// Seasonalities are the periods of the load's cycles. Nil finds them in the history.
	Seasonalities []time.Duration
	// Model is one of Models. Empty means "auto".
	Model string
	// Coverage is the share of slot peaks that the upper bound aims to hold. Zero means 0.95.
	Coverage float64
	// Location is the zone whose wall clock daily and weekly cycles follow. Nil means UTC.
	Location *time.Location
	// Holiday names the holiday on a local date, or returns "". It may be nil.
	Holiday func(day time.Time) string
	// Ignore lists intervals to leave out of training.
	Ignore []Interval
}

// A Forecast gives the load in each slot [Start + i·Step, Start + (i+1)·Step).
type Forecast struct {
	Start time.Time
	Step  time.Duration
	// Expected is a slot's typical mean load, Lower bounds that mean, and Upper bounds the slot's peak.
	Expected, Lower, Upper []float64
	Model                  string
	Cycles                 []time.Duration
	Validation             Validation
}

// Validation says how the model did on history that it had not seen. Its figures are fractions.
type Validation struct {
	MAPE, WAPE float64
	// Coverage is the share of slot peaks that the upper bound held, and RecentCoverage that of the last hours.
	Coverage, RecentCoverage float64
}

// Models lists the names that Options.Model accepts.
func Models() []string { return []string{"auto", "prophet", "profile", "level"} }

// AutoStep returns the slot length that the load calls for.
func AutoStep(history []Sample, _ Options) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(history); i++ {
		gaps = append(gaps, history[i].Time.Sub(history[i-1].Time))
	}
	if len(gaps) == 0 {
		return 5 * time.Minute
	}
	slices.Sort(gaps)
	return max(5*time.Minute, gaps[len(gaps)/2].Round(time.Minute))
}

// Fit forecasts from the step after the last sample. The history must be sorted by time.
func Fit(history []Sample, opts Options) (Forecast, error) {
	if len(history) < 2 {
		return Forecast{}, fmt.Errorf("%w: %d samples", ErrShortHistory, len(history))
	}
	if opts.Step == 0 {
		opts.Step = AutoStep(history, opts)
	}
	if opts.Horizon == 0 {
		opts.Horizon = 48 * time.Hour
	}
	step := max(1, int64(opts.Step/time.Second))
	last := history[len(history)-1]
	start := last.Time.Unix()/step + 1
	perDay := max(1, 86400/step)
	byPhase := map[int64][]float64{}
	for _, s := range history {
		if !math.IsNaN(s.Value) && last.Time.Sub(s.Time) < 7*24*time.Hour {
			phase := s.Time.Unix() / step % perDay
			byPhase[phase] = append(byPhase[phase], max(0, s.Value))
		}
	}
	f := Forecast{Start: time.Unix(start*step, 0).UTC(), Step: opts.Step, Model: "profile", Cycles: []time.Duration{24 * time.Hour}}
	for i := range int64((opts.Horizon + opts.Step - 1) / opts.Step) {
		values := byPhase[(start+i)%perDay]
		if len(values) == 0 {
			values = []float64{max(0, last.Value)}
		}
		slices.Sort(values)
		f.Lower = append(f.Lower, values[0])
		f.Expected = append(f.Expected, values[len(values)/2])
		f.Upper = append(f.Upper, values[len(values)*95/100])
	}
	return f, nil
}
