package workload

import (
	"context"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/settings"
)

// The owner's minimum is saved on the HPA, beside the one that Tidetable set. Where minReplicas
// differs from the second, the owner has edited it.
const (
	originalMinKey = settings.Prefix + "original-min-replicas"
	appliedMinKey  = settings.Prefix + "applied-min-replicas"
)

// An HPA is the HorizontalPodAutoscaler of a Deployment.
type HPA struct {
	*autoscalingv2.HorizontalPodAutoscaler
	// Controller names what owns it, such as a KEDA ScaledObject. Such an HPA is not written.
	Controller string
}

// ScaledDeployment returns the name of the Deployment that an HPA scales, or "".
func ScaledDeployment(hpa *autoscalingv2.HorizontalPodAutoscaler) string {
	if ref := hpa.Spec.ScaleTargetRef; ref.Kind == "Deployment" && (ref.APIVersion == "" || strings.HasPrefix(ref.APIVersion, "apps/")) {
		return ref.Name
	}
	return ""
}

// FindHPA picks a Deployment's HPA out of its namespace's, or returns nil. Of several, it is the first by name.
func FindHPA(deployment string, hpas []autoscalingv2.HorizontalPodAutoscaler) *HPA {
	var found *HPA
	for i := range hpas {
		if ScaledDeployment(&hpas[i]) == deployment && (found == nil || hpas[i].Name < found.Name) {
			found = &HPA{HorizontalPodAutoscaler: &hpas[i]}
		}
	}
	if found != nil {
		if owner := metav1.GetControllerOfNoCopy(found); owner != nil {
			found.Controller = owner.Kind + " " + owner.Name
		}
	}
	return found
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
	if err != nil || original < 0 || h.Annotations[appliedMinKey] != strconv.Itoa(int(h.Floor())) {
		return h.Floor()
	}
	return min(int32(original), h.Spec.MaxReplicas)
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
