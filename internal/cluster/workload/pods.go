// Package workload reads what Tidetable needs to know from Deployments, pods and HPAs.
package workload

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/core/load"
)

// A ReplicaSet's name holds at least this much of its Deployment's.
const keptOfName = 242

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

// Refusal returns why the API server will not create a Deployment's pods, with the fix, or "".
func Refusal(deployment *appsv1.Deployment) string {
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return "pods are refused, so fewer run than were asked for (" + c.Message + "); raise the quota, or mend the pod template"
		}
	}
	return ""
}

// States returns what the pods' statuses say, in their order.
func (w Workload) States() load.Pods {
	states := make(load.Pods, len(w.Pods))
	for i := range w.Pods {
		states[i] = stateOf(&w.Pods[i])
	}
	return states
}

func stateOf(pod *corev1.Pod) load.Pod {
	created := pod.CreationTimestamp.Time
	state := load.Pod{
		Name: pod.Name, Template: pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey],
		Created: created, Started: created, Pending: pod.Status.Phase != corev1.PodRunning,
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			state.Ready, state.Since = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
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
