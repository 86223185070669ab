package workload

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/core/load"
)

// A ReplicaSet's name holds at least this much of its owner's.
const keptOfName = 242

// PodsKey is the Owner of a workload's pods.
func (r Ref) PodsKey() Ref { return Ref{r.Kind, r.Namespace, r.Name[:min(len(r.Name), keptOfName)]} }

// Owner returns the PodsKey of a pod's workload, which has no Kind for a pod of anything else. A scalable kind owns none, and selects them.
func Owner(pod *corev1.Pod) Ref {
	for _, kind := range Kinds {
		if name, _ := kind.owner(pod); name != "" {
			return Ref{kind, pod.Namespace, name}.PodsKey()
		}
	}
	return Ref{Namespace: pod.Namespace}
}

// Adopt takes its live pods out of some that may be its own.
func (w *Workload) Adopt(pods []corev1.Pod) {
	scalable := w.Kind.Scalable != ""
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(w.Selector, &metav1.LabelSelector{}))
	if err != nil || scalable && w.Selector == nil {
		return
	}
	for i := range pods {
		pod := &pods[i]
		if !scalable && Owner(pod) != w.PodsKey() || !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		switch e, evicted := evictionOf(pod); {
		case evicted:
			w.evictions = append(w.evictions, e)
		case pod.DeletionTimestamp != nil:
			w.Terminating++
		case pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed:
			state := w.stateOf(pod)
			w.Pods, w.states = append(w.Pods, *pod), append(w.states, state)
			if scalable && state.Ready {
				w.Ready++
			}
		}
	}
}

// DropPods frees their memory.
func (w *Workload) DropPods() { w.Pods, w.states = nil, nil }

// States returns what the pods' statuses say, in their order. It is shared, and must not be changed.
func (w *Workload) States() load.Pods { return w.states }

func (w *Workload) stateOf(pod *corev1.Pod) load.Pod {
	created := pod.CreationTimestamp.Time
	state := load.Pod{Name: pod.Name, Created: created, Started: created, Pending: pod.Status.Phase != corev1.PodRunning}
	_, state.Template = w.Kind.owner(pod)
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			state.Ready, state.Since = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
		}
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue {
			state.Scheduled = condition.LastTransitionTime.Time
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		state.Restarted = state.Restarted || status.RestartCount > 0 || status.State.Terminated != nil
		if running := status.State.Running; running == nil {
			state.Down = true
		} else if running.StartedAt.After(state.Started) {
			state.Started = running.StartedAt.Time
		}
	}
	return state
}
