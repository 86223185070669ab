package workload

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// Slim drops all that Tidetable does not read of a workload, since a whole cluster's are held in memory.
func Slim(object client.Object) {
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !strings.HasPrefix(key, settings.Prefix) && !strings.HasPrefix(key, markPrefix)
	})
	object.SetAnnotations(annotations)
	managers := slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return !ownsCount(entry) })
	for i := range managers {
		managers[i].FieldsV1 = metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`)
	}
	object.SetManagedFields(managers)
	object.SetLabels(nil)
	RefOf(object).Kind.slim(object)
}

func slimTemplate(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	slim := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: slimSpec(template.Spec)}
	for i := range slim.Spec.Containers {
		slim.Spec.Containers[i].Args = jvmWords(&template.Spec.Containers[i])
	}
	for _, volume := range template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			slim.Spec.Volumes = append(slim.Spec.Volumes, volume)
		}
	}
	return slim
}

// SlimPod drops all that Tidetable does not read.
func SlimPod(pod *corev1.Pod) {
	slim := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, ResourceVersion: pod.ResourceVersion}}
	// Any pod may be of a scalable kind, and those come last.
	if Owner(pod).Kind != nil || Kinds[len(Kinds)-1].Scalable != "" {
		slim.Labels, slim.OwnerReferences = pod.Labels, pod.OwnerReferences
		slim.CreationTimestamp, slim.DeletionTimestamp = pod.CreationTimestamp, pod.DeletionTimestamp
		slim.Spec, slim.Status.Phase = slimSpec(pod.Spec), pod.Status.Phase
		slim.Spec.NodeName = pod.Spec.NodeName
		_, evicted := evictionOf(pod)
		if evicted {
			slim.Status.Reason, slim.Status.Message = pod.Status.Reason, pod.Status.Message
		}
		for _, condition := range pod.Status.Conditions {
			condition.Message = ""
			if condition.Type == corev1.PodReady || condition.Type == corev1.PodResizePending || condition.Type == corev1.PodScheduled || evicted {
				slim.Status.Conditions = append(slim.Status.Conditions, condition)
			}
		}
		slim.Status.ContainerStatuses = slimStatuses(&pod.Spec, pod.Status.ContainerStatuses)
		slim.Status.InitContainerStatuses = slimStatuses(&pod.Spec, pod.Status.InitContainerStatuses)
	}
	*pod = slim
}

// slimStatuses keeps the requests in force only while they are not the spec's.
func slimStatuses(spec *corev1.PodSpec, statuses []corev1.ContainerStatus) (slim []corev1.ContainerStatus) {
	for _, status := range statuses {
		c, _ := ContainerOf(spec, status.Name)
		if c == nil {
			continue
		}
		kept := corev1.ContainerStatus{Name: status.Name, RestartCount: status.RestartCount, State: status.State}
		if status.Resources != nil && !maps.Equal(requestsOf(status.Resources.Requests), requestsOf(c.Resources.Requests)) {
			kept.Resources = status.Resources
		}
		if !killedAt(status).IsZero() {
			kept.LastTerminationState = status.LastTerminationState
		}
		slim = append(slim, kept)
	}
	return slim
}

func slimSpec(spec corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: slimContainers(spec.Containers), InitContainers: slimContainers(spec.InitContainers),
		Resources: spec.Resources, Overhead: spec.Overhead, HostNetwork: spec.HostNetwork, PriorityClassName: spec.PriorityClassName,
	}
}

func slimContainers(containers []corev1.Container) []corev1.Container {
	var slim []corev1.Container
	for _, c := range containers {
		slim = append(slim, corev1.Container{Name: c.Name, Resources: c.Resources, RestartPolicy: c.RestartPolicy, ResizePolicy: c.ResizePolicy})
	}
	return slim
}
