package workload

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// SlimDeployment drops all that Tidetable does not read, since a whole cluster's are held in memory.
func SlimDeployment(d *appsv1.Deployment) {
	maps.DeleteFunc(d.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, settings.Prefix) })
	d.Labels = nil
	d.Status.Conditions = slices.DeleteFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type != appsv1.DeploymentReplicaFailure })
	if len(d.Status.Conditions) == 0 {
		d.Status.Conditions = nil
	}
	d.ManagedFields = slices.DeleteFunc(d.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return !ownsCount(entry) })
	for i := range d.ManagedFields {
		d.ManagedFields[i].FieldsV1 = metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`)
	}
	spec := d.Spec.Template.Spec
	d.Spec.Template = corev1.PodTemplateSpec{}
	if len(d.Annotations) > 0 {
		d.Spec.Template.Spec = slimSpec(spec)
	}
}

// SlimPod drops all that Tidetable does not read.
func SlimPod(pod *corev1.Pod) {
	slim := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, ResourceVersion: pod.ResourceVersion}}
	if OwnerKey(pod) != "" {
		slim.Labels, slim.OwnerReferences = pod.Labels, pod.OwnerReferences
		slim.CreationTimestamp, slim.DeletionTimestamp = pod.CreationTimestamp, pod.DeletionTimestamp
		slim.Spec, slim.Status.Phase = slimSpec(pod.Spec), pod.Status.Phase
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady {
				condition.Message = ""
				slim.Status.Conditions = []corev1.PodCondition{condition}
			}
		}
		for _, status := range pod.Status.ContainerStatuses {
			slim.Status.ContainerStatuses = append(slim.Status.ContainerStatuses,
				corev1.ContainerStatus{RestartCount: status.RestartCount, State: status.State})
		}
	}
	*pod = slim
}

func slimSpec(spec corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: slimContainers(spec.Containers), InitContainers: slimContainers(spec.InitContainers),
		Resources: spec.Resources, HostNetwork: spec.HostNetwork,
	}
}

func slimContainers(containers []corev1.Container) []corev1.Container {
	var slim []corev1.Container
	for _, c := range containers {
		slim = append(slim, corev1.Container{Name: c.Name, Resources: c.Resources, RestartPolicy: c.RestartPolicy})
	}
	return slim
}
