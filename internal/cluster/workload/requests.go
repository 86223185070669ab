package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Takes returns what a pod takes of a node and of a quota.
func Takes(pod *corev1.Pod) score.Amounts {
	requests, limits := resource.PodRequests(pod, resource.PodResourcesOptions{}), resource.PodLimits(pod, resource.PodResourcesOptions{})
	return score.Amounts{
		score.Pods: 1,
		score.CPU:  amount(requests, corev1.ResourceCPU), score.Memory: amount(requests, corev1.ResourceMemory) / score.GiB,
		score.CPULimit: amount(limits, corev1.ResourceCPU), score.MemoryLimit: amount(limits, corev1.ResourceMemory) / score.GiB,
	}
}

// PodTakes returns what each of its pods takes.
func (w *Workload) PodTakes() score.Amounts { return Takes(&corev1.Pod{Spec: *w.modelSpec()}) }

// PodSize returns the requests of one whole pod.
func (w *Workload) PodSize() score.Size {
	takes := w.PodTakes()
	return score.Size{Cores: takes[score.CPU], GiB: takes[score.Memory]}
}

// TemplateSize returns the requests that a pod would have if none were applied.
func (w *Workload) TemplateSize() score.Size {
	size := w.PodSize()
	for _, r := range w.Sizing.Sizes {
		more := r.From - RequestOf(w.modelSpec(), r.Container, r.Resource)
		if r.Resource == settings.CPU {
			size.Cores += more
		} else {
			size.GiB += more / score.GiB
		}
	}
	return size
}
