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

// A Namespace is the little that is read of one.
type Namespace struct {
	// Annotations holds Tidetable's alone.
	Annotations map[string]string
	Labels      map[string]string
	UID         types.UID
	// Unread is set where there is no right to read it.
	Unread bool
}

// Namespaces are by name.
type Namespaces map[string]Namespace

// Of returns one, which is Unread if it is not there.
func (n Namespaces) Of(namespace string) Namespace {
	meta, read := n[namespace]
	meta.Unread = !read
	return meta
}

// ReadNamespaces reads one Namespace, or all for "". A Role can grant the first. Those that may not be read are left out.
func ReadNamespaces(ctx context.Context, c client.Reader, name string) (Namespaces, error) {
	namespaces := Namespaces{}
	keep := func(namespace *corev1.Namespace) {
		maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, settings.Prefix) })
		namespaces[namespace.Name] = Namespace{Annotations: namespace.Annotations, Labels: namespace.Labels, UID: namespace.UID}
	}
	var err error
	one := &corev1.Namespace{}
	if name == "" {
		err = Each(ctx, c, &corev1.NamespaceList{}, keep)
	} else if err = c.Get(ctx, client.ObjectKey{Name: name}, one); err == nil {
		keep(one)
	}
	if err != nil && !Unserved(err) {
		return nil, fmt.Errorf("read the settings of Namespaces: %w", err)
	}
	return namespaces, nil
}

// Annotated reports whether the workload or its Namespace has any setting, or the workload has a mark.
func (w *Workload) Annotated() bool {
	return len(w.NamespaceMeta.Annotations) > 0 || settings.Annotated(w.Annotations()) || w.marked()
}

// Beneath returns the layers under the workload's own. A Namespace that cannot be read is taken to be as it was in lastValid.
func (n Namespace) Beneath(install settings.Install, lastValid map[string]string) settings.Install {
	install.Namespace = n.Annotations
	if n.Unread {
		install.Namespace = settings.Layer(lastValid, settings.FromNamespace)
	}
	return install
}

// MoveEvent moves an Event from a workload to its Namespace. It is kept inside that, where tenants may read it.
func (n Namespace) MoveEvent(event *corev1.Event) {
	event.InvolvedObject = corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: event.Namespace, Name: event.Namespace, UID: n.UID}
}
