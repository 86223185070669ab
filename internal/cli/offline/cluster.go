package offline

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

var errNoWorkload = errors.New("no workload was found; check -n and -l, or try -A")

// connectPrometheus also refuses a bad --set, before any workload is read.
func connectPrometheus(c *kube.Cluster, cfg config.Config, overrides []string) (*prom.Client, error) {
	if cfg.Prometheus.URL == "" {
		return nil, errors.New("no install names a Prometheus; give --prometheus-url, such as http://prometheus-operated.monitoring.svc:9090")
	}
	if _, err := settings.Parse(nil, cfg.Install()).Override(overrides); err != nil {
		return nil, err
	}
	return c.Prometheus(cfg)
}

// readSizeRules goes on without those that cannot be read.
func readSizeRules(ctx context.Context, env term.Env, c *kube.Cluster) *workload.SizeRules {
	var rules workload.SizeRules
	for _, namespace := range c.Scope() {
		if err := rules.Read(ctx, c.Client, namespace); err != nil {
			term.Warn(env, "LimitRanges and quotas are not all checked: "+err.Error())
		}
	}
	return &rules
}

// snapshotOf does without Tidetable's records where they may not be read.
func snapshotOf(ctx context.Context, reader client.Reader, now time.Time, w *workload.Workload) *snapshot.Snapshot {
	if read, err := snapshot.Read(ctx, reader, now, w); err == nil {
		return read
	}
	return snapshot.Of(now, w, nil)
}
