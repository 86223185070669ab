package webhook

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// namespaceKept is short, so that a script may annotate a Namespace and then deploy into it. It spares a read for each of a burst of applies.
const namespaceKept = 250 * time.Millisecond

// namespaces holds the Namespaces that were just read.
type namespaces struct {
	kube   client.Reader
	recent *cache.Expiring
}

func newNamespaces(kube client.Reader) *namespaces { return &namespaces{kube, cache.NewExpiring()} }

// of returns a Namespace with no settings where it cannot be read.
func (n *namespaces) of(ctx context.Context, namespace string) workload.Namespace {
	if meta, ok := n.recent.Get(namespace); ok {
		return meta.(workload.Namespace)
	}
	read, _ := workload.ReadNamespaces(ctx, n.kube, namespace)
	n.recent.Set(namespace, read.Of(namespace), namespaceKept)
	return read.Of(namespace)
}
