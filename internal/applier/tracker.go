package applier

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// A tracker is what is kept of one workload between ticks.
type tracker struct {
	uid      types.UID
	memory   tick.Memory
	observer load.Observer
	// overwritten holds the versions that the last tick's writes replaced.
	overwritten map[version]bool
	// parsed spares parsing what has not changed.
	parsed *snapshot.Parsed

	// These are shared with Measure and with the metrics, under the Applier's lock.
	queries  []prom.Query
	readings readings
	exported *gauges
}

type version struct {
	uid             types.UID
	resourceVersion string
}

func versionOf(object client.Object) version {
	return version{object.GetUID(), object.GetResourceVersion()}
}

// read returns no snapshot for a workload that is no concern of Tidetable's.
func (a *Applier) read(ctx context.Context, ref workload.Ref) (*tracker, *snapshot.Snapshot, error) {
	if !a.serves(ref.Kind) {
		return nil, nil, nil
	}
	w, err := workload.Get(ctx, a.Kube, ref)
	if apierrors.IsNotFound(err) || err == nil && w.Object.GetDeletionTimestamp() != nil {
		a.forget(ref)
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	if err := workload.AddFlagger(ctx, a.Kube, w); err != nil {
		return nil, nil, err
	}
	s, err := snapshot.Read(ctx, a.Kube, a.Now(), w)
	if err != nil {
		return nil, nil, err
	}
	// An opt-in must not miss a mode that the Namespace got a moment before.
	if w.NamespaceMeta, err = a.namespace(ctx, w.Namespace, !s.Status.OptedIn && settings.Annotated(w.Annotations())); err != nil {
		return nil, nil, err
	}
	t := a.track(w, w.Annotated() || s.Status.OptedIn || s.Status.Active)
	if t == nil {
		return nil, nil, nil
	}
	if err := a.addRelated(ctx, w); err != nil {
		return nil, nil, err
	}
	if t.isStale(s) {
		return nil, nil, tick.ErrOvertaken
	}
	s.Remember(&t.memory)
	t.parsed = s.Resolve(a.install(), t.parsed).Parsed()
	return t, s, nil
}

// track returns a workload's tracker, and makes one if it is wanted.
func (a *Applier) track(w *workload.Workload, wanted bool) *tracker {
	a.lock.Lock()
	defer a.lock.Unlock()
	if t := a.trackers[w.Ref]; t != nil && t.uid == w.Object.GetUID() {
		return t
	}
	delete(a.trackers, w.Ref)
	if wanted {
		a.trackers[w.Ref] = &tracker{uid: w.Object.GetUID(), observer: load.Observer{WarmUp: a.Config.WarmUp}, overwritten: map[version]bool{}}
	}
	return a.trackers[w.Ref]
}

// keep takes in a tick whose writes are done.
func (a *Applier) keep(t *tracker, s *snapshot.Snapshot, report *tick.Report) {
	exported := newGauges(s, report)
	a.lock.Lock()
	defer a.lock.Unlock()
	t.exported = exported
	if report.Status.OptedIn {
		delete(a.beforeOptIn, s.Ref)
	}
}

func (a *Applier) countBeforeOptIn(ref workload.Ref) int32 {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.beforeOptIn[ref]
}

func (a *Applier) forget(ref workload.Ref) {
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.trackers, ref)
	delete(a.beforeOptIn, ref)
}

// isStale is true while a cache still holds what the last tick wrote over.
func (t *tracker) isStale(s *snapshot.Snapshot) bool {
	objects := []client.Object{s.Object}
	if s.Record.Object != nil {
		objects = append(objects, s.Record.Object)
	}
	for _, hpa := range s.HPAs {
		objects = append(objects, hpa)
	}
	for _, object := range objects {
		if t.overwritten[versionOf(object)] {
			// Only once, since a write that changed nothing leaves the version as it was.
			delete(t.overwritten, versionOf(object))
			return true
		}
	}
	clear(t.overwritten)
	return false
}
