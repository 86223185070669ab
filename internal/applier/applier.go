// Package applier follows schedules: it watches and measures each opted-in workload, asks tick.Step, and performs its writes.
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
	"github.com/tidetable/tidetable/internal/cluster/placeholder"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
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
	uncached   client.Reader
	addRelated func(context.Context, *workload.Workload) error
	byTarget   func(workload.Ref) []client.ListOption
	publish    func(context.Context, *corev1.Event)
	// unread is signalled when a workload has queries that Measure has not yet seen.
	unread  chan struct{}
	metrics *metrics
	// scaling counts the writes of a count that are under way.
	scaling atomic.Int32

	namespaces namespaces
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
		namespaces: namespaces{read: map[string]workload.Namespace{}, told: map[string]time.Time{}},
	}
	a.Kube = client.WithFieldOwner(options.Kube, Component)
	a.metrics, a.publish = newMetrics(a), a.createEvent
	a.byTarget = func(workload.Ref) []client.ListOption { return nil }
	a.addRelated = func(ctx context.Context, w *workload.Workload) error {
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

// Reconcile decides one tick for one workload.
func (a *Applier) Reconcile(ctx context.Context, ref workload.Ref) (reconcile.Result, error) {
	t, s, err := a.read(ctx, ref)
	if s == nil && err == nil {
		err = a.abandon(ctx, ref)
	}
	switch {
	case errors.Is(err, tick.ErrOvertaken) || apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: catchUp}, nil
	case s == nil:
		return reconcile.Result{}, err
	}

	p := &performer{Applier: a, tracker: t, read: s}
	in := s.ForTick()
	in.Install = tick.Install{Namespace: a.Install, Interval: a.Interval, Resize: a.Config.Resize, Placeholders: a.Placeholders != ""}
	in.Workload.BeforeOptIn = a.countBeforeOptIn(ref)
	queries := a.observe(t, s, &in)
	p.readPlaceholders(ctx, &in)

	memory, writes, report := tick.Step(s.Now, in, t.memory)
	a.ask(t, queries, &report)

	t.memory, err = tick.Perform(s.Now, memory, writes, func(w tick.Write) error { return p.perform(ctx, w) })
	if err != nil && !errors.Is(err, errPutOff) {
		if !errors.Is(err, tick.ErrOvertaken) && ctx.Err() == nil {
			a.Log.Error("could not apply", "deployment", ref.String(), "error", err)
		}
		// A backoff that grew would make a rise late.
		return reconcile.Result{RequeueAfter: catchUp}, nil
	}
	if report.Done {
		a.forget(ref)
		return reconcile.Result{}, nil
	}
	a.keep(t, s, &report)
	return reconcile.Result{RequeueAfter: report.UntilNext(s.Now)}, nil
}

// abandon restores the minimums of HPAs whose target is gone, or is no concern of Tidetable's, and ends its
// placeholders. What is owed is on the HPA itself, so nothing else need have survived.
func (a *Applier) abandon(ctx context.Context, target workload.Ref) error {
	hpas, err := workload.ListHPAs(ctx, a.Kube, target.Namespace, a.byTarget(target)...)
	for _, hpa := range hpas.Of(target) {
		if hpa.Marked() {
			a.Log.Info(hpa.GivenBack()+" again", "namespace", hpa.Namespace)
			err = errors.Join(err, hpa.GiveBack(ctx, a.Kube))
		} else {
			err = errors.Join(err, hpa.Disown(ctx, a.Kube))
		}
	}
	if a.Placeholders == "" || target.Kind == nil {
		return err
	}
	set, unread := a.placeholders().Get(ctx, target)
	return errors.Join(err, unread, set.Delete(ctx))
}

func (a *Applier) placeholders() placeholder.Pool {
	return placeholder.Pool{Kube: a.Kube, Uncached: a.uncached, Namespace: a.Install, Template: a.Placeholders}
}
