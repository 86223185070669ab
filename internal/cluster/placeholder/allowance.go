package placeholder

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// Allowance returns the most placeholders that would be of use to a workload, and are its share.
func (s *Set) Allowance(ctx context.Context, w *workload.Workload) (*tick.Allowance, error) {
	model, err := wholePod(ctx, s.Uncached, w)
	if err != nil {
		return nil, err
	}
	var quotas corev1.ResourceQuotaList
	var limits corev1.ResourceQuota
	var sets appsv1.ReplicaSetList
	if err := cmp.Or(s.Uncached.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Template}, &limits), s.Uncached.List(ctx, &quotas, client.InNamespace(w.Namespace)),
		s.Uncached.List(ctx, &sets, client.InNamespace(s.Namespace), client.MatchingLabels{store.ManagedByKey: store.ManagedBy})); err != nil {
		return nil, err
	}
	a := &tick.Allowance{Most: share(limits.Spec.Hard, &model.Spec, sets.Items, s.Name, w.Namespace), Why: "that is its share; have the chart's placeholders.limits raised"}
	for _, quota := range quotas.Items {
		if !w.CountsAgainst(&quota) {
			continue
		}
		for name, hard := range quota.Spec.Hard {
			used := quota.Status.Used[name]
			if fit := fitting(hard.AsApproximateFloat64()-used.AsApproximateFloat64(), takes(&model.Spec, name)); fit < a.Most {
				a.Most, a.Why = fit, fmt.Sprintf("quota %s has %s for no more pods; raise it", quota.Name, name)
			}
		}
	}
	return a, nil
}

// takes returns what a pod counts for under one of a quota's names.
func takes(spec *corev1.PodSpec, name corev1.ResourceName) float64 {
	if name == corev1.ResourcePods || name == "count/pods" {
		return 1
	}
	pod := &corev1.Pod{Spec: *spec}
	resource, isLimit := strings.CutPrefix(strings.TrimPrefix(string(name), "requests."), "limits.")
	amount, requested := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceName(resource)]
	// A template may give only a limit, which then is the request too.
	if isLimit || !requested {
		amount = resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceName(resource)]
	}
	return amount.AsApproximateFloat64()
}

func fitting(room, each float64) int32 {
	const unlimited = math.MaxInt32 / 2
	if each == 0 {
		return unlimited
	}
	return int32(min(max(0, room)/each+1e-9, unlimited))
}

// share is what the others leave of the limits, or an even part if that is more. Each namespace that takes of a resource has one part, which its workloads divide.
func share(limits corev1.ResourceList, spec *corev1.PodSpec, sets []appsv1.ReplicaSet, own, namespace string) int32 {
	most := fitting(0, 0)
	for name, limit := range limits {
		left, workloads := limit.AsApproximateFloat64(), map[string]float64{namespace: 1}
		for _, set := range sets {
			other, _, ok := strings.Cut(set.Annotations[workloadKey], "/")
			if taken := float64(ptr.Deref(set.Spec.Replicas, 0)) * takes(&set.Spec.Template.Spec, name); ok && set.Name != own && taken > 0 {
				left -= taken
				workloads[other]++
			}
		}
		even := limit.AsApproximateFloat64() / float64(len(workloads)) / workloads[namespace]
		most = min(most, fitting(max(left, even), takes(spec, name)))
	}
	return most
}
