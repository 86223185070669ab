package kube

import (
	"cmp"
	"context"
	"time"

	"github.com/tidetable/tidetable/internal/cli/inspect"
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
	cache, _ := store.GetCache(ctx, in.Client, s.Object)
	step := prom.Resolution(set.Step)
	var series []plan.Series
	for _, m := range s.Measures(set) {
		if m.Err != nil {
			return s, m.Err
		}
		query := prom.NewQuery(s.Workload, m)
		one := plan.Series{Target: schedule.Target{Name: m.Target, Amount: m.Amount, Request: m.Request}, Limit: m.Limit, SeenLive: s.Status.SeenLive[m.Target]}
		if cache != nil {
			one.History = cache.History(prometheus.Identity(query, step))
		}
		if len(one.History.Points) == 0 && !unnamed {
			past := prometheus.History(ctx, []prom.Query{query}, prom.Span{From: s.Now.Add(-set.History).Truncate(step), To: s.Now, Step: step})[0]
			if one.History = past.History.Trimmed(); past.Err != nil {
				return s, past.Err
			}
		}
		series = append(series, one)
	}
	return s.Projected(series, from, to)
}
