package webhook

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// homeKept is short, so that a script may annotate a Namespace and then deploy into it. It spares a read for each of a burst of applies.
const homeKept = 250 * time.Millisecond

// homes holds the Namespaces that were just read.
type homes struct {
	kube   client.Reader
	recent *cache.Expiring
}

func newHomes(kube client.Reader) *homes { return &homes{kube, cache.NewExpiring()} }

// of returns a Namespace with no settings where it cannot be read.
func (h *homes) of(ctx context.Context, namespace string) workload.Home {
	if home, ok := h.recent.Get(namespace); ok {
		return home.(workload.Home)
	}
	read, _ := workload.ReadHomes(ctx, h.kube, namespace)
	h.recent.Set(namespace, read.Of(namespace), homeKept)
	return read.Of(namespace)
}
