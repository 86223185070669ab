package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// asleepKey marks a count of 0 as Tidetable's, and holds the count to wake with. It is no setting, so its prefix differs.
const asleepKey = "applier." + settings.Prefix + "asleep"

// WakeReplicas returns the count in the workload's mark of sleep, or zero where it has none.
func (w *Workload) WakeReplicas() int32 {
	count, _ := settings.ParseCount(w.Object.GetAnnotations()[asleepKey])
	return count
}

// MarkAsleep writes the mark, or for zero removes it. It fails if the workload has changed since it was read.
func (w *Workload) MarkAsleep(ctx context.Context, c client.Client, wakeReplicas int32) error {
	if wakeReplicas == w.WakeReplicas() {
		return nil
	}
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = w.Object.GetResourceVersion(), map[string]*string{asleepKey: nil}
	if wakeReplicas > 0 {
		patch.Metadata.Annotations[asleepKey] = new(strconv.Itoa(int(wakeReplicas)))
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	marked := w.Kind.New()
	marked.SetNamespace(w.Namespace)
	marked.SetName(w.Name)
	// Kubernetes' own kinds take an annotation through their status, so the applier needs no right to change their pods.
	// A custom resource does not, and a person seldom has that right.
	err = c.Status().Patch(ctx, marked, client.RawPatch(types.MergePatchType, data))
	if apierrors.IsForbidden(err) || err == nil && Of(marked).WakeReplicas() != wakeReplicas {
		err = c.Patch(ctx, marked, client.RawPatch(types.MergePatchType, data))
	}
	if err != nil {
		return fmt.Errorf("write the annotation %s: %w", asleepKey, err)
	}
	w.Object = marked
	return nil
}
