package workload

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// DisruptionBudget is only read. No budget stops a scale-down, but a count at its minAvailable blocks every drain.
var DisruptionBudget = &Kind{
	GroupVersionKind: policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"), Words: []string{"poddisruptionbudget", "poddisruptionbudgets"},
	object: &policyv1.PodDisruptionBudget{}, list: &policyv1.PodDisruptionBudgetList{},
}

// AddBudget raises Drainable for a budget of the workload's namespace, if that selects its pods.
func (w *Workload) AddBudget(budget *policyv1.PodDisruptionBudget) {
	if budget.Spec.MinAvailable == nil || budget.Spec.Selector == nil || !w.hasPodLabels(budget.Spec.Selector.MatchLabels) {
		return
	}
	if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(w.podLabels()) {
		w.Drainable = max(w.Drainable, drainable(budget.Spec.MinAvailable))
	}
}

// drainable returns the least count that has a pod to spare, or zero where none has.
func drainable(minAvailable *intstr.IntOrString) int32 {
	if minAvailable.Type == intstr.Int {
		return min(minAvailable.IntVal, settings.MaxCount) + 1
	}
	percent, err := intstr.GetScaledValueFromIntOrPercent(minAvailable, 100, true)
	if err != nil || percent >= 100 {
		return 0
	}
	// A share is rounded up, so one pod must fit in the rest.
	spare := int32(100 - percent)
	return (100 + spare - 1) / spare
}

// podLabels falls back on the selector for a Rollout that takes its template from a Deployment.
func (w *Workload) podLabels() labels.Set {
	if len(w.PodLabels) == 0 && w.Selector != nil {
		return w.Selector.MatchLabels
	}
	return w.PodLabels
}

func (w *Workload) hasPodLabels(wanted map[string]string) bool {
	return labels.ValidatedSetSelector(wanted).Matches(w.podLabels())
}

// AddBudgets gives each workload its Drainable, from one list.
func AddBudgets(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	byNamespace := map[string][]*Workload{}
	for _, w := range workloads {
		byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
	}
	err := Each(ctx, c, DisruptionBudget.list, func(budget *policyv1.PodDisruptionBudget) {
		for _, w := range byNamespace[budget.Namespace] {
			w.AddBudget(budget)
		}
	}, client.InNamespace(namespace))
	if err != nil && !Unserved(err) {
		return fmt.Errorf("list PodDisruptionBudgets: %w", err)
	}
	return nil
}
