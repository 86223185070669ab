// Package applier follows schedules: it observes each opted-in workload, asks decide.Step, and writes the difference.
package applier

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Component is the applier's name in Events and in managed fields.
const Component = "tidetable-applier"

// catchUp is how long a cache is given to show a write.
const catchUp = 100 * time.Millisecond

// Options are all that an Applier depends on.
type Options struct {
	Kube client.Client
	// Live answers queries for usage, in their order.
	Live   func(context.Context, []prom.Query) []prom.Reading
	Config config.Config
	// Install is the namespace that tells this install from another, or "".
	Install string
	// Placeholders names the PodTemplate, in the install's namespace, that turns them on.
	Placeholders string
	// Interval is the time between two calls of Measure.
	Interval time.Duration
	Now      func() time.Time
	Log      *slog.Logger
}

// An Applier decides for a fleet. Measure reads usage for all of it, and Reconcile decides for one workload.
type Applier struct {
	Options
	// prometheus holds the Services that it reads, as last seen.
	prometheus atomic.Pointer[[]settings.Service]
	defaults   settings.Install
	// Run replaces these, to read from its caches and to keep Events off the path of a scale.
	uncached client.Reader
	surround func(context.Context, *workload.Workload) error
	byTarget func(workload.Ref) []client.ListOption
	publish  func(context.Context, *corev1.Event)
	// unread is signalled when a workload has queries that Measure has not yet seen.
	unread  chan struct{}
	metrics *metrics
	// scaling counts the writes of a count that are under way.
	scaling atomic.Int32

	homes homes
	// unserved holds the kinds that the cluster lacks, or that the install has no right to.
	unserved sync.Map

	lock     sync.Mutex
	trackers map[workload.Ref]*tracker
	// beforeOptIn holds the counts that workloads ran just before they were annotated.
	beforeOptIn map[workload.Ref]int32
}

// New returns an Applier that knows nothing yet, and so lowers no count for a full scale-down delay.
func New(options Options) *Applier {
	a := &Applier{
		Options: options, defaults: options.Config.Install(), uncached: options.Kube, unread: make(chan struct{}, 1),
		trackers: map[workload.Ref]*tracker{}, beforeOptIn: map[workload.Ref]int32{},
		homes: homes{read: map[string]workload.Home{}, told: map[problemKey]time.Time{}},
	}
	a.Kube = client.WithFieldOwner(options.Kube, Component)
	a.metrics, a.publish = newMetrics(a), a.createEvent
	a.byTarget = func(workload.Ref) []client.ListOption { return nil }
	a.surround = func(ctx context.Context, w *workload.Workload) error {
		one := []*workload.Workload{w}
		return errors.Join(workload.AddPods(ctx, a.Kube, w.Namespace, one), workload.AddHPAs(ctx, a.Kube, w.Namespace, one), workload.AddClaims(ctx, a.Kube, w.Namespace, one),
			workload.AddBudgets(ctx, a.Kube, w.Namespace, one), workload.AddVolumes(ctx, a.Kube, one))
	}
	a.prometheus.Store(new(workload.ServicesAt(a.Install, a.Config.Prometheus.URL, a.Config.Prometheus.LiveURL)))
	return a
}

// install returns what settings are read against.
func (a *Applier) install() settings.Install {
	install := a.defaults
	install.Prometheus = *a.prometheus.Load()
	return install
}

// findPrometheus reads which pods it is, so that it is never scaled.
func (a *Applier) findPrometheus(ctx context.Context) error {
	services, err := workload.ReadSelectors(ctx, a.uncached, *a.prometheus.Load())
	a.prometheus.Store(&services)
	return err
}

// A tick is one decision for one workload, and all that went into it.
type tick struct {
	*tracker
	*snapshot.Snapshot
	// hpa is the first of its HPAs, or nil.
	hpa *workload.HPA
	// next is what the status is to become.
	next store.Status
	// onRecord is what the ConfigMap holds, which lags behind Status while writes are refused.
	onRecord store.Status
	// ownCount is set where the count that was just taken for the opt-in's had been Tidetable's own doing.
	ownCount    bool
	observation decide.Observation
	problems    []problem
	// unmeasured is set until Measure has answered every query once, and done when no more ticks are needed.
	unmeasured, done bool
	// crowded is set where the count was written while many others were.
	crowded bool
	// woken is set once a count of 0 has been raised, whatever fails after that.
	woken bool
	// givingWay is set while real pods take the placeholders' room.
	givingWay bool
}

