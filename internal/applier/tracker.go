package applier

import (
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

var errStale = errors.New("the cache does not show the last write yet")

// A tracker is what is remembered of one workload between ticks. A restart loses nothing that matters.
type tracker struct {
	uid      types.UID
	state    decide.State
	started  bool
	observer load.Observer
	// hpaName is the HPA that state was built under.
	hpaName string
	told    map[problemKey]told
	// overwritten holds the resource versions that this tick's writes replaced.
	overwritten map[types.UID]string

	// These stand in for a record that is deleted, spoilt, or cannot be had.
	lastStatus   store.Status
	lastControls map[string]string
	ensureAfter  time.Time
	// refused says why the status is not stored, and refusedOver is the text that it could not replace.
	refused     error
	refusedOver string
	question    question

	// These are what the last ticks saw and did of requests.
	lastUsage   []load.Usage
	guardBroken bool
	resizedAt   time.Time
	resizeErr   error

	// last spares parsing what has not changed.
	last *snapshot.Snapshot

	// These are shared with Measure and with the metrics, under the Applier's lock.
	queries  []prom.Query
	readings map[string]reading
	exported *gauges
}

// read gathers a tick. It returns none for a workload that is no concern of Tidetable's.
func (a *Applier) read(ctx context.Context, ref workload.Ref) (*tick, error) {
	if !a.serves(ref.Kind) {
		return nil, nil
	}
	w, err := workload.Get(ctx, a.Kube, ref)
	if err != nil || w.Object.GetDeletionTimestamp() != nil {
		if err = client.IgnoreNotFound(err); err == nil {
			a.forget(ref)
		}
		return nil, err
	}
	if err := workload.AddFlagger(ctx, a.Kube, w); err != nil {
		return nil, err
	}
	s, err := snapshot.Read(ctx, a.Kube, a.Now(), w)
	if err != nil {
		return nil, err
	}
	// An opt-in must not miss a mode that the Namespace got a moment before.
	if w.Home, err = a.home(ctx, w.Namespace, !s.Status.OptedIn && settings.Annotated(w.Annotations())); err != nil {
		return nil, err
	}
	t := &tick{tracker: a.track(w, w.Annotated() || s.Status.OptedIn || s.Status.Active), Snapshot: s}
	if t.tracker == nil {
		return nil, nil
	}
	if err := a.surround(ctx, w); err != nil {
		return nil, err
	}
	if t.hpa = w.HPAs.First(); t.stale() {
		return nil, errStale
	}
	t.recall()
	t.Resolve(a.install(), t.last)
	if t.Policy.Settings.Enabled && (t.Record.Object == nil || len(t.Record.Object.OwnerReferences) == 0) {
		if err := a.ensureRecord(ctx, t); err != nil {
			return nil, err
		}
	}
	t.last, t.next = t.Keepsake(), t.Status
	a.begin(t)
	return t, nil
}

// recall stands in for a ConfigMap that is deleted, spoilt, or cannot be written.
func (t *tick) recall() {
	if t.Stored {
		t.onRecord = t.Status
	}
	if !t.Stored || t.refused != nil && t.refusedOver == t.Record.StatusText() {
		// A zero format marks it as yet to be stored.
		t.Status = t.lastStatus
		t.Status.Format = 0
		t.RecallSleep()
	}
	if t.Record.Object != nil {
		t.lastControls = maps.Clone(t.Annotations)
		maps.DeleteFunc(t.lastControls, func(key, _ string) bool { return !control.IsKey(key) })
	}
	t.lastStatus, t.Annotations = t.Status, t.lastControls
}

// begin also takes the count at opt-in, which makes up for a webhook that was down.
func (a *Applier) begin(t *tick) {
	if was := t.Status; !t.started && was.HPA == "" {
		var count int32
		if was.Active && was.Decision.Write {
			count = was.Decision.Replicas
		}
		t.state = decide.Resume(count, was.SeenLive)
		t.state.Broke = was.Broke
	}
	t.started, t.Policy.Interval = true, a.Interval
	replicas := t.Status.OptInReplicas
	if t.Policy.Settings.Enabled && !t.Status.OptedIn {
		a.lock.Lock()
		before := a.beforeOptIn[t.Ref]
		a.lock.Unlock()
		t.next.OptedIn, replicas, t.state = true, max(before, t.Replicas), decide.Resume(before, nil)
		t.ownCount = workload.LastWriter(t.Object.GetManagedFields()).Manager == Component || t.hpa != nil && t.hpa.Raised()
	}
	t.optInWith(replicas)
}

func (t *tick) optInWith(replicas int32) {
	t.next.OptInReplicas, t.Policy.Settings = replicas, t.Policy.Settings.OptedInWith(replicas)
	t.Policy.Unattended = t.Status.Unattended.Under(t.Policy.Settings, t.Newest)
	t.next.Unattended = t.Policy.Unattended
	if s := t.Policy.Settings; s.Enabled {
		t.next.Settings, t.next.LeftOut = s.Given, s.LeftOut.SleepOnly
	}
}

// track returns a workload's tracker, and makes one if it is wanted.
func (a *Applier) track(w *workload.Workload, wanted bool) *tracker {
	a.lock.Lock()
	defer a.lock.Unlock()
	if t := a.trackers[w.Ref]; t != nil && t.uid == w.Object.GetUID() {
		return t
	}
	if delete(a.trackers, w.Ref); wanted {
		a.trackers[w.Ref] = &tracker{
			uid: w.Object.GetUID(), observer: load.Observer{WarmUp: a.Config.WarmUp}, told: map[problemKey]told{}, overwritten: map[types.UID]string{},
		}
	}
	return a.trackers[w.Ref]
}

func (a *Applier) forget(ref workload.Ref) {
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.trackers, ref)
	delete(a.beforeOptIn, ref)
}

// stale is true while a cache still holds what the last tick wrote over.
func (t *tick) stale() bool {
	objects := []client.Object{t.Object}
	if t.Record.Object != nil {
		objects = append(objects, t.Record.Object)
	}
	for _, hpa := range t.HPAs {
		objects = append(objects, hpa)
	}
	for _, object := range objects {
		if t.overwritten[object.GetUID()] == object.GetResourceVersion() {
			// Only once, since a write that changed nothing leaves the version as it was.
			delete(t.overwritten, object.GetUID())
			return true
		}
	}
	clear(t.overwritten)
	return false
}

func (t *tick) wroteOver(object client.Object) {
	t.overwritten[object.GetUID()] = object.GetResourceVersion()
}

// ensureRecord creates the ConfigMap, with the controls that a deleted one had. Where that fails,
// the workload is still scaled on live usage.
func (a *Applier) ensureRecord(ctx context.Context, t *tick) error {
	if !t.Now.Before(t.ensureAfter) {
		record, err := store.Ensure(ctx, a.uncached, a.Kube, t.Object, maps.Clone(t.lastControls))
		if t.refused = err; err == nil {
			// One that already has a status was only missing from the cache.
			if _, readable := record.Status(); readable {
				return errStale
			}
			t.Record, t.Annotations = record, record.Object.Annotations
			t.Resolve(a.install(), nil)
			return nil
		}
		t.ensureAfter = t.Now.Add(4 * a.Interval)
	}
	return nil
}
