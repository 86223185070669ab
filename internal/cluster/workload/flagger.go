package workload

import (
	"context"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Flagger serves from a copy of a Deployment, the primary, and runs the original only as a canary.
const primarySuffix = "-primary"

func ownedByFlagger(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == "Canary" && strings.HasPrefix(owner.APIVersion, "flagger.app/")
}

// Primary returns the name that Flagger's copy of a workload would have.
func (r Ref) Primary() Ref { return Ref{r.Kind, r.Namespace, r.Name + primarySuffix} }

// Canary returns the workload that Flagger made this one from, and false if it did not.
func (w *Workload) Canary() (Ref, bool) {
	name, named := strings.CutSuffix(w.Name, primarySuffix)
	return Ref{w.Kind, w.Namespace, name}, named && ownedByFlagger(w.Object)
}

// Annotations returns those that settings are read from. A primary has its canary's on top of its own, which each promotion wipes.
func (w *Workload) Annotations() map[string]string {
	if len(w.canarySettings) == 0 {
		return w.Object.GetAnnotations()
	}
	annotations := map[string]string{}
	maps.Copy(annotations, w.Object.GetAnnotations())
	maps.Copy(annotations, w.canarySettings)
	return annotations
}

func (w *Workload) ownSettings() map[string]string {
	own := maps.Clone(w.Object.GetAnnotations())
	maps.DeleteFunc(own, func(key, _ string) bool { return !strings.HasPrefix(key, settings.Prefix) })
	return own
}

func (w *Workload) leaveToPrimary() {
	w.ScaleRules.NoWrite, w.Claimant = decide.LeftToFlagger, w.Primary()
}

// AddFlagger reads the other half of a workload that is a canary or a primary. List does this for many.
func AddFlagger(ctx context.Context, c client.Client, w *Workload) error {
	if ref, isPrimary := w.Canary(); isPrimary {
		canary, err := Get(ctx, c, ref)
		if err == nil {
			w.canarySettings = canary.ownSettings()
		}
		return client.IgnoreNotFound(err)
	}
	primary, err := Get(ctx, c, w.Primary())
	if err == nil && ownedByFlagger(primary.Object) {
		w.leaveToPrimary()
	}
	return client.IgnoreNotFound(err)
}
