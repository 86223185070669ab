package workload

import (
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Replaceable is true where there is no HPA, or where settings can say all that it scales on.
func (h *HPA) Replaceable() bool {
	return h == nil || h.Controller == "" && len(strings.Split(h.Settings()["targets"], ",")) == len(h.Spec.Metrics) && h.Settings()["targets"] != ""
}

// Replacement says why an automatic target saves nothing under the HPA, and gives the commands that replace that.
func (h *HPA) Replacement(ref Ref) string {
	text := fmt.Sprintf("cpu=auto cannot save under HPA %s, which keeps its own count above any floor", h.Name)
	switch {
	case h.KEDA:
		return fmt.Sprintf("%s; to save, turn the triggers of %s into named queries, and delete it", text, h.Controller)
	case metav1.GetControllerOfNoCopy(h) != nil:
		owner := metav1.GetControllerOfNoCopy(h)
		return fmt.Sprintf("%s; to save, turn off autoscaling in %s %s, which owns it", text, owner.Kind, owner.Name)
	}
	layer, targets := h.Settings(), "cpu=auto"
	for target := range strings.SplitSeq(layer["targets"], ",") {
		if strings.HasPrefix(target, settings.Memory) {
			targets += "," + target
		}
	}
	annotations := []string{"targets=" + targets, fmt.Sprint("min-replicas=", max(1, h.OriginalMin())), fmt.Sprint("max-replicas=", h.Spec.MaxReplicas)}
	if container := layer["container"]; container != "" {
		annotations = append(annotations, "container="+container)
	}
	if slices.ContainsFunc(h.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Resource == nil && m.ContainerResource == nil }) {
		text += "; its metrics other than CPU and memory would need named queries in targets"
	}
	return fmt.Sprintf("%s; to replace it, run kubectl annotate --overwrite -n %s %s/%s %s%s, and then kubectl delete -n %[2]s hpa/%[7]s",
		text, ref.Namespace, ref.Kind.Words[0], ref.Name, settings.Prefix, strings.Join(annotations, " "+settings.Prefix), h.Name)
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
