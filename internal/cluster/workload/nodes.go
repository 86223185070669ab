package workload

import (
	"context"
	"fmt"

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
