package applier

import (
	"context"
	"errors"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

var errStale = errors.New("the cache does not show the last write yet")

// A tracker is what is remembered of one Deployment between ticks. A restart loses nothing that matters.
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

	// Parsing is kept until the text changes.
	annotations  map[string]string
	settings     settings.Settings
	scheduleText string
	schedule     *schedule.Schedule
	scheduleErr  error
	revisionsOf  string
	revisions    []*schedule.Schedule

	// These are shared with Measure and with the metrics, under the Applier's lock.
	queries  []prom.Query
	readings map[string]reading
	exported *snapshot
}

// read gathers a tick. It returns none for a Deployment that is no concern of Tidetable's.
func (a *Applier) read(ctx context.Context, key client.ObjectKey) (*tick, error) {
	// An HPA that scales no Deployment comes with no name.
	if key.Name == "" {
		return nil, nil
	}
	d := &appsv1.Deployment{}
	if err := a.Kube.Get(ctx, key, d); err != nil || d.DeletionTimestamp != nil {
		if err = client.IgnoreNotFound(err); err == nil {
			a.forget(key)
		}
		return nil, err
	}
	record, err := store.Get(ctx, a.Kube, d)
	if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, store.ErrNotOurs) {
		return nil, err
	}
	stored, readable := record.Status()
	tracker := a.track(key, d, settings.Annotated(d.Annotations) || stored.OptedIn || stored.Active)
	if tracker == nil {
		return nil, nil
	}
	t := &tick{tracker: tracker, now: a.Now(), record: record, stored: stored, onRecord: stored}
	if t.Workload, err = a.podsOf(ctx, d); err != nil {
		return nil, err
	}
	if t.hpas, err = a.hpasOf(ctx, key); err != nil {
		return nil, err
	}
	if t.hpa = t.hpas.First(); t.stale() {
		return nil, errStale
	}
	if !readable || t.refused != nil && t.refusedOver == record.StatusText() {
		// A zero format marks it as yet to be stored.
		t.stored = t.lastStatus
		t.stored.Format = 0
	}
	t.status, t.lastStatus = t.stored, t.stored
	a.readSettings(t)
	if t.policy.Settings.Enabled && (record.Object == nil || len(record.Object.OwnerReferences) == 0) {
		if err := a.ensureRecord(ctx, t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// track returns a Deployment's tracker, and makes one if it is wanted.
func (a *Applier) track(key client.ObjectKey, d *appsv1.Deployment, wanted bool) *tracker {
	a.lock.Lock()
	defer a.lock.Unlock()
	if t := a.trackers[key]; t != nil && t.uid == d.UID {
		return t
	}
	if delete(a.trackers, key); wanted {
		a.trackers[key] = &tracker{uid: d.UID, observer: load.Observer{WarmUp: a.Config.WarmUp}, told: map[problemKey]told{}, overwritten: map[types.UID]string{}}
	}
	return a.trackers[key]
}

func (a *Applier) forget(key client.ObjectKey) {
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.trackers, key)
	delete(a.beforeOptIn, key)
}

// stale is true while a cache still holds what the last tick wrote over.
func (t *tick) stale() bool {
	objects := []client.Object{t.Deployment}
	if t.record.Object != nil {
		objects = append(objects, t.record.Object)
	}
	for _, hpa := range t.hpas {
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
// the Deployment is still scaled on live usage.
func (a *Applier) ensureRecord(ctx context.Context, t *tick) error {
	if !t.now.Before(t.ensureAfter) {
		record, err := store.Ensure(ctx, a.uncached, a.Kube, t.Deployment, maps.Clone(t.lastControls))
		if t.refused = err; err == nil {
			t.record = record
			// One that already has a status was only missing from the cache.
			if _, readable := record.Status(); readable {
				return errStale
			}
			return nil
		}
		t.ensureAfter = t.now.Add(4 * a.Interval)
	}
	return nil
}
