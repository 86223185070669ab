package workload

import (
	"strconv"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

// OwnersSpec returns the spec without Tidetable's floor.
func (h *HPA) OwnersSpec() *autoscalingv2.HorizontalPodAutoscalerSpec {
	spec := h.Spec
	spec.MinReplicas = new(h.OriginalMin())
	return &spec
}

// OriginalTargetKey is the annotation in which advice keeps the CPU target that it raised, such as 70%.
const OriginalTargetKey = settings.Prefix + "original-cpu-target"

// ReplacedSpec returns the spec as it was before Tidetable.
func (h *HPA) ReplacedSpec() *autoscalingv2.HorizontalPodAutoscalerSpec {
	spec := h.OwnersSpec()
	if percent, err := strconv.ParseInt(strings.TrimSuffix(h.Annotations[OriginalTargetKey], "%"), 10, 32); err == nil && percent > 0 {
		spec.Metrics = h.MetricsAt(int32(percent))
	}
	return spec
}

// Autoscaler returns an HPA's bounds and behavior as the simulation takes them, with no targets.
func Autoscaler(hpa *autoscalingv2.HorizontalPodAutoscalerSpec) simulate.Autoscaler {
	spec := simulate.NewAutoscaler(max(1, ptr.Deref(hpa.MinReplicas, 1)), hpa.MaxReplicas, nil)
	if spec.NoBehavior = hpa.Behavior == nil; !spec.NoBehavior {
		spec.Up, spec.Down = rulesOf(hpa.Behavior.ScaleUp, spec.Up), rulesOf(hpa.Behavior.ScaleDown, spec.Down)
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
