package workload

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Deployment is the kind whose names and stored objects carry no word for it.
var Deployment = &Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Words: []string{"deployment", "deployments", "deploy"},
	object: &appsv1.Deployment{}, list: &appsv1.DeploymentList{},
	owner: throughReplicaSet(appsv1.DefaultDeploymentUniqueLabelKey), PodSuffix: hashedSuffix,
	read: func(object client.Object, w *Workload) {
		d := object.(*appsv1.Deployment)
		w.Replicas, w.Ready, w.Selector, w.Template = ptr.Deref(d.Spec.Replicas, 1), d.Status.ReadyReplicas, d.Spec.Selector, &d.Spec.Template.Spec
		w.RollingOut, w.Refusal = d.Status.UpdatedReplicas < d.Status.Replicas, refusal(d.Status.Conditions)
		w.Unobserved = d.Status.ObservedGeneration < d.Generation
		w.PodLabels, w.Recreates = d.Spec.Template.Labels, d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	},
	slim: func(object client.Object) {
		d := object.(*appsv1.Deployment)
		d.Spec.Template = slimTemplate(d.Spec.Template)
		if refusal(d.Status.Conditions) == "" {
			d.Status.Conditions = nil
		}
	},
}

func refusal(conditions []appsv1.DeploymentCondition) string {
	for _, c := range conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return "pods are refused, so fewer run than were asked for (" + c.Message + "); raise the quota, or mend the pod template"
		}
	}
	return ""
}

// throughReplicaSet finds a pod's workload from the name of its ReplicaSet, so that ReplicaSets need not be read.
func throughReplicaSet(hashLabel string) func(*corev1.Pod) (string, string) {
	return func(pod *corev1.Pod) (string, string) {
		owner, hash := metav1.GetControllerOfNoCopy(pod), pod.Labels[hashLabel]
		if owner == nil || owner.Kind != "ReplicaSet" || !strings.HasSuffix(owner.Name, "-"+hash) {
			return "", ""
		}
		return strings.TrimSuffix(owner.Name, "-"+hash), hash
	}
}
