package workload

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// LastWriter returns the owner of spec.replicas or spec.minReplicas. It is zero where the value was defaulted.
func LastWriter(entries []metav1.ManagedFieldsEntry) decide.Writer {
	var writer decide.Writer
	for _, entry := range entries {
		if ownsCount(entry) && !writer.Scaled {
			writer = decide.Writer{Manager: entry.Manager, Scaled: entry.Subresource == "scale"}
		}
	}
	return writer
}

func ownsCount(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`eplicas"`)) {
		return false
	}
	var fields struct {
		Spec struct {
			Replicas    *struct{} `json:"f:replicas"`
			MinReplicas *struct{} `json:"f:minReplicas"`
		} `json:"f:spec"`
	}
	return json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && (fields.Spec.Replicas != nil || fields.Spec.MinReplicas != nil)
}
