package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	day     = 24 * time.Hour
	week    = 7 * day
	origins = 12
)

var horizons = [...]time.Duration{time.Hour, day}

// accuracy holds each forecaster's WAPE, by horizon.
type accuracy struct {
	name                    string
	ours, prophet, lastWeek [len(horizons)]float64
	// coverage is the share of slot peaks, up to a day ahead, that the upper bound held.
	coverage float64
}

func between(samples []forecast.Sample, from, to time.Time) []forecast.Sample {
	return samples[forecast.IndexAt(samples, from):forecast.IndexAt(samples, to)]
}

// slot returns the mean and the peak of a slot's samples, and false if it has none.
func slot(samples []forecast.Sample, start time.Time, step time.Duration) (mean, peak float64, ok bool) {
	within := between(samples, start, start.Add(step))
	for _, sample := range within {
		mean, peak = mean+sample.Value/float64(len(within)), max(peak, sample.Value)
	}
	return mean, peak, len(within) > 0
}

func measureAccuracy(name string, samples []forecast.Sample) (accuracy, error) {
	first, last := samples[0].Time.Add(8*day), samples[len(samples)-1].Time.Add(-day)
	if last.Before(first) {
		return accuracy{}, errors.New("it covers less than the 9 days that the benchmark needs")
	}
	a := accuracy{name: name}
	var load [len(horizons)]float64
	var slots float64
	for n := range time.Duration(origins) {
		origin := first.Add(last.Sub(first) / (origins - 1) * n).Truncate(time.Hour)
		history, options := between(samples, origin.Add(-28*day), origin), forecast.Options{Step: 5 * time.Minute, Horizon: day}
		ours, err := forecast.Fit(history, options)
		if err != nil {
			return accuracy{}, err
		}
		if !ours.Start.Equal(origin) {
			continue // The origin is in a gap.
		}
		options.Model = "prophet"
		prophet, err := forecast.Fit(history, options)
		if err != nil {
			return accuracy{}, err
		}
		for i, expected := range ours.Expected {
			start := origin.Add(time.Duration(i) * ours.Step)
			actual, peak, seen := slot(samples, start, ours.Step)
			lastWeek, _, seenThen := slot(samples, start.Add(-week), ours.Step)
			if !seen || !seenThen {
				continue
			}
			slots++
			if peak <= ours.Upper[i] {
				a.coverage++
			}
			for h, horizon := range horizons {
				if start.Sub(origin) < horizon {
					load[h] += actual
					a.ours[h] += math.Abs(expected - actual)
					a.prophet[h] += math.Abs(prophet.Expected[i] - actual)
					a.lastWeek[h] += math.Abs(lastWeek - actual)
				}
			}
		}
	}
	if load[0] == 0 {
		return accuracy{}, errors.New("it has only gaps or zeros after each origin")
	}
	for h, total := range load {
		a.ours[h], a.prophet[h], a.lastWeek[h] = a.ours[h]/total, a.prophet[h]/total, a.lastWeek[h]/total
	}
	a.coverage /= slots
	return a, nil
}

func writeAccuracy(out io.Writer, all []accuracy) {
	fmt.Fprintln(out, "### Forecast error")
	writeHeader(out, "Trace", "1 h: Tidetable", "Prophet", "Last week", "24 h: Tidetable", "Prophet", "Last week", "Coverage")
	var coverages []float64
	for _, a := range all {
		fmt.Fprintf(out, "| %s |", a.name)
		for h := range horizons {
			fmt.Fprintf(out, " %.1f%% | %.1f%% | %.1f%% |", 100*a.ours[h], 100*a.prophet[h], 100*a.lastWeek[h])
		}
		fmt.Fprintf(out, " %.1f%% |\n", 100*a.coverage)
		coverages = append(coverages, a.coverage)
	}
	fmt.Fprintln(out)
	for h, horizon := range horizons {
		var overProphet, overLastWeek []float64
		var beaten []string
		for _, a := range all {
			overProphet, overLastWeek = append(overProphet, a.ours[h]/a.prophet[h]), append(overLastWeek, a.ours[h]/a.lastWeek[h])
			if a.ours[h] > min(a.prophet[h], a.lastWeek[h]) {
				beaten = append(beaten, a.name)
			}
		}
		fmt.Fprintf(out, "- Over %.0f h the error is %.2f of Prophet's and %.2f of last week's. Traces on which one of them does better: %s.\n",
			horizon.Hours(), geometricMean(overProphet), geometricMean(overLastWeek), list(beaten))
	}
	fmt.Fprintf(out, "- Up to a day ahead, the upper bound's coverage is %s.\n", spread(coverages))
}
