package workload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// The owner's minimum is saved on the HPA, beside the one that Tidetable set.
const (
	originalMinKey = settings.Prefix + "original-min-replicas"
	appliedMinKey  = settings.Prefix + "applied-min-replicas"
)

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
func (h *HPA) SetFloor(ctx context.Context, c client.Client, floor int32) error {
	changed := h.withFloor(floor, h.OriginalMin())
	if err := c.Patch(ctx, changed, client.MergeFromWithOptions(h.HorizontalPodAutoscaler, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	return NewHPA(changed).Disown(ctx, c)
}

// withFloor returns a copy. At the original minimum it has no trace of Tidetable.
func (h *HPA) withFloor(floor, original int32) *autoscalingv2.HorizontalPodAutoscaler {
	changed := h.DeepCopy()
	if changed.Spec.MinReplicas = &floor; floor == original {
		delete(changed.Annotations, originalMinKey)
		delete(changed.Annotations, appliedMinKey)
	} else {
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, originalMinKey, strconv.Itoa(int(original)))
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, appliedMinKey, strconv.Itoa(int(floor)))
	}
	return changed
}

// Disown gives up Tidetable's ownership of minReplicas, on which the owner's next server-side apply would conflict.
// It takes a patch of its own, since a write owns whatever it changes.
func (h *HPA) Disown(ctx context.Context, c client.Writer) error {
	read := h.HorizontalPodAutoscaler
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if !isOurs(LastWriter(read.ManagedFields).Manager) {
			return nil
		}
		changed := read.DeepCopy()
		changed.ManagedFields = withoutMinimum(read.ManagedFields)
		err := c.Patch(ctx, changed, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
		if apierrors.IsConflict(err) {
			// The HPA's controller writes its status at once. An empty patch reads that past any cache.
			read = &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: h.Name}}
			return cmp.Or(c.Patch(ctx, read, client.RawPatch(types.MergePatchType, []byte("{}"))), err)
		}
		return err
	})
}

func withoutMinimum(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	entries, minimum := slices.Clone(entries), fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "minReplicas"))
	for i, entry := range entries {
		var owned fieldpath.Set
		if !ownsCount(entry) || owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		if left, err := owned.Difference(minimum).ToJSON(); err == nil {
			entries[i].FieldsV1 = metav1.NewFieldsV1(string(left))
		}
	}
	return entries
}

// KeepingFloor returns what an edit must become for a raised minimum to last through it, or nil if it may stand.
// A minimum that the edit sets is saved as the owner's.
func (h *HPA) KeepingFloor(before *HPA) *HPA {
	writer := LastWriter(h.ManagedFields).Manager
	byUs := isOurs(writer) && h.Floor() != before.Floor()
	if byUs || !before.Marked() || before.Reclaimed() || h.Target != before.Target {
		return nil
	}
	floor, original := min(before.Floor(), h.Spec.MaxReplicas), min(before.OriginalMin(), h.Spec.MaxReplicas)
	if h.Floor() != before.Floor() || h.Marked() && h.Reclaimed() {
		if original = h.Floor(); original >= floor {
			return nil
		}
	}
	if floor == h.Floor() {
		return nil
	}
	kept := h.withFloor(floor, original)
	// An owner of the field would pass for having set this value.
	kept.ManagedFields = withoutMinimum(h.ManagedFields)
	return NewHPA(kept)
}

// GiveBack restores the owner's minimum, if one is saved.
func (h *HPA) GiveBack(ctx context.Context, c client.Client) error {
	if !h.Marked() {
		return nil
	}
	return client.IgnoreNotFound(h.SetFloor(ctx, c, h.OriginalMin()))
}

// GivenBack says what GiveBack leaves.
func (h *HPA) GivenBack() string {
	return fmt.Sprintf("HPA %s has its own minimum of %d", h.Name, h.OriginalMin())
}
