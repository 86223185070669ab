// Package workload reads what Tidetable needs to know from Deployments, pods and HPAs.
package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/demand"
)

const (
	maxTimeToStart = 15 * time.Minute
	// toService is the time that a Ready pod is given to reach its Service's endpoints.
	toService = 5 * time.Second
	// A ReplicaSet's name holds at least this much of its Deployment's.
	keptOfName = 242
)

// A Workload is a Deployment with its live pods.
type Workload struct {
	Deployment *appsv1.Deployment
	Pods       []corev1.Pod
}

// New picks a Deployment's live pods out of some that may be its own.
func New(deployment *appsv1.Deployment, pods []corev1.Pod) Workload {
	w := Workload{Deployment: deployment}
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return w
	}
	for i := range pods {
		pod := &pods[i]
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !ended && OwnerKey(pod) == Key(deployment.Name) && selector.Matches(labels.Set(pod.Labels)) {
			w.Pods = append(w.Pods, *pod)
		}
	}
	return w
}

// Key is the OwnerKey of a Deployment's pods.
func Key(deployment string) string {
	return deployment[:min(len(deployment), keptOfName)]
}

// OwnerKey finds a pod's Deployment from the name of its ReplicaSet, so that ReplicaSets need not be read.
// It is empty for a pod of anything else.
func OwnerKey(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return ""
	}
	name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if !ok {
		return ""
	}
	return Key(name)
}

// Replicas returns a Deployment's spec.replicas.
func Replicas(deployment *appsv1.Deployment) int32 {
	if deployment.Spec.Replicas == nil {
		return 1
	}
	return *deployment.Spec.Replicas
}

// RollingOut reports whether pods of an earlier template remain.
func (w Workload) RollingOut() bool {
	return w.Deployment.Status.UpdatedReplicas < w.Deployment.Status.Replicas
}

// Failing reports whether a running pod has crashed, lost its readiness, or is long overdue. Pending pods do not count.
func (w Workload) Failing(now time.Time, lookahead time.Duration) bool {
	for i := range w.Pods {
		pod := &w.Pods[i]
		if ready, _ := readiness(pod); ready || pod.Status.Phase != corev1.PodRunning {
			continue
		}
		if restarted(pod) || lostReadiness(pod) || now.Sub(started(pod)) > max(maxTimeToStart, 2*lookahead) {
			return true
		}
	}
	return false
}

// Serving returns the pods that take traffic, or did until they lost their readiness, as overloaded ones do.
func (w Workload) Serving() []demand.Pod {
	var serving []demand.Pod
	for i := range w.Pods {
		pod := &w.Pods[i]
		if ready, since := readiness(pod); ready {
			serving = append(serving, demand.Pod{Name: pod.Name, Started: started(pod), Ready: since})
		} else if lostReadiness(pod) && !restarted(pod) {
			serving = append(serving, demand.Pod{Name: pod.Name, Started: started(pod), Ready: started(pod)})
		}
	}
	return serving
}

// TimeToStart returns the 90th percentile of creation to Ready, or zero if no pod shows one.
func (w Workload) TimeToStart() time.Duration {
	var times []time.Duration
	for i := range w.Pods {
		pod := &w.Pods[i]
		// After a restart or a lapse, the condition no longer dates from the start.
		if ready, since := readiness(pod); ready && !restarted(pod) && since.Sub(started(pod)) <= 2*maxTimeToStart {
			times = append(times, max(0, since.Sub(pod.CreationTimestamp.Time)))
		}
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return min(times[(len(times)*9-1)/10]+toService, maxTimeToStart)
}

// newestSpec includes what admission injected, unless no pod is running.
func (w Workload) newestSpec() *corev1.PodSpec {
	if len(w.Pods) == 0 {
		return &w.Deployment.Spec.Template.Spec
	}
	newest := &w.Pods[0]
	for i := range w.Pods {
		pod := &w.Pods[i]
		if cmp.Or(pod.CreationTimestamp.Compare(newest.CreationTimestamp.Time), cmp.Compare(pod.Name, newest.Name)) > 0 {
			newest = pod
		}
	}
	return &newest.Spec
}

func readiness(pod *corev1.Pod) (ready bool, since time.Time) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
		}
	}
	return false, time.Time{}
}

// lostReadiness relies on the condition of a pod that was never Ready dating from before its containers ran.
func lostReadiness(pod *corev1.Pod) bool {
	ready, since := readiness(pod)
	return !ready && pod.Status.Phase == corev1.PodRunning && since.Sub(started(pod)) > 10*time.Second
}

func restarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.RestartCount > 0 || status.State.Terminated != nil
	})
}

// started is when the pod's youngest container began to run.
func started(pod *corev1.Pod) time.Time {
	latest := pod.CreationTimestamp.Time
	for _, status := range pod.Status.ContainerStatuses {
		if running := status.State.Running; running != nil && running.StartedAt.After(latest) {
			latest = running.StartedAt.Time
		}
	}
	return latest
}
