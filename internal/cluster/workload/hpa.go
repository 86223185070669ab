package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An HPA is the HorizontalPodAutoscaler of a workload.
type HPA struct {
	*autoscalingv2.HorizontalPodAutoscaler
	// Controller names what owns it, such as a KEDA ScaledObject. Such an HPA is not written.
	Controller string
	// Target has no Kind where it is no workload.
	Target Ref
}

// NewHPA wraps one.
func NewHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) *HPA {
	h := &HPA{HorizontalPodAutoscaler: hpa, Target: Ref{Namespace: hpa.Namespace}}
	if ref := hpa.Spec.ScaleTargetRef; KindOf(ref.APIVersion, ref.Kind) != nil {
		h.Target = Ref{KindOf(ref.APIVersion, ref.Kind), hpa.Namespace, ref.Name}
	}
	if owner := metav1.GetControllerOfNoCopy(hpa); owner != nil {
		h.Controller = owner.Kind + " " + owner.Name
	}
	return h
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
