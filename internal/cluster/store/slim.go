package store

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// Slim drops what no decision reads, since the applier holds a whole cluster's records in memory.
// A slim record can have its status and its controls written, but must not be published to.
func Slim(object *corev1.ConfigMap) {
	object.ManagedFields = nil
	// The key stays, so that the first patch of another cannot be taken for the whole map.
	if _, ok := object.Data[textKey]; ok {
		object.Data[textKey] = ""
	}
	// Pods that are being resized are counted from the forecast.
	if s, _ := (Record{object}).Schedule(); s != nil && (s.Requests == nil || len(s.Requests.Sizes) == 0) {
		if data, err := withoutForecasts(*s); err == nil {
			object.Data[scheduleKey] = string(data)
		}
	}
	// Setting a rollback is an edit, which brings the whole object again.
	if object.Annotations[control.RollbackKey] == "" {
		object.BinaryData = nil
	}
}
