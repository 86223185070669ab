package applier

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// A Server is how an applier's process meets the cluster.
type Server struct {
	Kube                          *rest.Config
	Prometheus                    *prom.Client
	LeaderElect                   bool
	LeaderElectionNamespace       string
	MetricsAddress, HealthAddress string
	// Lacking names the scalable resources that the cluster did not have at the start.
	Lacking []string
}

// noAddress turns a server off.
const noAddress = "0"

// Run applies until the context ends, or the lease is lost. It supplies the options' Kube and Live.
func Run(ctx context.Context, server Server, options Options) error {
	mgr, err := manager.New(server.Kube, manager.Options{
		Scheme:                 workload.Scheme(),
		Cache:                  cacheOptions(options),
		Client:                 client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics:                metricsserver.Options{BindAddress: noAddress},
		HealthProbeBindAddress: server.HealthAddress,
		LeaderElection:         server.LeaderElect, LeaderElectionNamespace: server.LeaderElectionNamespace,
		LeaderElectionID: Component, LeaderElectionReleaseOnCancel: true,
		LeaderElectionLabels: map[string]string{store.ManagedByKey: store.ManagedBy},
	})
	if err != nil {
		return fmt.Errorf("connect to the cluster: %w", err)
	}
	metricsAPI, err := metricsclient.NewForConfig(server.Kube)
	if err != nil {
		return err
	}
	options.Kube = mgr.GetClient()
	options.Live = func(ctx context.Context, queries []prom.Query) []prom.Reading {
		return server.Prometheus.LiveOrInstead(ctx, queries, metricsAPI, queryTimeout(options.Interval))
	}
	a := New(options)
	a.uncached, server.Prometheus.Observe = mgr.GetAPIReader(), a.metrics.observe
	err = errors.Join(
		a.watch(ctx, mgr),
		mgr.Add(a.queueEvents()),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return server.awaitLacking(ctx, 2*options.Interval) })),
		a.metrics.register(runtimemetrics.Registry),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		// A standby is ready too, so that a rollout of the applier can go on.
		mgr.AddReadyzCheck("caches", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
			defer cancel()
			if !mgr.GetCache().WaitForCacheSync(ctx) {
				return errors.New("the caches are still filling")
			}
			return nil
		}),
	)
	if err == nil && server.MetricsAddress != noAddress {
		err = mgr.Add(a.metrics.server(server.MetricsAddress, runtimemetrics.Registry))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// queryTimeout is how long a round of queries may take before usage is unknown.
func queryTimeout(interval time.Duration) time.Duration { return max(interval, 5*time.Second) }

// queueEvents has Events written in the background, so that a fleet that is due at once is scaled first.
func (a *Applier) queueEvents() manager.RunnableFunc {
	events := make(chan *corev1.Event, 10_000)
	a.publish = func(_ context.Context, event *corev1.Event) {
		select {
		case events <- event:
		default:
			a.Log.Warn("dropped an Event, as too many are waiting", "reason", event.Reason)
		}
	}
	return func(ctx context.Context) error {
		// Those that are waiting at shutdown get a moment more.
		writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })
		for writing.Err() == nil && (ctx.Err() == nil || len(events) > 0) {
			select {
			case event := <-events:
				a.createEvent(writing, event)
			case <-ctx.Done():
			}
		}
		return nil
	}
}
