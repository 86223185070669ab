package checks

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
)

// manifest advises taking the count out of a manifest only while something would keep it, since it otherwise becomes 1.
func (w Workload) manifest() []Finding {
	if w.Policy.Settings.Observe || w.Policy.Paused {
		return nil
	}
	findings := w.countInManifest()
	if w.NoWebhook && len(findings) > 0 {
		findings[0].Fix = "get the webhook working, or the next step leaves one pod; then " + findings[0].Fix
	}
	return findings
}

// countInManifest looks for one in whatever applies the workload. The applier's first write takes the field's
// ownership, which is the plainest evidence, so Helm's record and the last-applied annotation are read too.
func (w Workload) countInManifest() []Finding {
	var applied, owning []metav1.ManagedFieldsEntry
	for _, entry := range w.Object.GetManagedFields() {
		// An update also owns what was only defaulted, so it shows nothing of the manifest.
		if entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != "" {
			continue
		}
		applied = append(applied, entry)
		if workload.LastWriter([]metav1.ManagedFieldsEntry{entry}).Manager != "" {
			owning = append(owning, entry)
		}
	}
	namespace, release := HelmRelease(w.Object)
	switch {
	case len(owning) > 0:
		return w.setBy(owning[0].Manager, true)
	case release != "" && w.Release != nil && w.Release.Name == release:
		if !w.Release.Sets(w.Kind.Kind, w.Name) {
			return nil
		}
		return w.setBy(w.manager("helm"), len(applied) > 0)
	case release != "" && (len(applied) == 0 || workload.LastWriter(w.Object.GetManagedFields()).Manager != ""):
		return found(Note, "Helm's record could not be read; if the chart sets replicas, a Helm 4 upgrade will fail on it",
			fmt.Sprintf("remove replicas from the chart if it is in the output of helm -n %s get manifest %s", namespace, release))
	case w.lastAppliedSets():
		return w.appliedClientSide()
	case slices.ContainsFunc(applied, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "kubectl" }) && workload.LastWriter(w.Object.GetManagedFields()).Manager != "":
		return found(Note, "it is applied server-side; if the manifest sets replicas, the next apply will fail with a conflict",
			"try kubectl apply --server-side --dry-run=server, and if it conflicts remove replicas from the manifest")
	}
	return nil
}

// manager returns the field manager whose name holds a word, or else the word.
func (w Workload) manager(word string) string {
	for _, entry := range w.Object.GetManagedFields() {
		if strings.Contains(entry.Manager, word) {
			return entry.Manager
		}
	}
	return word
}

func (w Workload) setBy(manager string, serverSide bool) []Finding {
	what, fix := fmt.Sprintf("replicas of %s %s", w.Kind.Kind, w.Name), decide.Writer{Manager: manager}.Fix("replicas")
	switch {
	case manager == "helm" && serverSide:
		return found(Warning, fmt.Sprintf("its chart sets %s, so once Tidetable has changed that, helm upgrade fails with a conflict", what),
			"remove replicas from the chart's template; until then, upgrade with --force-conflicts")
	case manager == "helm":
		return found(Warning, fmt.Sprintf("its chart sets %s, which each upgrade resets, and on which Helm 4's server-side apply conflicts", what), fix)
	case manager == "kubectl":
		return found(Warning, fmt.Sprintf("its manifest sets %s, so once Tidetable has changed that, kubectl apply --server-side fails with a conflict", what), fix)
	}
	return found(Warning, fmt.Sprintf("field manager %q sets %s, and will revert Tidetable's changes or conflict with them", manager, what), fix)
}

func (w Workload) appliedClientSide() []Finding {
	if manager := w.manager("argocd"); manager != "argocd" {
		return w.setBy(manager, false)
	}
	return found(Note, "its manifest sets replicas, which each kubectl apply tries to reset, and on which a server-side apply would conflict",
		"remove replicas from the manifest")
}

func (w Workload) lastAppliedSets() bool {
	var manifest manifestObject
	return json.Unmarshal([]byte(w.Object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &manifest) == nil && manifest.setsCount()
}

// A manifestObject has only the fields that say whether a manifest sets replicas.
type manifestObject struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Replicas *int32 `json:"replicas"`
	} `json:"spec"`
}

func (o manifestObject) setsCount() bool { return o.Spec.Replicas != nil }
