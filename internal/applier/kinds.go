package applier

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

func watched() []*workload.Kind {
	return slices.Concat(workload.Kinds, workload.Claimants, []*workload.Kind{workload.DisruptionBudget, workload.VolumeClaim})
}

// A kindWatcher watches each kind from when it can be listed. A cache of one that cannot would never fill, and would stop all the rest.
type kindWatcher struct {
	*Applier
	start func(*workload.Kind) error
}

func (a *Applier) serves(kind *workload.Kind) bool {
	_, unserved := a.unserved.Load(kind)
	return !unserved
}

// begin starts with the kinds that are served now.
func (k *kindWatcher) begin(ctx context.Context) (err error) {
	for _, kind := range watched() {
		k.unserved.Store(kind, true)
	}
	return k.look(ctx, func(kind *workload.Kind, cause error) {
		k.Log.Info("a kind is left out until it can be listed", "kind", kind.Kind, "cause", cause)
	})
}

// awaitOthers takes up a CRD, or a right, that comes later.
func (k *kindWatcher) awaitOthers(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := k.look(ctx, func(*workload.Kind, error) {}); err != nil {
			k.Log.Warn("could not look for further kinds", "error", err)
		}
	}, 2*k.Interval)
	return nil
}

func (k *kindWatcher) look(ctx context.Context, leftOut func(*workload.Kind, error)) error {
	for _, kind := range watched() {
		if k.serves(kind) {
			continue
		}
		switch err := k.probe(ctx, kind); {
		case workload.Unserved(err):
			leftOut(kind, err)
		case err != nil:
			return fmt.Errorf("list %ss: %w", kind.Kind, err)
		default:
			// Its first events must find it served.
			k.unserved.Delete(kind)
			if err := k.start(kind); err != nil {
				k.unserved.Store(kind, true)
				return err
			}
		}
	}
	return nil
}

func (k *kindWatcher) probe(ctx context.Context, kind *workload.Kind) error {
	for _, namespace := range k.Config.Watched() {
		// Without Deployments there is nothing to run for, and their cache says so.
		if err := k.uncached.List(ctx, kind.NewList(), client.InNamespace(namespace), client.Limit(1)); err != nil && kind != workload.Deployment {
			return err
		}
	}
	return nil
}

// awaitLacking ends the process once the cluster has a scalable kind that it lacked. The caches have dropped what that needs of pods and HPAs.
func (s Server) awaitLacking(ctx context.Context, interval time.Duration) error {
	for len(s.Lacking) > 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		if found, _, _ := workload.FindScalable(s.Kube, s.Lacking); len(found) > 0 {
			return fmt.Errorf("the cluster now has %s; the applier ends, and serves that kind once it is started again", found[0].Scalable)
		}
	}
	return nil
}

// each visits the workloads of a namespace.
func (k *kindWatcher) each(ctx context.Context, namespace string, visit func(workload.Ref)) {
	for _, kind := range workload.Kinds {
		if err := k.eachCached(ctx, kind, func(object client.Object) { visit(workload.RefOf(object)) }, client.InNamespace(namespace)); err != nil {
			k.Log.Warn("could not list a namespace's workloads", "namespace", namespace, "error", err)
		}
	}
}

func (a *Applier) eachCached(ctx context.Context, kind *workload.Kind, visit func(client.Object), options ...client.ListOption) error {
	if !a.serves(kind) {
		return nil
	}
	list := kind.NewList()
	if err := a.Kube.List(ctx, list, options...); err != nil {
		return err
	}
	return meta.EachListItem(list, func(object runtime.Object) error {
		visit(object.(client.Object))
		return nil
	})
}
