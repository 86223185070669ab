package workload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// The owner's minimum is saved on the HPA, beside the one that Tidetable set.
const (
	originalMinKey = settings.Prefix + "original-min-replicas"
	appliedMinKey  = settings.Prefix + "applied-min-replicas"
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

// Floor returns minReplicas as it is now.
func (h *HPA) Floor() int32 {
	if h.Spec.MinReplicas == nil {
		return 1
	}
	return *h.Spec.MinReplicas
}

// OriginalMin returns the minimum that the HPA's owner last set.
func (h *HPA) OriginalMin() int32 {
	original, err := strconv.ParseInt(h.Annotations[originalMinKey], 10, 32)
	if err != nil || original < 0 || h.Reclaimed() {
		return h.Floor()
	}
	return min(int32(original), h.Spec.MaxReplicas)
}

// Reclaimed reports whether the owner has set minReplicas since Tidetable did, even to the same value.
func (h *HPA) Reclaimed() bool {
	// A restored backup has a new manager too, but that one also wrote the saved minimum.
	return h.Annotations[appliedMinKey] != strconv.Itoa(int(h.Floor())) || slices.ContainsFunc(h.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return ownsCount(entry) && !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(appliedMinKey))
	})
}

// Marked reports whether the HPA carries a saved minimum.
func (h *HPA) Marked() bool {
	_, ok := h.Annotations[originalMinKey]
	return ok
}

// SetFloor writes minReplicas, and saves the original in the same patch, so that no crash can lose it.
// Setting the original leaves no trace.
func (h *HPA) SetFloor(ctx context.Context, c client.Writer, floor int32) error {
	changed := h.DeepCopy()
	changed.Spec.MinReplicas = &floor
	if original := h.OriginalMin(); floor == original {
		delete(changed.Annotations, originalMinKey)
		delete(changed.Annotations, appliedMinKey)
	} else {
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, originalMinKey, strconv.Itoa(int(original)))
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, appliedMinKey, strconv.Itoa(int(floor)))
	}
	return c.Patch(ctx, changed, client.MergeFromWithOptions(h.HorizontalPodAutoscaler, client.MergeFromWithOptimisticLock{}))
}

// GiveBack restores the owner's minimum, if one is saved.
func (h *HPA) GiveBack(ctx context.Context, c client.Writer) error {
	if !h.Marked() {
		return nil
	}
	return client.IgnoreNotFound(h.SetFloor(ctx, c, h.OriginalMin()))
}

// GivenBack says what GiveBack leaves.
func (h *HPA) GivenBack() string {
	return fmt.Sprintf("HPA %s has its own minimum of %d", h.Name, h.OriginalMin())
}
