package workload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// The owner's minimum is saved on the HPA, beside the one that Tidetable set. The rest of a decide.SavedMinimum is in
// a third annotation, which outlasts those two for as long as an echo may come.
const (
	originalMinKey = settings.Prefix + "original-min-replicas"
	appliedMinKey  = settings.Prefix + "applied-min-replicas"
	earlierMinKey  = settings.Prefix + "earlier-min-replicas"
)

// Floor returns minReplicas as it is now.
func (h *HPA) Floor() int32 {
	if h.Spec.MinReplicas == nil {
		return 1
	}
	return *h.Spec.MinReplicas
}

// saved is false where the annotations are absent or spoilt.
func (h *HPA) saved() (saved decide.SavedMinimum, ok bool) {
	ok = jsonlimit.Unmarshal([]byte(h.Annotations[earlierMinKey]), nil, &saved) == nil
	saved.Applied = saved.Original
	if text, raised := h.Annotations[originalMinKey]; raised {
		original, originalErr := strconv.ParseInt(text, 10, 32)
		applied, appliedErr := strconv.ParseInt(h.Annotations[appliedMinKey], 10, 32)
		saved.Original, saved.Applied, ok = int32(original), int32(applied), originalErr == nil && appliedErr == nil
	}
	return saved, ok && saved.Original >= 0
}

// OriginalMin returns the minimum that the HPA's owner last set.
func (h *HPA) OriginalMin() int32 {
	if h.Reclaimed() {
		return h.Floor()
	}
	saved, _ := h.saved()
	return min(saved.Original, h.Spec.MaxReplicas)
}

// Reclaimed reports whether minReplicas is the owner's own, as when the owner has set it since Tidetable did.
func (h *HPA) Reclaimed() bool {
	saved, ok := h.saved()
	if !ok {
		return true
	}
	var writes []decide.MinimumWrite
	for _, entry := range h.ManagedFields {
		// Whoever wrote the marks as well copied the whole object, as a restored backup does.
		if ownsCount(entry) && !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte("-min-replicas")) {
			writes = append(writes, writeOf(entry))
		}
	}
	return saved.IsOwners(h.Floor(), writes, h.manifestMin())
}

func writeOf(entry metav1.ManagedFieldsEntry) decide.MinimumWrite {
	return decide.MinimumWrite{Manager: entry.Manager, At: ptr.Deref(entry.Time, metav1.Time{}).Time, ServerSide: entry.Operation == metav1.ManagedFieldsOperationApply}
}

// manifestMin returns the minimum in the last-applied annotation. It is nil where that may be a copy of the live one.
func (h *HPA) manifestMin() *int32 {
	var manifest struct {
		Metadata struct{ Annotations map[string]string }
		Spec     struct{ MinReplicas *int32 }
	}
	echoed := slices.ContainsFunc(h.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return writeOf(entry).MayEcho() && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(corev1.LastAppliedConfigAnnotation))
	})
	if echoed || json.Unmarshal([]byte(h.Annotations[corev1.LastAppliedConfigAnnotation]), &manifest) != nil || manifest.Metadata.Annotations[appliedMinKey] != "" {
		return nil
	}
	return manifest.Spec.MinReplicas
}

// Marked reports whether the HPA carries a saved minimum.
func (h *HPA) Marked() bool { return h.Raised() || h.Annotations[earlierMinKey] != "" }

// Raised reports whether Tidetable last left the HPA with another minimum than its owner's.
func (h *HPA) Raised() bool {
	_, ok := h.Annotations[originalMinKey]
	return ok
}

// MayEcho reports whether it is applied by a tool that can write back a minimum that it has read.
func (h *HPA) MayEcho() bool {
	return slices.ContainsFunc(h.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return writeOf(entry).MayEcho() })
}

// Echoed reports whether minReplicas is one that Tidetable set before its last.
func (h *HPA) Echoed() bool {
	saved, _ := h.saved()
	return h.Floor() != saved.Applied && !h.Reclaimed()
}

// Spent reports whether the HPA's marks are of no more use.
func (h *HPA) Spent(now time.Time) bool {
	saved, _ := h.saved()
	return h.Reclaimed() || h.Floor() == saved.Original && saved.Spent(now)
}

// SetFloor writes minReplicas, and saves the original in the same patch, so that no crash can lose it.
func (h *HPA) SetFloor(ctx context.Context, c client.Client, now time.Time, floor int32) error {
	saved, _ := h.saved()
	if h.Reclaimed() {
		saved = decide.SavedMinimum{Applied: h.Floor()}
	}
	saved.Original = h.OriginalMin()
	return h.save(ctx, c, saved.Moved(now, floor))
}

func (h *HPA) save(ctx context.Context, c client.Client, saved decide.SavedMinimum) error {
	changed := h.with(saved)
	if err := c.Patch(ctx, changed, client.MergeFromWithOptions(h.HorizontalPodAutoscaler, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	return NewHPA(changed).Disown(ctx, c)
}

// with returns a copy. At the original minimum, and with no echo to come, it has no trace of Tidetable.
func (h *HPA) with(saved decide.SavedMinimum) *autoscalingv2.HorizontalPodAutoscaler {
	changed := h.DeepCopy()
	changed.Spec.MinReplicas, saved.Manifest = &saved.Applied, h.manifestMin()
	maps.DeleteFunc(changed.Annotations, func(key, _ string) bool { return key == originalMinKey || key == appliedMinKey || key == earlierMinKey })
	raised := saved.Applied != saved.Original
	if raised {
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, originalMinKey, strconv.Itoa(int(saved.Original)))
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, appliedMinKey, strconv.Itoa(int(saved.Applied)))
	}
	if raised && saved.Manifest != nil || len(saved.Replaced) > 0 {
		// Its times come from the clock, so it cannot fail.
		text, _ := json.Marshal(saved)
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, earlierMinKey, string(text))
	}
	return changed
}

// Disown gives up Tidetable's ownership of minReplicas, on which the owner's next server-side apply would conflict.
// It takes a patch of its own, since a write owns whatever it changes.
func (h *HPA) Disown(ctx context.Context, c client.Writer) error {
	read := h.HorizontalPodAutoscaler
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if !LastWriter(read.ManagedFields).IsOurs() {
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
	byUs := LastWriter(h.ManagedFields).IsOurs() && h.Floor() != before.Floor()
	if byUs || !before.Marked() || before.Reclaimed() || h.Target != before.Target {
		return nil
	}
	saved, _ := before.saved()
	saved.Applied, saved.Original = min(before.Floor(), h.Spec.MaxReplicas), min(before.OriginalMin(), h.Spec.MaxReplicas)
	// An edit that replaces the whole object drops the marks.
	if h.Marked() && h.Reclaimed() || !h.Marked() && h.Floor() != before.Floor() {
		saved.Original = h.Floor()
		if !before.Raised() || saved.Original >= saved.Applied {
			return nil
		}
	}
	if saved.Applied == h.Floor() {
		return nil
	}
	kept := h.with(saved)
	// An owner of the field would pass for having set this value.
	kept.ManagedFields = withoutMinimum(h.ManagedFields)
	return NewHPA(kept)
}

// GiveBack restores the owner's minimum, if one is saved.
func (h *HPA) GiveBack(ctx context.Context, c client.Client) error {
	if !h.Marked() {
		return nil
	}
	return client.IgnoreNotFound(h.save(ctx, c, decide.SavedMinimum{Original: h.OriginalMin(), Applied: h.OriginalMin()}))
}

// GivenBack says what GiveBack leaves.
func (h *HPA) GivenBack() string {
	return tick.GivenBack(h.Name, h.OriginalMin())
}
