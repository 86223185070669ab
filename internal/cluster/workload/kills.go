package workload

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An eviction is of a pod, for memory pressure on its node.
type eviction struct {
	at time.Time
	// containers are those that the kubelet found above their request.
	containers []string
}

// Only the kubelet's message tells memory from disk, and names the containers.
var aboveRequest = regexp.MustCompile(`Container (\S+) was using`)

func evictionOf(pod *corev1.Pod) (e eviction, ok bool) {
	if pod.Status.Reason != "Evicted" || !strings.Contains(pod.Status.Message, "low on resource: memory") {
		return e, false
	}
	e.at = pod.CreationTimestamp.Time
	for _, condition := range pod.Status.Conditions {
		if condition.LastTransitionTime.After(e.at) {
			e.at = condition.LastTransitionTime.Time
		}
	}
	for _, match := range aboveRequest.FindAllStringSubmatch(pod.Status.Message, -1) {
		e.containers = append(e.containers, match[1])
	}
	return e, true
}

// killedAt returns when a container last ran out of memory, or the zero time.
func killedAt(status corev1.ContainerStatus) time.Time {
	for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
		if ended != nil && ended.Reason == "OOMKilled" {
			return ended.FinishedAt.Time
		}
	}
	return time.Time{}
}

// KilledAt returns when a container, or for "" any, last ran out of memory or had its pod evicted for it.
func (w *Workload) KilledAt(container string) (last time.Time) {
	for i := range w.Pods {
		for _, status := range slices.Concat(w.Pods[i].Status.ContainerStatuses, w.Pods[i].Status.InitContainerStatuses) {
			if at := killedAt(status); at.After(last) && (container == "" || status.Name == container) {
				last = at
			}
		}
	}
	for _, e := range w.evictions {
		if e.at.After(last) && (container == "" || len(e.containers) == 0 || slices.Contains(e.containers, container)) {
			last = e.at
		}
	}
	return last
}
