package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/tidetable/tidetable/internal/core/score"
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

// PodTakes goes by a live pod where there is one, since the template lacks what admission adds.
func (w *Workload) PodTakes() score.Amounts {
	if len(w.Pods) > 0 {
		return Takes(&w.Pods[w.States().Model()])
	}
	return Takes(&corev1.Pod{Spec: *w.Template})
}

// PodSize returns the requests of one whole pod.
func (w *Workload) PodSize() score.Size {
	takes := w.PodTakes()
	return score.Size{Cores: takes[score.CPU], GiB: takes[score.Memory]}
}
