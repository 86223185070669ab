package kube

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/history"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/schedule"
)

// Project forecasts a span beyond a subject's schedule, from the planner's cache or else from Prometheus. The subject
// must have its pods. On an error it is returned as it is.
func (in *Inspector) Project(ctx context.Context, s *inspect.Subject, from, to time.Time) (*inspect.Subject, error) {
	cfg, set := in.Serving(in.Installs, s.Namespace).Config, s.Policy.Settings
	// The cache is keyed by query, and naming one takes no address.
	unnamed := cfg.Prometheus.URL == ""
	cfg.Prometheus.URL = cmp.Or(cfg.Prometheus.URL, "http://prometheus.invalid")
	prometheus, err := in.Prometheus(cfg)
	if err != nil {
		return s, err
	}
	var series []plan.Series
	var queries []prom.Query
	for _, m := range s.Measures(set) {
		if m.Err != nil {
			return s, m.Err
		}
		queries = append(queries, prom.NewQuery(s.Workload, m))
		series = append(series, plan.Series{Target: schedule.Target{Name: m.Target, Amount: m.Amount, Request: m.Request}, Limit: m.Limit, SeenLive: s.Status.SeenLive[m.Target]})
	}
	cache, _ := store.GetCache(ctx, in.Client, s.Object)
	reader := history.Reader{Prometheus: prometheus, Now: s.Now}
	past := reader.Open(cache, queries, set.History, prom.Resolution(set.Step))
	// The last hours add nothing to a forecast of days, so a fleet's caches spare Prometheus altogether.
	past.CacheSuffices = true
	if unnamed {
		past.Err = errors.New("its history is not cached, and no Prometheus is named")
	}
	reader.Read(ctx, &past)
	for i, one := range past.Series {
		if len(one.History.Points) == 0 && past.Err != nil {
			return s, past.Err
		}
		series[i].History = past.Counted(i)
	}
	return s.Projected(series, from, to)
}
