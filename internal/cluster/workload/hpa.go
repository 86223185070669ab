package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// An HPA is the HorizontalPodAutoscaler of a workload.
type HPA struct {
	*autoscalingv2.HorizontalPodAutoscaler
	// Controller names an owner that would undo a write, so that none is made. KEDA is set where that is a ScaledObject.
	Controller string
	KEDA       bool
	// Target has no Kind where it is no workload.
	Target Ref
}

// NewHPA wraps one.
func NewHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) *HPA {
	h := &HPA{HorizontalPodAutoscaler: hpa, Target: Ref{Namespace: hpa.Namespace}}
	if ref := hpa.Spec.ScaleTargetRef; KindOf(ref.APIVersion, ref.Kind) != nil {
		h.Target = Ref{KindOf(ref.APIVersion, ref.Kind), hpa.Namespace, ref.Name}
	}
	// Flagger writes its HPA only at a promotion, which the webhook takes as it does any deploy.
	if owner := metav1.GetControllerOfNoCopy(hpa); owner != nil && !ownedByFlagger(hpa) {
		h.Controller, h.KEDA = owner.Kind+" "+owner.Name, owner.Kind == scaledObject.Kind
	}
	return h
}

// Bounds returns what a decision needs of it, or nil for no HPA.
func (h *HPA) Bounds() *decide.HPA {
	if h == nil {
		return nil
	}
	return &decide.HPA{Min: h.OriginalMin(), Floor: h.Floor(), Max: h.Spec.MaxReplicas, Exported: h.Controller != "", WentToZero: h.WentToZero()}
}

// FloorAdvice says how the floor can reach an HPA that has a Controller.
func (h *HPA) FloorAdvice() string {
	text := fmt.Sprintf("HPA %s belongs to %s, so it is not written", h.Name, h.Controller)
	if h.KEDA {
		return text + "; give that a trigger on the metric tidetable_floor_replicas"
	}
	return text + ", and the floor is only the metric tidetable_floor_replicas; have that owner add the metric to its HPA, or turn its autoscaling off"
}

// WentToZero reports whether a count of 0 is the HPA's own. It says that scaling is disabled where a person set that.
func (h *HPA) WentToZero() bool {
	return h.Floor() == 0 && !slices.ContainsFunc(h.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
		return c.Type == autoscalingv2.ScalingActive && c.Reason == "ScalingDisabled"
	})
}

// HPAs are in order of their names.
type HPAs []*HPA

// ListHPAs reads those of a namespace, or of all for "".
func ListHPAs(ctx context.Context, c client.Reader, namespace string, options ...client.ListOption) (hpas HPAs, err error) {
	var list autoscalingv2.HorizontalPodAutoscalerList
	if err := c.List(ctx, &list, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, fmt.Errorf("list HPAs: %w", err)
	}
	for i := range list.Items {
		hpas = append(hpas, NewHPA(&list.Items[i]))
	}
	slices.SortFunc(hpas, func(a, b *HPA) int { return cmp.Compare(a.Name, b.Name) })
	return hpas, nil
}

// Of returns those that scale a target.
func (hpas HPAs) Of(target Ref) HPAs {
	return slices.DeleteFunc(slices.Clone(hpas), func(h *HPA) bool { return h.Target != target })
}

// First returns the one whose minimum Tidetable moves, or nil.
func (hpas HPAs) First() *HPA {
	if len(hpas) == 0 {
		return nil
	}
	return hpas[0]
}
