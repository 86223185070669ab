package workload

import (
	"context"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Home is the little that is read of a workload's Namespace.
type Home struct {
	// Annotations holds Tidetable's alone.
	Annotations map[string]string
	UID         types.UID
	// Unread is set where there is no right to read it.
	Unread bool
}

// Homes are by name.
type Homes map[string]Home

// Of returns one, which is Unread if it is not there.
func (h Homes) Of(namespace string) Home {
	home, read := h[namespace]
	home.Unread = !read
	return home
}

// ReadHomes reads one Namespace, or all for "". A Role can grant the first. Those that may not be read are left out.
func ReadHomes(ctx context.Context, c client.Reader, name string) (Homes, error) {
	homes := Homes{}
	keep := func(namespace *corev1.Namespace) {
		maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, settings.Prefix) })
		homes[namespace.Name] = Home{Annotations: namespace.Annotations, UID: namespace.UID}
	}
	var err error
	if one := (&corev1.Namespace{}); name == "" {
		err = Each(ctx, c, &corev1.NamespaceList{}, keep)
	} else if err = c.Get(ctx, client.ObjectKey{Name: name}, one); err == nil {
		keep(one)
	}
	if err != nil && !Unserved(err) {
		return nil, fmt.Errorf("read the settings of Namespaces: %w", err)
	}
	return homes, nil
}

// Annotated reports whether the workload or its Namespace has any setting, or the workload is marked as asleep.
func (w *Workload) Annotated() bool {
	return len(w.Home.Annotations) > 0 || settings.Annotated(w.Annotations()) || w.WakeReplicas() > 0
}

// Beneath returns the layers under the workload's own. A Namespace that cannot be read is taken to be as it was in lastValid.
func (h Home) Beneath(install settings.Install, lastValid map[string]string) settings.Install {
	if install.Namespace = h.Annotations; h.Unread {
		install.Namespace = settings.Layer(lastValid, settings.FromNamespace)
	}
	return install
}

// Take moves an Event from a workload to its Namespace. It is kept inside that, where tenants may read it.
func (h Home) Take(event *corev1.Event) {
	event.InvolvedObject = corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: event.Namespace, Name: event.Namespace, UID: h.UID}
}
