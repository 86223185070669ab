// Package prophet fits the model of Taylor and Letham's Prophet, with its priors and defaults:
//
//	y(t) = trend(t) + X(t)·β
//
// X holds Fourier terms and holidays. Times are Unix seconds on the local wall clock, so that a
// daily cycle keeps its hour when the clocks change.
package prophet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

// ErrShortHistory means that the readings do not span any time.
var ErrShortHistory = errors.New("prophet needs readings at two different times")

// Options adjust a fit. The zero value selects Prophet's defaults.
type Options struct {
	// Seasonalities are the cycles to fit. Nil takes the daily, weekly and yearly ones that the
	// history is long enough for.
	Seasonalities []Seasonality
	// Holiday names the holiday on a local date, given as midnight UTC, or returns "". It may be nil.
	// Each name in the history gets an effect of its own, and other names get none.
	Holiday func(date time.Time) string
}

// A Model is a fitted curve. It is safe for concurrent use if the functions in its Options are.
type Model struct {
	trend    trend
	features features
	scale    float64
	// params are the trend's coefficients followed by β, in units of scale.
	params []float64
}

// Fit finds the maximum a posteriori model. Times may come in any order and may repeat.
// NaN values are skipped, because filling them would invent load. The arguments are not changed.
func Fit(times, values []float64, opts Options) (Model, error) {
	if err := opts.check(); err != nil {
		return Model{}, err
	}
	times, values, err := readings(times, values)
	if err != nil {
		return Model{}, err
	}
	lowest, highest := floats.Min(values), floats.Max(values)
	m := Model{
		trend:    newTrend(times),
		features: newFeatures(times, opts),
		scale:    cmp.Or(max(-lowest, highest), 1),
	}
	for i := range values {
		values[i] /= m.scale
	}
	m.params = make([]float64, m.trend.size()+m.features.size())
	if lowest == highest {
		m.params[0] = values[0]
		return m, nil
	}
	m.params[0] = floats.Sum(values) / float64(len(values))
	if m.params, err = m.maximize(times, values); err != nil {
		return Model{}, err
	}
	return m, nil
}

// Seasonalities returns the cycles that were fitted.
func (m Model) Seasonalities() []Seasonality { return m.features.seasonalities }

// Predict returns the expected value at each time. As in Prophet, it can be negative.
func (m Model) Predict(times []float64) []float64 {
	expected := make([]float64, len(times))
	line := m.trend.line(m.params)
	beta := m.params[m.trend.size():]
	x := newBlock(len(beta))
	for from := 0; from < len(times); from += blockRows {
		to := min(from+blockRows, len(times))
		m.features.fill(x, times[from:to])
		x.combine(expected[from:to], beta)
	}
	for i, seasonal := range expected {
		t := m.trend.scaled(times[i])
		expected[i] = m.scale * (line[m.trend.segment(t)].at(t) + seasonal)
	}
	return expected
}

func (o Options) check() error {
	for _, s := range o.Seasonalities {
		if s.Period <= 0 || s.Order < 1 {
			return fmt.Errorf("seasonality has period %s and order %d, need both positive", s.Period, s.Order)
		}
	}
	return nil
}

// readings returns copies that are sorted by time and hold no NaN.
func readings(times, values []float64) (keptTimes, keptValues []float64, err error) {
	if len(times) != len(values) {
		return nil, nil, fmt.Errorf("%d times for %d values", len(times), len(values))
	}
	keptTimes, keptValues = make([]float64, 0, len(times)), make([]float64, 0, len(times))
	for i, at := range times {
		if math.IsNaN(at) || math.IsInf(at, 0) || math.IsInf(values[i], 0) {
			return nil, nil, fmt.Errorf("reading %d is %g at time %g, need finite numbers", i, values[i], at)
		}
		if !math.IsNaN(values[i]) {
			keptTimes, keptValues = append(keptTimes, at), append(keptValues, values[i])
		}
	}
	if !slices.IsSorted(keptTimes) {
		order, unsorted := make([]int, len(keptTimes)), slices.Clone(keptValues)
		floats.ArgsortStable(keptTimes, order)
		for i, from := range order {
			keptValues[i] = unsorted[from]
		}
	}
	if len(keptTimes) == 0 || keptTimes[0] == keptTimes[len(keptTimes)-1] {
		return nil, nil, ErrShortHistory
	}
	return keptTimes, keptValues, nil
}
