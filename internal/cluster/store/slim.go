package store

import (
	"strings"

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
	if text, ok := object.Data[scheduleKey]; ok {
		object.Data[scheduleKey] = withoutNumbers(withoutNumbers(text, "expected"), "upper")
	}
	// Setting a rollback is an edit, which brings the whole object again.
	if object.Annotations[control.RollbackKey] == "" {
		object.BinaryData = nil
	}
}

// withoutNumbers cuts a field that holds a list of numbers out of compact JSON, at a fraction of the cost of parsing.
// It cannot match inside a string, whose quotes are escaped.
func withoutNumbers(text, field string) string {
	parts := strings.Split(text, `,"`+field+`":[`)
	for i := 1; i < len(parts); i++ {
		rest, closed := strings.CutPrefix(strings.TrimLeft(parts[i], "0123456789,.e+-"), "]")
		if !closed {
			return text
		}
		parts[i] = rest
	}
	return strings.Join(parts, "")
}
