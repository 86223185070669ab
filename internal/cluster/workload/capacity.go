package workload

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/score"
)

// Nodes are those that take new pods, with the room that other pods leave to some workloads.
type Nodes struct {
	Capacities  []score.Capacity
	Allocatable score.Amounts
	nodes       []*corev1.Node
}

// ReadNodes takes the pods of every namespace. Those of the workloads, which must have theirs, count as free room.
func ReadNodes(ctx context.Context, c client.Reader, workloads []*Workload) (Nodes, error) {
	var all Nodes
	index, ours := map[string]int{}, map[client.ObjectKey]bool{}
	err := Each(ctx, c, &corev1.NodeList{}, func(node *corev1.Node) {
		if node.Spec.Unschedulable {
			return
		}
		has, free := node.Status.Allocatable, score.Unlimited()
		free[score.Pods], free[score.CPU], free[score.Memory] = amount(has, corev1.ResourcePods), amount(has, corev1.ResourceCPU), amount(has, corev1.ResourceMemory)/score.GiB
		all.Allocatable.Add(1, score.Amounts{free[score.Pods], free[score.CPU], free[score.Memory]})
		node.Status, node.ManagedFields, index[node.Name] = corev1.NodeStatus{}, nil, len(all.nodes)
		all.nodes, all.Capacities = append(all.nodes, node), append(all.Capacities, score.Capacity{Name: node.Name, Free: free})
	})
	if err != nil {
		return Nodes{}, fmt.Errorf("list nodes: %w", err)
	}
	for _, w := range workloads {
		for i := range w.Pods {
			ours[client.ObjectKeyFromObject(&w.Pods[i])] = true
		}
	}
	err = Each(ctx, c, &corev1.PodList{}, func(pod *corev1.Pod) {
		// A pod of less than the ordinary priority gives way.
		yields := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || schedulinghelpers.PodPriority(pod) < 0
		if i, placed := index[pod.Spec.NodeName]; placed && !yields && !ours[client.ObjectKeyFromObject(pod)] {
			all.Capacities[i].Free.Add(-1, Takes(pod))
		}
	})
	if err != nil {
		return Nodes{}, fmt.Errorf("list the pods of every namespace: %w", err)
	}
	return all, nil
}

// For returns the indexes of the nodes that a workload's selector, node affinity and tolerations allow.
func (all Nodes) For(w *Workload) (allowed []int) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *w.Template})
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	for i, node := range all.nodes {
		matches, _ := affinity.Match(node)
		if _, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, w.Template.Tolerations, repels, true); matches && !repelled {
			allowed = append(allowed, i)
		}
	}
	return allowed
}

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
