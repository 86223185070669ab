package offline

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

var errNoWorkload = errors.New("no workload was found; check -n and -l, or try -A")

// connectPrometheus also refuses a bad --set, before any workload is read.
func connectPrometheus(ctx context.Context, c *kube.Cluster, overrides []string) (config.Config, *prom.Client, error) {
	cfg, _, err := c.InstallConfig(ctx)
	if err != nil {
		return cfg, nil, err
	}
	if cfg.Prometheus.URL == "" {
		return cfg, nil, errors.New("no install names a Prometheus; give --prometheus-url, such as http://prometheus-operated.monitoring.svc:9090")
	}
	if _, err := settings.Parse(nil, cfg.Install()).Override(overrides); err != nil {
		return cfg, nil, err
	}
	prometheus, err := c.Prometheus(cfg)
	return cfg, prometheus, err
}

// snapshotOf does without Tidetable's records where they may not be read.
func snapshotOf(ctx context.Context, reader client.Reader, now time.Time, w *workload.Workload) *snapshot.Snapshot {
	if read, err := snapshot.Read(ctx, reader, now, w); err == nil {
		return read
	}
	return snapshot.Of(now, w, nil)
}
