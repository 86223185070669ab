package decide

import (
	"strings"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Writer is a field manager that owns a count.
type Writer struct {
	Manager string
	// Scaled is set for a write to the scale subresource, as by Tidetable, an HPA or kubectl scale.
	Scaled bool
}

// byHand is kubectl scale. A person who tries three times is no controller.
func (w Writer) byHand() bool { return w.Scaled && strings.HasPrefix(w.Manager, "kubectl") }

// IsOurs is true of a part of any install.
func (w Writer) IsOurs() bool { return strings.HasPrefix(strings.ToLower(w.Manager), "tidetable") }

// Fix says how to stop a writer from setting a field, replicas or minReplicas.
func (w Writer) Fix(field string) string {
	manager, ignore := strings.ToLower(w.Manager), ""
	switch {
	case w.IsOurs():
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
