// Package applier follows schedules: it observes each opted-in Deployment, asks decide.Step, and writes the difference.
package applier

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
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
	// Interval is the time between two calls of Measure.
	Interval time.Duration
	Now      func() time.Time
	Log      *slog.Logger
}

// An Applier decides for a fleet. Measure reads usage for all of it, and Reconcile decides for one Deployment.
type Applier struct {
	Options
	defaults settings.Install
	// Run replaces these, to read from its caches and to keep Events off the path of a scale.
	uncached client.Reader
	podsOf   func(context.Context, *appsv1.Deployment) (workload.Workload, error)
	hpasOf   func(context.Context, client.ObjectKey) (workload.HPAs, error)
	publish  func(context.Context, *corev1.Event)
	// unread is signalled when a Deployment has queries that Measure has not yet seen.
	unread  chan struct{}
	metrics *metrics
	// scaling counts the writes of a count that are under way.
	scaling atomic.Int32

	lock     sync.Mutex
	trackers map[client.ObjectKey]*tracker
	// beforeOptIn holds the counts that Deployments ran just before they were annotated.
	beforeOptIn map[client.ObjectKey]int32
}

// New returns an Applier that knows nothing yet, and so lowers no count for a full scale-down delay.
func New(options Options) *Applier {
	a := &Applier{
		Options: options, defaults: options.Config.Install(), uncached: options.Kube, unread: make(chan struct{}, 1),
		trackers: map[client.ObjectKey]*tracker{}, beforeOptIn: map[client.ObjectKey]int32{},
	}
	a.Kube = client.WithFieldOwner(options.Kube, Component)
	a.metrics, a.publish = newMetrics(a), a.createEvent
	a.podsOf = func(ctx context.Context, d *appsv1.Deployment) (workload.Workload, error) {
		return workload.Load(ctx, a.Kube, d)
	}
	a.hpasOf = func(ctx context.Context, key client.ObjectKey) (workload.HPAs, error) {
		return workload.LoadHPAs(ctx, a.Kube, key)
	}
	return a
}

// A tick is one decision for one Deployment, and all that went into it.
type tick struct {
	*tracker
	workload.Workload
	now time.Time
	// hpa is the first of hpas, or nil.
	hpa    *workload.HPA
	hpas   workload.HPAs
	record store.Record
	// stored is the status as it was read, and status what it is to become.
	stored, status store.Status
	// onRecord is what the ConfigMap holds, which lags behind stored while writes are refused.
	onRecord store.Status
	// ownCount is set where the count that was just taken for the opt-in's had been Tidetable's own doing.
	ownCount    bool
	policy      decide.Policy
	observation decide.Observation
	problems    []problem
	// unmeasured is set until Measure has answered every query once, and done when no more ticks are needed.
	unmeasured, done bool
	// crowded is set where the count was written while many others were.
	crowded bool
}

// Reconcile decides one tick for one Deployment.
func (a *Applier) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	t, err := a.read(ctx, request.NamespacedName)
	if t != nil {
		err = a.apply(ctx, t)
	} else if err == nil {
		err = a.abandon(ctx, request.NamespacedName)
	}
	switch {
	case errors.Is(err, errStale) || apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: catchUp}, nil
	case t == nil || t.done:
		return reconcile.Result{}, err
	case err != nil && ctx.Err() == nil:
		// The next tick tries again. A backoff that grew past it would make a rise late.
		a.Log.Error("could not apply", "deployment", request.String(), "error", err)
	}
	return reconcile.Result{RequeueAfter: t.untilNext(a.Interval)}, nil
}

func (a *Applier) apply(ctx context.Context, t *tick) error {
	if aside, err := a.standsAside(ctx, t); aside {
		return err
	}
	if !t.policy.Settings.Enabled && !t.stored.Active {
		return a.leave(ctx, t)
	}
	a.resolveControls(t)
	a.observe(t)
	state, err := a.decide(ctx, t)
	if err != nil {
		return err
	}
	switch s := t.policy.Settings; {
	case t.status.Decision.Write:
		err = a.write(ctx, t)
	case t.stored.Active && (!s.Enabled || s.Observe):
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
	a.giveBackUnused(ctx, t)
	t.diagnose()
	return errors.Join(err, a.report(ctx, t))
}

// decide stores Active before the first scale, so that a restarted applier still hands back.
func (a *Applier) decide(ctx context.Context, t *tick) (state decide.State, err error) {
	t.status.Decision, state = decide.Step(t.now, t.policy, t.state, t.observation)
	if !t.status.Decision.Write || t.onRecord.Active && t.onRecord.Install == a.Install {
		return state, nil
	}
	t.status.Active = true
	if err := a.saveStatus(ctx, t); err != nil || t.refused == nil {
		return state, err
	}
	// With nothing stored, each restart would take the last surge's count for the one at opt-in.
	if t.ownCount {
		t.optInWith(0)
	}
	t.policy.Unrecorded = !t.onRecord.Active
	t.status.Decision, state = decide.Step(t.now, t.policy, t.state, t.observation)
	return state, nil
}

// untilNext is the time to the next rise or expiry. Measure brings the ordinary ticks; this also
// keeps them coming while Prometheus is slow.
func (t *tick) untilNext(interval time.Duration) time.Duration {
	next := t.now.Add(2 * interval)
	if !t.policy.Settings.Enabled {
		return 2 * interval
	}
	if pin := t.status.Controls.Pin; pin != nil && pin.InForce() && pin.Until.Before(next) {
		next = pin.Until
	}
	next, _ = t.policy.NextRise(t.now, next)
	return max(next.Sub(t.now), time.Millisecond)
}
