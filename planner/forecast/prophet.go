package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/planner/forecast/internal/prophet"
)

// prophet is Prophet with its defaults. The validation slots, which it narrows to the last cycle
// or fifth of the history, are forecast by a fit that ends before them, and the future by a fit on everything.
func (f *frame) prophet(opts Options) (values []float64, periods []time.Duration, err error) {
	times := make([]float64, f.total)
	for i := range times {
		at := f.time(i).In(opts.Location)
		_, offset := at.Zone()
		times[i] = float64(at.Unix() + int64(offset))
	}
	n, latest := f.len(), f.latest()
	f.validFrom = latest - min(max(f.period, latest/5), latest/3, 2*f.period)
	settings := f.prophetOptions(opts)
	whole, err := prophet.Fit(times[:n], f.mean, settings)
	if err != nil {
		return nil, nil, fmt.Errorf("fit Prophet: %w", err)
	}
	// As in Prophet's own validation, the shorter fit keeps the cycles of the whole one.
	settings.Seasonalities = whole.Seasonalities()
	for _, seasonality := range settings.Seasonalities {
		periods = append(periods, seasonality.Period)
	}
	slices.Sort(periods)
	if opts.ExpectedOnly {
		return append(unknowns(f.start), whole.Predict(times[f.start:])...), periods, nil
	}
	earlier, err := prophet.Fit(times[:f.validFrom], f.mean[:f.validFrom], settings)
	if err != nil {
		// Two or three samples leave none to hold out.
		earlier = whole
	}
	// The forecast may start with the last slot of history, which is still in progress.
	split := min(n, f.start)
	values = append(unknowns(f.validFrom), earlier.Predict(times[f.validFrom:split])...)
	return append(values, whole.Predict(times[split:])...), periods, nil
}

func (f frame) prophetOptions(opts Options) prophet.Options {
	var settings prophet.Options
	for _, period := range opts.Seasonalities {
		settings.Seasonalities = append(settings.Seasonalities, prophet.Seasonality{Period: period, Order: fourierOrder(period, f.step)})
	}
	if opts.Holiday != nil {
		settings.Holiday = func(date time.Time) string {
			return opts.Holiday(time.Date(date.Year(), date.Month(), date.Day(), 12, 0, 0, 0, opts.Location))
		}
	}
	return settings
}

// fourierOrder is Prophet's for a day or a week. Another period gets more terms, as far as the step resolves them.
func fourierOrder(period, step time.Duration) int {
	switch period {
	case day:
		return 4
	case week:
		return 3
	}
	return max(1, min(10, int(period/step-1)/2))
}
