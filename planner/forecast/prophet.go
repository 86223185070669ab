package forecast

import (
	"fmt"
	"time"

	"github.com/tidetable/tidetable/planner/forecast/internal/prophet"
)

// prophet is Prophet with its defaults. The validation slots, which it narrows to the last cycle
// or fifth of the history, are forecast by a fit that ends before them, and the future by a fit on everything.
func (f *frame) prophet(opts Options) ([]float64, error) {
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
		return nil, fmt.Errorf("fit Prophet: %w", err)
	}
	if settings.Seasonalities == nil {
		// As in Prophet's own validation, the shorter fit keeps the cycles of the whole one.
		settings.Seasonalities = defaultSeasonalities(time.Duration(latest)*f.step, f.step)
	}
	if opts.ExpectedOnly {
		return append(unknowns(f.start), whole.Predict(times[f.start:])...), nil
	}
	earlier, err := prophet.Fit(times[:f.validFrom], f.mean[:f.validFrom], settings)
	if err != nil {
		// Two or three samples leave none to hold out.
		earlier = whole
	}
	// The forecast may start with the last slot of history, which is still in progress.
	split := min(n, f.start)
	values := append(unknowns(f.validFrom), earlier.Predict(times[f.validFrom:split])...)
	return append(values, whole.Predict(times[split:])...), nil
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

// defaultSeasonalities are those that Prophet picks for a history of that span.
func defaultSeasonalities(span, step time.Duration) []prophet.Seasonality {
	found := []prophet.Seasonality{}
	for _, period := range []time.Duration{day, week} {
		if span >= 2*period && step < period {
			found = append(found, prophet.Seasonality{Period: period, Order: fourierOrder(period, step)})
		}
	}
	return found
}

func prophetCycles(s series, opts Options) []time.Duration {
	if len(opts.Seasonalities) > 0 {
		return opts.Seasonalities
	}
	var periods []time.Duration
	for _, seasonality := range defaultSeasonalities(time.Duration(s.latest())*s.step, s.step) {
		periods = append(periods, seasonality.Period)
	}
	return periods
}
