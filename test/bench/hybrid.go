package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/planner/forecast"
)

// oversizes are how many times too large a pod is. One of the right size is filled to 70% by high load at the minimum count.
var oversizes = []float64{2, 5}

const hybridMinimum = 3

// A hybrid is the core-hours with advised requests over those with the count alone, under the same settings. It is 1 where the request stays.
type hybrid struct {
	ratio float64
	// worse is set where they served less than both the count alone and the usual service level.
	worse bool
}

func measureHybrid(ctx context.Context, samples []forecast.Sample, oversize float64) (hybrid, error) {
	sc, err := scenarioOf(samples, fmt.Sprint("min-replicas=", hybridMinimum))
	if err != nil {
		return hybrid{}, err
	}
	m := &sc.Measures[0]
	large := oversize * m.HighLoad(samples[len(samples)-1].Time) / hybridMinimum / 0.7
	m.Request, m.Limit, sc.Settings.DefaultReplicas = large, 1.25*large, hybridMinimum
	// The advice comes from the two weeks before the scored one, in thousandths of the large pod so that it is not rounded away.
	scored := samples[len(samples)-1].Time.Add(-week)
	before := slices.DeleteFunc(slices.Clone(samples), func(s forecast.Sample) bool {
		return !s.Time.Before(scored) || scored.Sub(s.Time) > requests.Remembered
	})
	cores := valuesOf(before)
	floats.Scale(1/large, cores)
	advice := requests.Workload{
		Containers: []requests.Container{{Counted: true, CPU: historyOf(cores, m.Interval()), Today: settings.Requests{settings.CPU: 1, settings.Memory: 1 << 29}}},
		Count:      requests.Count{Min: hybridMinimum, Max: sc.Settings.MaxReplicas, Share: 0.7}, Settings: sc.Settings,
	}.Advise().Advice[0]
	if !advice.Changes() {
		return hybrid{ratio: 1}, nil
	}
	alone, err := sc.Alone(ctx)
	if err != nil {
		return hybrid{}, err
	}
	m.Request = advice.Advised * large
	small, err := sc.Alone(ctx)
	return hybrid{ratio: small.PodHours * advice.Advised / alone.PodHours, worse: small.Unserved > max(alone.Unserved, allowed)}, err
}

func writeHybrids(out io.Writer, bySize map[float64][]hybrid) {
	fmt.Fprintln(out, "\n### Requests and the count together")
	writeHeader(out, "Pods too large by", "Core-hours over the count alone", "Best", "Worst", "Traces served worse")
	for _, oversize := range oversizes {
		var ratios []float64
		var worse int
		for _, h := range bySize[oversize] {
			ratios = append(ratios, h.ratio)
			if h.worse {
				worse++
			}
		}
		fmt.Fprintf(out, "| %g times | %.2f | %.2f | %.2f | %d of %d |\n", oversize, geometricMean(ratios), slices.Min(ratios), slices.Max(ratios), worse, len(ratios))
	}
}
