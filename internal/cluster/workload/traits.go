package workload

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// VolumeClaim is only read, for its access modes.
var VolumeClaim = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), Words: []string{"persistentvolumeclaim", "persistentvolumeclaims"},
	object: &corev1.PersistentVolumeClaim{}, list: &corev1.PersistentVolumeClaimList{},
}

// Traits returns what limits an opt-in. onePod says that its owner gave it no more than one.
func (w *Workload) Traits(prometheus []settings.Service, onePod bool) settings.Traits {
	t := settings.Traits{
		Tidetable:  w.podLabels()["app.kubernetes.io/name"] == "tidetable",
		Prometheus: slices.ContainsFunc(prometheus, w.isBehind), Replicas: w.Replicas,
	}
	// An unknown kind may be a database.
	if w.Kind == StatefulSet || w.Kind.Scalable != "" {
		t.Stateful = "it is a " + w.Kind.Kind
	}
	owner, owners := metav1.GetControllerOfNoCopy(w.Object), w.Object.GetOwnerReferences()
	if onePod {
		t.Single = w.whyNoTwin()
	}
	if owner == nil && len(owners) > 0 && (t.Stateful != "" || t.Single != "") {
		// Some operators do not mark themselves as the controller.
		owner = &owners[0]
	}
	if owner != nil {
		t.Owner = owner.Kind + " " + owner.Name
	}
	return t
}

func (w *Workload) whyNoTwin() string {
	if w.Recreates {
		return "it has one pod and the strategy Recreate"
	}
	for _, claim := range w.volumeClaims() {
		if !slices.Contains(w.sharedVolumes, claim) {
			return "it has one pod, whose volume " + claim + " is for one node"
		}
	}
	return ""
}

func (w *Workload) volumeClaims() (names []string) {
	for _, volume := range w.Template.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// AddVolumes reads the claims of the workloads whose Namespace has settings. One that cannot be read counts as for one node.
func AddVolumes(ctx context.Context, c client.Reader, workloads []*Workload) error {
	for _, w := range workloads {
		if len(w.NamespaceMeta.Annotations) == 0 || w.Kind == StatefulSet {
			continue
		}
		for _, name := range w.volumeClaims() {
			var claim corev1.PersistentVolumeClaim
			if err := c.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: name}, &claim); err != nil && !Unserved(err) {
				return fmt.Errorf("read PersistentVolumeClaim %s: %w", name, err)
			}
			if modes := claim.Spec.AccessModes; slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) {
				w.sharedVolumes = append(w.sharedVolumes, name)
			}
		}
	}
	return nil
}
