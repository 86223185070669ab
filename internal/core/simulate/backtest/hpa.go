package backtest

import (
	"slices"

	"github.com/tidetable/tidetable/internal/core/simulate"
)

// autoscaler is the HPA to compare with: the workload's own, or one with Tidetable's targets and bounds.
func (sc Scenario) autoscaler() simulate.Autoscaler {
	if sc.HPA != nil {
		return *sc.HPA
	}
	targets := slices.Clone(sc.Settings.Targets)
	for i := range targets {
		targets[i].Auto = false
	}
	return simulate.NewAutoscaler(sc.Settings.MinReplicas, sc.Settings.MaxReplicas, targets)
}

// hpa runs a controller on the world's pods, which are all alike.
func (w *world) hpa(controller *simulate.HPA) scaler {
	metrics := make([]simulate.Metric, len(controller.Targets))
	return func(v view) int32 {
		for i, target := range controller.Targets {
			m := w.index(target.Name)
			metrics[i] = simulate.Metric{Usage: v.usage[m], Request: w.measures[m].Request, Pods: v.ready, Unready: v.replicas - v.ready}
		}
		return controller.Scale(v.now, v.replicas, metrics)
	}
}
