package forecast

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These stand in for the zero values of Options.
const (
	DefaultHorizon  = 48 * time.Hour
	DefaultCoverage = 0.95
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// autoSlots cuts the horizon when the step was not asked for, and maxSlots limits it when it was.
	autoSlots = 2880
	maxSlots  = 1 << 19

	modelAuto    = "auto"
	modelProphet = "prophet"
	modelProfile = "profile"
	modelLevel   = "level"
)

// An Interval is the time from From until just before To.
type Interval struct{ From, To time.Time }

// Options adjust a forecast. The zero value selects the defaults.
type Options struct {
	// From, if set, makes the forecast start with the slot that holds it. Later samples are not read.
	From time.Time
	// Step is the length of a slot, in whole seconds. Zero follows the shortest cycle.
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
	// Weights may be those of an earlier Forecast of the same load and options. Within one period of Relearn, they spare learning them again.
	Weights json.RawMessage
	// ExpectedOnly leaves out the bounds, the validation and the hindcast, which are most of the work.
	ExpectedOnly bool
	// Ignore lists intervals to leave out of training.
	Ignore []Interval
}

// Models lists the names that Options.Model accepts.
func Models() []string { return []string{modelAuto, modelProphet, modelProfile, modelLevel} }

func (o Options) withDefaults() Options {
	o.Horizon = cmp.Or(o.Horizon, DefaultHorizon)
	o.Model = cmp.Or(o.Model, modelAuto)
	o.Coverage = cmp.Or(o.Coverage, DefaultCoverage)
	o.Location = cmp.Or(o.Location, time.UTC)
	return o
}

func (o Options) check() error {
	switch {
	case o.Step < 0 || o.Step > day || o.Step%time.Second != 0:
		return fmt.Errorf("the step is %s: use whole seconds, from 1s to 24h", o.Step)
	case o.Horizon < 0:
		return fmt.Errorf("the horizon is %s: it must be positive", o.Horizon)
	case o.Step > 0 && o.Horizon/o.Step > maxSlots:
		return fmt.Errorf("a horizon of %s in steps of %s is over %d slots: shorten it or lengthen the step", o.Horizon, o.Step, maxSlots)
	case !(o.Coverage > 0 && o.Coverage < 1):
		return fmt.Errorf("the coverage is %g: it must lie between 0 and 1", o.Coverage)
	case !slices.Contains(Models(), o.Model):
		return fmt.Errorf("there is no model %q: use one of %s", o.Model, strings.Join(Models(), ", "))
	case len(o.Seasonalities) > 0 && slices.Min(o.Seasonalities) <= 0:
		return fmt.Errorf("a seasonality is %s: it must be positive", slices.Min(o.Seasonalities))
	}
	return nil
}
