package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cli/checks"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// prometheusTimeout is how long Prometheus is given for the probe, and again for live usage.
const prometheusTimeout = 15 * time.Second

// gatherPrometheus probes an install's Prometheus, and marks the workloads for which it has nothing.
func (in gatherer) gatherPrometheus(ctx context.Context, cfg config.Config, checked []*checks.Workload) checks.Prometheus {
	p := checks.Prometheus{ConfiguredScrape: cfg.Prometheus.ScrapeInterval, ReachedInCluster: slices.ContainsFunc(checked, readsPrometheus)}
	var queries []prom.Query
	var owners []*checks.Workload
	for _, one := range checked {
		w := one.Workload
		for _, measure := range w.Measures(one.Policy.Settings) {
			if measure.Err == nil && len(w.States().Serving()) > 0 {
				queries, owners = append(queries, prom.NewQuery(w, measure)), append(owners, one)
			}
		}
	}
	prometheus, err := in.Prometheus(cfg)
	p.Err = err
	if err != nil {
		return p
	}
	probing, cancel := context.WithTimeout(ctx, prometheusTimeout)
	defer cancel()
	if p.Probe, p.Err = prometheus.Probe(probing, queries, in.Env.Now()); p.Err != nil || p.Probe.Series == 0 {
		return p
	}
	measuring, cancel := context.WithTimeout(ctx, prometheusTimeout)
	defer cancel()
	for i, reading := range prometheus.Live(measuring, queries) {
		if why := whyUnmeasured(owners[i], queries[i], reading, cfg.WarmUp); why != "" {
			if owners[i].Unmeasured == nil {
				owners[i].Unmeasured = map[string]string{}
			}
			owners[i].Unmeasured[queries[i].Measure.Target] = why
		}
	}
	return p
}

// readsPrometheus reports whether a running applier has the workload's usage, and not from the metrics API.
func readsPrometheus(w *checks.Workload) bool {
	return w.Decided() && slices.ContainsFunc(w.Status.Usage, func(u tick.UsageStatus) bool { return u.Known }) &&
		!w.Status.Problems.Has(problem.PrometheusUnavailable)
}

func whyUnmeasured(w *checks.Workload, query prom.Query, reading prom.Reading, warmUp time.Duration) string {
	if reading.Err != nil {
		return reading.Err.Error()
	}
	serving := w.States().Serving()
	live := load.Sum(w.Now, serving, reading.ByPod(query), load.Timing{WarmUp: warmUp, Scrape: reading.Scrape, Span: reading.Span})
	if !settings.IsBuiltIn(query.Measure.Target) || live.Missing == 0 {
		return ""
	}
	return fmt.Sprintf("Prometheus has no fresh %s usage for %d of %d pods", query.Measure.Target, live.Missing, live.Warm)
}
