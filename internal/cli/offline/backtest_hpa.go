package offline

import (
	"cmp"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

// adoptHPA puts a workload's own HPA into the scenario, and returns the measures with those that it adds.
func (s *study) adoptHPA(hpa *workload.HPA, w *workload.Workload, wanted []wantedMeasure) []wantedMeasure {
	spec := autoscalerOf(hpa)
	s.scenario.HPA = &spec
	s.note("HPA %s scales it from %d to %d replicas. Tidetable is replayed as it would run: raising that HPA's minimum.", hpa.Name, spec.Min, spec.Max)
	if hpa.Controller != "" {
		s.note("%s owns that HPA, so Tidetable would only export the minimum as a metric for it to follow.", hpa.Controller)
	}
	for _, metric := range hpa.Spec.Metrics {
		target, container, ok := workload.ResourceTarget(metric)
		if !ok {
			s.note("The HPA's %s metric has no history here, and is left out.", metric.Type)
			continue
		}
		m := w.Measures(settings.Settings{Targets: []settings.Target{target}, Container: container})[0]
		if m.Err != nil {
			s.note("The HPA's %s metric is left out: %v.", target.Name, m.Err)
			continue
		}
		if container != s.scenario.Settings.Container {
			target.Name += "(" + cmp.Or(container, "pod") + ")"
		}
		if !slices.ContainsFunc(wanted, func(other wantedMeasure) bool { return other.name == target.Name }) {
			wanted = append(wanted, wantedMeasure{target.Name, m})
		}
		spec.Targets = append(spec.Targets, target)
	}
	if len(spec.Targets) == 0 {
		spec.Targets = s.scenario.Settings.Targets
		s.note("None of the HPA's metrics can be replayed, so it is given Tidetable's targets.")
	}
	return wanted
}

// autoscalerOf returns an HPA's bounds and behavior, as its owner set them.
func autoscalerOf(hpa *workload.HPA) simulate.Autoscaler {
	spec := simulate.NewAutoscaler(max(1, hpa.OriginalMin()), hpa.Spec.MaxReplicas, nil)
	if spec.NoBehavior = hpa.Spec.Behavior == nil; !spec.NoBehavior {
		spec.Up, spec.Down = rulesOf(hpa.Spec.Behavior.ScaleUp, spec.Up), rulesOf(hpa.Spec.Behavior.ScaleDown, spec.Down)
	}
	return spec
}

// rulesOf lays what is given over the defaults.
func rulesOf(given *autoscalingv2.HPAScalingRules, rules simulate.Rules) simulate.Rules {
	if given == nil {
		return rules
	}
	if given.StabilizationWindowSeconds != nil {
		rules.Stabilisation = time.Duration(*given.StabilizationWindowSeconds) * time.Second
	}
	if given.Tolerance != nil {
		rules.Tolerance = given.Tolerance.AsApproximateFloat64()
	}
	if choice := given.SelectPolicy; choice != nil {
		rules.Cautious, rules.Disabled = *choice == autoscalingv2.MinChangePolicySelect, *choice == autoscalingv2.DisabledPolicySelect
	}
	if len(given.Policies) > 0 {
		rules.Limits = nil
	}
	for _, policy := range given.Policies {
		limit := settings.Limit{Period: time.Duration(policy.PeriodSeconds) * time.Second}
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			limit.Share = float64(policy.Value) / 100
		} else {
			limit.Pods = min(policy.Value, settings.MaxCount)
		}
		rules.Limits = append(rules.Limits, limit)
	}
	return rules
}
