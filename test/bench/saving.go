package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/planner/forecast"
)

// allowed is what the default service level may leave unserved.
const allowed = 0.001

type saving struct {
	name      string
	ours, hpa backtest.Figures
	// overTuned is our cost over that of the cheapest HPA that serves as much.
	overTuned float64
	// underHPA is the cost under an HPA at max-utilization, over that alone.
	underHPA float64
}

func measureSaving(ctx context.Context, fixed scaling, samples []forecast.Sample) (saving, error) {
	scenario, err := scenarioOf(samples, "targets=cpu=auto")
	if err != nil {
		return saving{}, err
	}
	ours, err := scenario.Alone(ctx)
	if err != nil {
		return saving{}, err
	}
	backstop := []settings.Target{{Name: settings.CPU, Share: scenario.Settings.MaxUtilization}}
	scenario.HPA = new(simulate.NewAutoscaler(scenario.Settings.MinReplicas, scenario.Settings.MaxReplicas, backstop))
	under, err := scenario.Alone(ctx)
	rivals := slices.DeleteFunc(slices.Clone(fixed.rivals), func(t backtest.Trial) bool { return t.Share > scenario.Settings.MaxUtilization+1e-9 })
	return saving{fixed.name, ours, fixed.hpa, ours.PodHours / cheapest(rivals, max(ours.Unserved, allowed/2)), under.PodHours / ours.PodHours}, err
}

// cheapest returns the fewest pod-hours at which the rivals leave no more unserved than some share.
func cheapest(rivals []backtest.Trial, unserved float64) float64 {
	low, high := math.Inf(1), 0.0
	for _, rival := range rivals {
		low, high = min(low, rival.PodHours), max(high, rival.PodHours)
	}
	for range 40 {
		if middle := (low + high) / 2; backtest.Compare(backtest.Figures{PodHours: middle}, rivals).Unserved <= unserved {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

func writeSaving(out io.Writer, all []saving) {
	fmt.Fprintln(out, "\n### Saving")
	writeHeader(out, "Trace", "`cpu=auto`: pods", "unserved", "HPA: pods", "unserved", "Pods over a tuned HPA's")
	var easy, tuned, changes, under []float64
	var missed []string
	var kept int
	for _, s := range all {
		fmt.Fprintf(out, "| %s | %.1f | %s | %.1f | %s | %.2f |\n", s.name,
			s.ours.MeanPods, backtest.Percent(s.ours.Unserved), s.hpa.MeanPods, backtest.Percent(s.hpa.Unserved), s.overTuned)
		tuned, changes = append(tuned, s.overTuned), append(changes, float64(s.ours.Changes+1)/float64(s.hpa.Changes+1))
		under = append(under, s.underHPA)
		if s.hpa.Unserved <= allowed {
			easy = append(easy, s.ours.PodHours/s.hpa.PodHours)
		}
		if s.ours.Unserved <= allowed {
			kept++
		} else if s.ours.Unserved > 2*allowed {
			missed = append(missed, s.name)
		}
	}
	fmt.Fprintln(out)
	if len(easy) > 0 {
		fmt.Fprintf(out, "- The HPA at 70%% serves 99.9%% on %d of %d traces. There, `cpu=auto` uses %.2f times its pod-hours.\n", len(easy), len(all), geometricMean(easy))
	}
	fmt.Fprintf(out, "- `cpu=auto` serves 99.9%% on %d traces, and 99.8%% on %d. Traces on which it serves less: %s.\n", kept, len(all)-len(missed), list(missed))
	fmt.Fprintf(out, "- It uses %.2f times the pod-hours of a tuned HPA that serves as much, and %.2f at worst.\n", geometricMean(tuned), slices.Max(tuned))
	fmt.Fprintf(out, "- Under an HPA at 90%%, it uses %.3f times the pod-hours that it does alone, and %.3f at worst.\n", geometricMean(under), slices.Max(under))
	fmt.Fprintf(out, "- It makes %.2f times the scale changes of the HPA at 70%%.\n\n", geometricMean(changes))
}