// Reconcile decides one tick for one workload.
func (a *Applier) Reconcile(ctx context.Context, ref workload.Ref) (reconcile.Result, error) {
	t, err := a.read(ctx, ref)
	if t != nil {
		err = a.apply(ctx, t)
	} else if err == nil {
		err = errors.Join(a.abandon(ctx, ref), a.dropRoom(ctx, ref))
	}
	switch {
	case errors.Is(err, errStale) || apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: catchUp}, nil
	case t == nil || t.done:
		return reconcile.Result{}, err
	case err != nil && ctx.Err() == nil:
		// The next tick tries again. A backoff that grew past it would make a rise late.
		a.Log.Error("could not apply", "deployment", ref.String(), "error", err)
	}
	return reconcile.Result{RequeueAfter: t.untilNext(a.Interval)}, nil
}

func (a *Applier) apply(ctx context.Context, t *tick) error {
	if aside, err := a.standsAside(ctx, t); aside {
		return err
	}
	if !t.Policy.Settings.Enabled && !t.Status.Active {
		return errors.Join(a.leave(ctx, t), a.dropRoom(ctx, t.Ref))
	}
	if t.next.Controls = t.Controls; t.Newest != nil {
		t.next.Revision = t.Newest.Revision
	}
	a.chooseSizes(ctx, t)
	if a.observe(t); len(t.Sizing.Sizes) > 0 {
		t.Policy = t.Policy.ForOwnResize(t.observation.Usage)
	}
	state, err := a.decide(ctx, t)
	if err != nil {
		return err
	}
	switch d := t.next.Decision; {
	case d.Write:
		err = a.write(ctx, t)
	case d.Wake:
		err = a.scale(ctx, t, d.Replicas)
	case d.HandBack:
		err = a.handBack(ctx, t)
	}
	if apierrors.IsConflict(err) {
		return err
	}
	if err == nil {
		t.state = state
	} else {
		t.warn("WriteFailed", "", "could not write the count: "+err.Error())
	}
	if err == nil || t.woken || t.Replicas > 0 {
		t.noteSleep()
	}
	a.syncMark(ctx, t)
	a.giveBackUnused(ctx, t)
	a.resize(ctx, t)
	a.holdRoom(ctx, t)
	t.diagnose()
	return errors.Join(err, a.report(ctx, t))
}

// decide stores Active before the first scale, and Asleep and the workload's mark before a 0, so that a restarted applier
// still hands back and wakes.
func (a *Applier) decide(ctx context.Context, t *tick) (state decide.State, err error) {
	t.next.Decision, state = decide.Step(t.Now, t.Policy, t.state, t.observation)
	d := t.next.Decision
	fallsAsleep := d.Sleep && !t.asleep()
	if !d.Write || t.onRecord.Active && t.onRecord.Install == a.Install && !fallsAsleep {
		return state, nil
	}
	if t.next.Active = true; fallsAsleep {
		t.noteSleep()
	}
	if err := a.saveStatus(ctx, t); err != nil {
		return state, err
	}
	unrecorded := t.refused
	if unrecorded == nil && fallsAsleep {
		unrecorded = a.mark(ctx, t)
	}
	if unrecorded == nil || apierrors.IsConflict(unrecorded) {
		return state, unrecorded
	}
	// With nothing stored, each restart would take the last surge's count for the one at opt-in.
	if t.ownCount && t.refused != nil {
		t.optInWith(0)
	}
	t.Policy.Unrecorded, t.Policy.Sleepless = !t.onRecord.Active, fallsAsleep
	t.next.Sleep, t.lastStatus.Sleep = t.Policy.Sleep, t.Policy.Sleep
	t.next.Decision, state = decide.Step(t.Now, t.Policy, t.state, t.observation)
	return state, nil
}

// untilNext is the time to the next rise or expiry. Measure brings the ordinary ticks; this also
// keeps them coming while Prometheus is slow.
func (t *tick) untilNext(interval time.Duration) time.Duration {
	next := t.Now.Add(2 * interval)
	if !t.Policy.Settings.Enabled {
		return 2 * interval
	}
	if t.givingWay {
		next = t.Now.Add(min(interval, 2*time.Second))
	}
	if pin := t.next.Controls.Pin; pin != nil && pin.InForce() && pin.Until.Before(next) {
		next = pin.Until
	}
	next, _ = t.Policy.NextRise(t.Now, next)
	return max(next.Sub(t.Now), time.Millisecond)
}
