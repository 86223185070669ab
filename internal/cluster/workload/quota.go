package workload

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/score"
)

var quotaResources = map[corev1.ResourceName]score.Resource{
	corev1.ResourcePods: score.Pods, "count/pods": score.Pods,
	corev1.ResourceCPU: score.CPU, corev1.ResourceRequestsCPU: score.CPU, corev1.ResourceLimitsCPU: score.CPULimit,
	corev1.ResourceMemory: score.Memory, corev1.ResourceRequestsMemory: score.Memory, corev1.ResourceLimitsMemory: score.MemoryLimit,
}

var overQuota = regexp.MustCompile(`exceeded quota: \S+ requested: ((requests\.)?(cpu|memory)=[^, ]+,)+ used`)

// OverQuota reports whether a quota refuses its pods for their requests alone, and not for their number or their limits.
func (w *Workload) OverQuota() bool { return overQuota.MatchString(w.Refusal) }

// Quotas are ResourceQuotas, with the room that other pods leave to some workloads.
type Quotas struct {
	Capacities []score.Capacity
	quotas     []*corev1.ResourceQuota
}

// Read adds those of a namespace, or of all for "".
func (all *Quotas) Read(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	err := Each(ctx, c, &corev1.ResourceQuotaList{}, func(quota *corev1.ResourceQuota) {
		free := score.Unlimited()
		for name, resource := range quotaResources {
			if _, limited := quota.Spec.Hard[name]; limited {
				left := amount(quota.Spec.Hard, name) - amount(quota.Status.Used, name)
				if resource == score.Memory || resource == score.MemoryLimit {
					left /= score.GiB
				}
				free[resource] = min(free[resource], left)
			}
		}
		all.quotas, all.Capacities = append(all.quotas, quota), append(all.Capacities, score.Capacity{Name: quota.Name, Free: free})
		for _, w := range workloads {
			if last := len(all.quotas) - 1; w.CountsAgainst(quota) {
				all.Capacities[last].Free = all.withoutPodsOf(last, w)
			}
		}
	}, client.InNamespace(namespace))
	if err != nil {
		return fmt.Errorf("list quotas: %w", err)
	}
	return nil
}

// For returns the indexes of those that a workload's pods count against.
func (all *Quotas) For(w *Workload) (indexes []int) {
	for i, quota := range all.quotas {
		if w.CountsAgainst(quota) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// leftTo returns what all the quotas leave to a workload whose pods Read was not given, or nil if none counts them.
func (all *Quotas) leftTo(w *Workload) (left *score.Amounts) {
	for _, i := range all.For(w) {
		free := all.withoutPodsOf(i, w)
		left = cmp.Or(left, &free)
		for r := range free {
			left[r] = min(left[r], free[r])
		}
	}
	return left
}

func (all *Quotas) withoutPodsOf(quota int, w *Workload) score.Amounts {
	free := all.Capacities[quota].Free
	// Nothing is used until the quota's controller has counted.
	for i := 0; i < len(w.Pods) && len(all.quotas[quota].Status.Used) > 0; i++ {
		free.Add(1, Takes(&w.Pods[i]))
	}
	return free
}

// CountsAgainst takes a workload's pods to have requests and no deadline.
func (w *Workload) CountsAgainst(quota *corev1.ResourceQuota) bool {
	if quota.Namespace != w.Namespace {
		return false
	}
	var scopes []corev1.ScopedResourceSelectorRequirement
	if quota.Spec.ScopeSelector != nil {
		scopes = slices.Clone(quota.Spec.ScopeSelector.MatchExpressions)
	}
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool {
		if scope.ScopeName != corev1.ResourceQuotaScopePriorityClass {
			return scope.ScopeName != corev1.ResourceQuotaScopeNotTerminating && scope.ScopeName != corev1.ResourceQuotaScopeNotBestEffort
		}
		class := w.Template.PriorityClassName
		return !map[corev1.ScopeSelectorOperator]bool{
			corev1.ScopeSelectorOpExists: class != "", corev1.ScopeSelectorOpDoesNotExist: class == "",
			corev1.ScopeSelectorOpIn: slices.Contains(scope.Values, class), corev1.ScopeSelectorOpNotIn: !slices.Contains(scope.Values, class),
		}[scope.Operator]
	})
}
