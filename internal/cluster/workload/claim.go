package workload

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// Claimants are the kinds whose objects can make a workload's count their own.
var Claimants = []*Kind{Rollout, scaledObject}

// Claimed returns the workload that an object of a claimant lays claim to, which has no Kind if there is none.
func (k *Kind) Claimed(object client.Object) Ref {
	target, _ := k.claims(object)
	return Ref{KindOf(target.APIVersion, target.Kind), object.GetNamespace(), target.Name}
}

// AddClaim takes note of an object that has claimed the workload, whose HPAs must be known. The first claim stands.
func (w *Workload) AddClaim(kind *Kind, claimant client.Object) {
	// While KEDA has its HPA, it is given a floor.
	if _, reason := kind.claims(claimant); w.Claimant.Kind == nil && (reason != decide.LeftToKEDA || len(w.HPAs) == 0) {
		w.ScaleRules.NoWrite, w.Claimant = reason, Ref{kind, w.Namespace, claimant.GetName()}
	}
}

// AddClaims finds the claims on some workloads, from one list of each claimant.
func AddClaims(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	byRef := map[Ref]*Workload{}
	for _, w := range workloads {
		byRef[w.Ref] = w
	}
	for _, kind := range Claimants {
		err := Each(ctx, c, kind.list, func(object client.Object) {
			if w := byRef[kind.Claimed(object)]; w != nil {
				w.AddClaim(kind, object)
			}
		}, client.InNamespace(namespace))
		if err != nil && !Unserved(err) {
			return fmt.Errorf("list %ss: %w", kind.Kind, err)
		}
	}
	return nil
}
