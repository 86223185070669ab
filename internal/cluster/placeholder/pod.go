package placeholder

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// standIn gives a placeholder the size and the placement of a real pod, and nothing else of it.
func standIn(spec *corev1.PodSpec, model *corev1.Pod, own *metav1.LabelSelector) {
	size := corev1.ResourceRequirements{Requests: resourcehelper.PodRequests(model, resourcehelper.PodResourcesOptions{}), Limits: corev1.ResourceList{}}
	// A template may give only a limit, which then is the request too.
	for name, limit := range resourcehelper.PodLimits(model, resourcehelper.PodResourcesOptions{}) {
		if _, requested := size.Requests[name]; !requested {
			size.Requests[name] = limit
		}
	}
	for name, request := range size.Requests {
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage {
			size.Limits[name] = request
		}
	}
	// The quota that caps them refuses a pod that lacks either.
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if _, requested := size.Requests[name]; !requested {
			size.Requests[name] = resource.Quantity{}
		}
	}
	spec.Containers[0].Resources, spec.NodeSelector, spec.Tolerations = size, model.Spec.NodeSelector, model.Spec.Tolerations
	spec.SchedulerName = model.Spec.SchedulerName

	for _, spread := range model.Spec.TopologySpreadConstraints {
		spread.LabelSelector, spread.MatchLabelKeys = own, nil
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, spread)
	}
	if affinity := model.Spec.Affinity; affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
		if near := affinity.PodAffinity; near != nil {
			spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: seenFrom(model, near.RequiredDuringSchedulingIgnoredDuringExecution)}
		}
		if apart := affinity.PodAntiAffinity; apart != nil {
			spec.Affinity.PodAntiAffinity = onePerNode(seenFrom(model, apart.RequiredDuringSchedulingIgnoredDuringExecution), own)
		}
	}
}

// seenFrom makes terms mean the same in another namespace.
func seenFrom(model *corev1.Pod, terms []corev1.PodAffinityTerm) []corev1.PodAffinityTerm {
	for i := range terms {
		terms[i].MatchLabelKeys, terms[i].MismatchLabelKeys = nil, nil
		if len(terms[i].Namespaces) == 0 && terms[i].NamespaceSelector == nil {
			terms[i].Namespaces = []string{model.Namespace}
		}
	}
	return terms
}

// onePerNode drops terms wider than a node. The scheduler preempts on one node only, so those could keep a real pod out.
func onePerNode(terms []corev1.PodAffinityTerm, own *metav1.LabelSelector) *corev1.PodAntiAffinity {
	var kept []corev1.PodAffinityTerm
	for _, term := range terms {
		if term.TopologyKey == corev1.LabelHostname {
			kept = append(kept, term, corev1.PodAffinityTerm{LabelSelector: own, TopologyKey: term.TopologyKey})
		}
	}
	return &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: kept}
}
