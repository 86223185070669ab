package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// Apply performs a write to the workload, its ConfigMap, an HPA or its pods, and returns the object that it replaced, or nil.
// A count, a minimum, a status and a mark of sleep fail with a conflict if that has changed since it was read.
func (s *Snapshot) Apply(ctx context.Context, c client.Client, uncached client.Reader, w tick.Write) (replaced client.Object, err error) {
	var hpa *workload.HPA
	if i := slices.IndexFunc(s.HPAs, func(h *workload.HPA) bool { return h.Name == w.HPA }); i >= 0 {
		hpa = s.HPAs[i]
	}
	replaced = s.Object
	switch w.Kind {
	case tick.StoreStatus:
		return s.storeStatus(ctx, c, uncached, w)
	case tick.Ask:
		replaced = s.Record.Object
		return replaced, s.Record.Ask(ctx, c, w.Message)
	case tick.MarkAsleep:
		return replaced, s.MarkAsleep(ctx, c, w.Replicas, w.Lookahead)
	case tick.MarkSizes:
		return replaced, s.MarkSizes(ctx, c, w.Sizes)
	case tick.Scale:
		return replaced, s.Scale(ctx, c, w.Replicas)
	case tick.MoveMinimum:
		return hpa, hpa.SetFloor(ctx, c, s.Now, w.Replicas)
	case tick.GiveBack:
		return hpa, hpa.GiveBack(ctx, c)
	case tick.Disown:
		return hpa, hpa.Disown(ctx, c)
	case tick.TryResize:
		// Where no pod can be resized, there is no way to ask.
		if err = resize(ctx, client.NewDryRunClient(c), &s.Pods[w.Resizes[0].Pod], w.Resizes[0].Sizes); errors.Is(err, errNoResize) {
			err = nil
		}
	case tick.ResizePods:
		for _, one := range w.Resizes {
			err = errors.Join(err, resize(ctx, c, &s.Pods[one.Pod], one.Sizes))
		}
	}
	return nil, err
}

func (s *Snapshot) storeStatus(ctx context.Context, c client.Client, uncached client.Reader, w tick.Write) (client.Object, error) {
	if s.Record.Object == nil || len(s.Record.Object.OwnerReferences) == 0 {
		controls := controlsOf(w.Annotations)
		record, err := store.Ensure(ctx, uncached, c, s.Object, controls)
		if errors.Is(err, store.ErrNotOurs) {
			return nil, problem.ScheduleNotStored.From(err.Error())
		} else if err != nil {
			return nil, err
		}
		if s.Record.Object == nil && !maps.Equal(controlsOf(record.Object.Annotations), controls) || record.StatusText() != s.Record.StatusText() {
			return nil, apierrors.NewConflict(corev1.Resource("configmaps"), record.Object.Name, errors.New("it was only missing from the cache"))
		}
		s.Record = record
	}
	replaced := s.Record.Object
	return replaced, s.Record.SetStatus(ctx, c, *w.Status)
}

func controlsOf(annotations map[string]string) map[string]string {
	controls := maps.Clone(annotations)
	maps.DeleteFunc(controls, func(key, _ string) bool { return !control.IsKey(key) })
	return controls
}

var errNoResize = problem.ResizePending.WithFix("this cluster cannot resize a running pod, so only new pods get the new requests", "restart the workload to have them all")

// resize tells a pod that is not found from a subresource that is not.
func resize(ctx context.Context, c client.Client, pod *corev1.Pod, sizes []schedule.Request) error {
	err := workload.Resize(ctx, c, pod, sizes)
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case workload.IsRefusal(err):
		return problem.RequestsRefused.Because(fmt.Sprintf("the API server refuses %s (%v)", sizes[0], err))
	case !ok || !apierrors.IsNotFound(err):
		return err
	case failure.ErrStatus.Details != nil && failure.ErrStatus.Details.Name != "":
		return nil
	}
	return errNoResize
}
