package workload

import (
	"bytes"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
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

func isOurs(manager string) bool { return strings.HasPrefix(strings.ToLower(manager), "tidetable") }

// Fix says how to stop a writer from setting a field, replicas or minReplicas.
func Fix(w decide.Writer, field string) string {
	manager, ignore := strings.ToLower(w.Manager), ""
	switch {
	case isOurs(manager):
		return "another install of Tidetable scales it too, so uninstall one or give each its own namespaces"
	case w.Scaled:
		return "stop the other autoscaler or script that scales it"
	case strings.Contains(manager, "argocd"):
		ignore = "give the Argo CD Application ignoreDifferences on /spec/" + field + " and the sync option RespectIgnoreDifferences=true"
	case manager == "kustomize-controller":
		ignore = "list /spec/" + field + " in the Flux Kustomization's spec.ignore[].paths"
	case manager == "helm-controller":
		ignore = "list /spec/" + field + " in the Flux HelmRelease's spec.driftDetection.ignore[].paths"
	}
	// Removing minReplicas would make the owner's minimum 1.
	switch {
	case field != "replicas" && ignore != "":
		return ignore + ", and put your minimum in " + settings.Prefix + "min-replicas"
	case field != "replicas":
		return "run Tidetable's webhook, which keeps the raised minimum through an apply"
	case ignore != "":
		return "remove replicas from the manifest, or " + ignore
	case strings.Contains(manager, "helm"):
		return "remove replicas from the chart's template, or Helm 4 upgrades will fail with a conflict on it"
	}
	return "remove replicas from the manifest that it applies"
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
