package workload

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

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

// Deployer names the tool that would undo a live edit of an object, or is "". Argo CD and Flux may render a Helm chart, so they come first.
func Deployer(object metav1.Object) string {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return object.GetLabels()[key]+object.GetAnnotations()[key] != "" })
	}
	byArgo := slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "argocd") })
	switch {
	case byArgo || has("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"):
		return "Argo CD"
	case has("kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"):
		return "Flux"
	case has("meta.helm.sh/release-name"):
		return "Helm"
	}
	return ""
}
