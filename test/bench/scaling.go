package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/planner/forecast"
)

type scaling struct {
	name             string
	ours, hpa, paper backtest.Figures
	sameCost, tuned  backtest.SameCost
	// rivals are all the HPAs that were tried.
	rivals []backtest.Trial
	// coverage is the share of slot peaks that the upper bound in force held.
	coverage float64
	took     time.Duration
}

func scenarioOf(samples []forecast.Sample, pairs ...string) (backtest.Scenario, error) {
	s, err := settings.FromPairs(append(pairs, "application-time-to-start=3m", "default-replicas=20", "max-replicas=1000"))
	m := backtest.Measure{Name: settings.CPU, Samples: samples}
	m.Request = m.HighLoad(samples[len(samples)-1].Time) / 20
	m.Limit = 1.25 * m.Request
	return backtest.Scenario{Settings: s, Measures: []backtest.Measure{m}, Last: week}, err
}

func measureScaling(ctx context.Context, name string, samples []forecast.Sample) (scaling, error) {
	scenario, err := scenarioOf(samples)
	if err != nil {
		return scaling{}, err
	}
	start := time.Now()
	r, err := backtest.Run(ctx, scenario, nil)
	if err != nil {
		return scaling{}, err
	}
	result := scaling{
		name: name, took: time.Since(start), sameCost: r.SameCost, coverage: coverageInForce(r, samples),
		ours: r.Outcome(backtest.Tidetable).Figures, hpa: r.Outcome(backtest.HPA).Figures, paper: r.Outcome(backtest.Paper).Figures,
	}
	if result.rivals, err = scenario.Try(ctx, tunings(scenario.Settings.MaxReplicas)); err != nil {
		return scaling{}, err
	}
	result.rivals = append(result.rivals, r.HPATrials...)
	result.tuned = backtest.Compare(result.ours, result.rivals)
	return result, nil
}

// tunings are the HPAs that a patient operator might try.
func tunings(maximum int32) (specs []simulate.Autoscaler) {
	for percent := 50.0; percent <= 90; percent += 10 {
		for minimum := int32(1); minimum <= 28; minimum += 3 {
			for _, window := range []time.Duration{5 * time.Minute, 30 * time.Minute} {
				spec := simulate.NewAutoscaler(minimum, maximum, []settings.Target{{Name: settings.CPU, Share: percent / 100}})
				spec.Down.Stabilisation = window
				specs = append(specs, spec)
			}
		}
	}
	return specs
}

// coverageInForce scores each slot by the last plan that was made before it began.
func coverageInForce(r *backtest.Result, samples []forecast.Sample) float64 {
	var held, slots float64
	for n, plan := range r.Plans[:len(r.Plans)-1] {
		for i := range plan.Replicas {
			start := plan.SlotStart(i)
			if !start.After(plan.PlannedAt) || start.After(r.Plans[n+1].PlannedAt) {
				continue
			}
			if _, peak, ok := slot(samples, start, plan.Step.Duration); ok {
				slots++
				if peak <= plan.Targets[0].Upper[i] {
					held++
				}
			}
		}
	}
	return held / slots
}

func writeScaling(out io.Writer, all []scaling) {
	fmt.Fprintln(out, "\n### Scaling")
	writeHeader(out, "Trace", "Tidetable: pods", "unserved", "HPA: pods", "unserved", "Paper: pods", "unserved",
		"Over the HPA at equal cost", "Over a tuned HPA")
	var equal, tuned, easyCost, changes, coverages []float64
	var loses, losesToTuned []string
	var slowest time.Duration
	for _, s := range all {
		fmt.Fprintf(out, "| %s |", s.name)
		for _, f := range []backtest.Figures{s.ours, s.hpa, s.paper} {
			fmt.Fprintf(out, " %.1f | %s |", f.MeanPods, backtest.Percent(f.Unserved))
		}
		changes, coverages = append(changes, float64(s.ours.Changes+1)/float64(s.hpa.Changes+1)), append(coverages, s.coverage)
		slowest = max(slowest, s.took)
		if s.hpa.Unserved < backtest.Enough {
			easyCost = append(easyCost, s.ours.PodHours/s.hpa.PodHours)
			fmt.Fprintln(out, " | |")
			continue
		}
		fmt.Fprintf(out, " %.2f | %.2f |\n", s.sameCost.Ratio, s.tuned.Ratio)
		equal, tuned = append(equal, s.sameCost.Ratio), append(tuned, s.tuned.Ratio)
		if s.sameCost.Ratio > 1 {
			loses = append(loses, s.name)
		}
		if s.tuned.Ratio > 1 {
			losesToTuned = append(losesToTuned, s.name)
		}
	}
	fmt.Fprintln(out)
	if len(equal) > 0 {
		fmt.Fprintf(out, "- The HPA falls short on %d of %d traces. There, at equal cost, Tidetable leaves %.2f of its unserved demand, "+
			"and %.2f at worst. Traces on which it loses: %s.\n", len(equal), len(all), geometricMean(equal), slices.Max(equal), list(loses))
		fmt.Fprintf(out, "- It leaves %.2f of a tuned HPA's. Traces on which it loses: %s.\n", geometricMean(tuned), list(losesToTuned))
	}
	if len(easyCost) > 0 {
		fmt.Fprintf(out, "- Where the HPA is enough, Tidetable uses %.2f times its pod-hours.\n", geometricMean(easyCost))
	}
	fmt.Fprintf(out, "- It makes %.2f times the HPA's scale changes.\n", geometricMean(changes))
	fmt.Fprintf(out, "- The coverage of the upper bound in force is %s.\n", spread(coverages))
	fmt.Fprintf(out, "- The slowest backtest took %.0f s.\n", slowest.Seconds())
}
