// Package webhook stamps the default count on workloads that opt in, keeps an apply from shrinking them or lowering
// their HPAs' raised minimums, sizes new pods, and warns of bad settings. It never denies a request.
//
// Its names are for Tidetable's own use, and may change in any release.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Options say where the webhook runs, and what its install has set for every workload.
type Options struct {
	// Namespace and Name are those of its Service and its Secret. Name is also its MutatingWebhookConfiguration's.
	Namespace, Name string
	// Address serves admission of every kind at /deployments, MetricsAddress /metrics, and HealthAddress /healthz and /readyz.
	Address, MetricsAddress, HealthAddress string

	// Defaults holds settings by key, without the annotations' prefix.
	Defaults map[string]string
	// Queries names the queries that a target may use.
	Queries []string
	// PlannerPeriod is the time between the planner's runs, or zero if unknown.
	PlannerPeriod time.Duration
	// PrometheusURLs are where the install reads usage. What serves them is never stamped.
	PrometheusURLs []string
}

// Run serves the webhook, with a certificate that it issues and renews itself.
// When the context ends, it finishes the requests in flight and returns. A process can call it once.
func Run(ctx context.Context, cluster *rest.Config, options Options) (err error) {
	host, port, err := splitAddress(options.Address)
	if err != nil {
		return err
	}
	serving := &certificate{}
	if serving.dir, err = os.MkdirTemp("", "tidetable-webhook-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(serving.dir)) }()

	cluster = rest.CopyConfig(cluster)
	cluster.Wrap(func(next http.RoundTripper) http.RoundTripper { return onlyNamed{options.Name, next} })
	mgr, err := manager.New(cluster, manager.Options{
		Cache:                  cache.Options{DefaultNamespaces: map[string]cache.Config{options.Namespace: {}}},
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.HealthAddress,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){serving.configure}}),
	})
	if err != nil {
		return err
	}

	latency := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tidetable_admission_duration_seconds",
		Help:    "How long the webhook took to answer.",
		Buckets: []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5},
	}, nil)
	install := settings.Install{
		Defaults: options.Defaults, Queries: options.Queries, PlannerPeriod: options.PlannerPeriod,
		Prometheus: workload.ServicesAt(options.Namespace, options.PrometheusURLs...),
	}
	reviews := reviewer{install, mgr.GetAPIReader(), newNamespaces(mgr.GetAPIReader())}
	server := mgr.GetWebhookServer()
	server.Register("/deployments", promhttp.InstrumentHandlerDuration(latency, &admission.Webhook{Handler: failOpen(reviews.review)}))

	if err := errors.Join(
		metrics.Registry.Register(latency),
		serving.manage(mgr, types.NamespacedName{Namespace: options.Namespace, Name: options.Name}),
		mgr.AddHealthzCheck("running", healthz.Ping),
		// This one completes a handshake, so it fails until there is a certificate.
		mgr.AddReadyzCheck("serving", server.StartedChecker()),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func splitAddress(address string) (string, int, error) {
	host, portText, splitErr := net.SplitHostPort(address)
	port, parseErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || parseErr != nil || port == 0 {
		return "", 0, fmt.Errorf("cannot serve at %q; write a host and a port, such as :9443", address)
	}
	return host, int(port), nil
}
