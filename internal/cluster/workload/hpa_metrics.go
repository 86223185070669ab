package workload

import (
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// ResourceTarget returns an HPA's metric as a target, with its container if it has one. It is false for all but CPU and memory.
func ResourceTarget(metric autoscalingv2.MetricSpec) (target settings.Target, container string, ok bool) {
	var value autoscalingv2.MetricTarget
	switch {
	case metric.Resource != nil:
		target.Name, value = string(metric.Resource.Name), metric.Resource.Target
	case metric.ContainerResource != nil:
		target.Name, value, container = string(metric.ContainerResource.Name), metric.ContainerResource.Target, metric.ContainerResource.Container
	}
	switch {
	case value.AverageValue != nil:
		target.Amount = value.AverageValue.AsApproximateFloat64()
	case value.AverageUtilization != nil:
		target.Share = float64(*value.AverageUtilization) / 100
	}
	return target, container, target.Amount+target.Share > 0 && (target.Name == settings.CPU || target.Name == settings.Memory)
}

// Settings returns the HPA's resource targets as a layer. Settings have one container, so the first target picks it.
func (h *HPA) Settings() map[string]string {
	if h == nil {
		return nil
	}
	var targets []settings.Target
	var chosen string
	for _, metric := range h.Spec.Metrics {
		if target, container, ok := ResourceTarget(metric); ok && (targets == nil || container == chosen) {
			targets, chosen = append(targets, target), container
		}
	}
	return settings.TargetsLayer(targets, chosen)
}

// shareOf returns the utilisation of a resource that the HPA aims at, or zero.
func (h *HPA) shareOf(resource string) float64 {
	for _, metric := range h.Spec.Metrics {
		if target, _, ok := ResourceTarget(metric); ok && target.Name == resource && target.Share > 0 {
			return target.Share
		}
	}
	return 0
}

// ByUtilization lists the resources whose request the HPA divides by.
func (h *HPA) ByUtilization() []string {
	return slices.DeleteFunc(slices.Clone(settings.Resources), func(resource string) bool { return h.shareOf(resource) == 0 })
}

// CPUShare returns its target as a share of the request, or zero.
func (h *HPA) CPUShare() float64 { return h.shareOf(settings.CPU) }

// MetricsAt returns its metrics with another percentage for each of CPU.
func (h *HPA) MetricsAt(percent int32) []autoscalingv2.MetricSpec {
	metrics := h.DeepCopy().Spec.Metrics
	for _, metric := range metrics {
		switch target, _, _ := ResourceTarget(metric); {
		case target.Name != settings.CPU || target.Share == 0:
		case metric.Resource != nil:
			metric.Resource.Target.AverageUtilization = &percent
		default:
			metric.ContainerResource.Target.AverageUtilization = &percent
		}
	}
	return metrics
}

// Wish says what count the HPA wants and why, from its own status.
func (h *HPA) Wish() string {
	var causes []string
	for _, metric := range h.Status.CurrentMetrics {
		if r := metric.Resource; r != nil && r.Current.AverageUtilization != nil {
			causes = append(causes, fmt.Sprintf("%s is at %d%% of the request", r.Name, *r.Current.AverageUtilization))
		}
	}
	// The last of these that holds has overruled the others.
	var verdict string
	for _, kind := range []autoscalingv2.HorizontalPodAutoscalerConditionType{autoscalingv2.ScalingActive, autoscalingv2.AbleToScale, autoscalingv2.ScalingLimited} {
		for _, c := range h.Status.Conditions {
			holds := c.Status == corev1.ConditionTrue
			switch {
			case c.Type != kind:
			case !holds && kind != autoscalingv2.ScalingLimited:
				return fmt.Sprintf("HPA %s cannot scale it: %s (%s)", h.Name, c.Message, c.Reason)
			case holds && (kind != autoscalingv2.AbleToScale || strings.HasSuffix(c.Reason, "Stabilized")):
				verdict = fmt.Sprintf("%s (%s)", c.Message, c.Reason)
			}
		}
	}
	if verdict == "" {
		return fmt.Sprintf("HPA %s has given no reason yet", h.Name)
	}
	return fmt.Sprintf("HPA %s wants %d: %s", h.Name, h.Status.DesiredReplicas, strings.Join(append(causes, verdict), ", and "))
}
