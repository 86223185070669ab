package applier

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// observe gives a snapshot the latest readings, and returns the queries that are to be read for it from now on.
func (a *Applier) observe(t *tracker, s *snapshot.Snapshot, in *tick.Snapshot) (queries []prom.Query) {
	if !in.Managed() {
		return nil
	}
	pods, readings, measured := s.States(), a.readingsOf(t), &in.Measured
	in.Policy.TimeToStart, t.observer.Doubles = pods.TimeToStart(), s.Doubles
	var targets []load.Measured
	measures := append(s.Measures(in.Policy.Settings), s.WorkMeasures(in.Policy.Settings)...)
	if backlog := in.Policy.Settings.Backlog.Query; backlog != "" {
		measures = append(measures, workload.Measure{Target: backlog})
	}
	for _, measure := range measures {
		target := load.Measured{Usage: measure.Usage()}
		if measure.Err != nil && !in.Asleep() {
			measured.Problems.Add(problem.UsageUnknown.From(measure.Err.Error()).About(measure.Err.Error()))
		} else if in.Policy.Reads(measure.Target, s.Replicas) {
			query := prom.NewQuery(s.Workload, measure)
			queries = append(queries, query)
			if r, ok := readings.of(measure.Target); ok {
				target.Reading = a.vet(s.Now, query, r, &measured.Problems)
			} else {
				measured.Unread = true
			}
		}
		targets = append(targets, target)
	}
	measured.Seen = t.observer.Observe(s.Now, s.Replicas, pods, in.Policy.Lookahead(), targets)
	if !in.WatchesGuard() {
		return queries
	}
	guard := in.Policy.Settings.Guard.Query
	switch r, ok := readings.of(guard); {
	case !ok || a.isStale(s.Now, r):
	case r.Err != nil:
		measured.NoGuard = r.Err.Error()
	default:
		measured.Guard = &r.Total
	}
	return append(queries, prom.NewQuery(s.Workload, workload.Measure{Target: guard}))
}

// vet returns a reading's samples, and notes what is wrong with it.
func (a *Applier) vet(now time.Time, query prom.Query, r reading, found *problem.List) *load.Reading {
	target := query.Measure.Target
	switch {
	case r.Err != nil:
		found.Add(problem.UsageUnknown.From(target + " usage is unknown: " + r.Err.Error()).About("error " + target))
		return &load.Reading{Failed: true}
	case a.isStale(now, r):
		found.Add(problem.UsageUnknown.WithFix(target+" usage is unknown: Prometheus is slow to answer", "check its load").About("stale " + target))
		return &load.Reading{Failed: true}
	case r.Instead != nil:
		found.Add(problem.PrometheusUnavailable.From("live usage comes from the metrics API for now: " + r.Instead.Error()))
	}
	compareContainers(query, r.Reading, found)
	return r.Of(query, r.at)
}

func (a *Applier) isStale(now time.Time, r reading) bool {
	return now.Sub(r.at) > 2*a.Interval+queryTimeout(a.Interval)
}

// compareContainers warns where the chosen container is not the one that fills up first.
func compareContainers(query prom.Query, r prom.Reading, found *problem.List) {
	m := query.Measure
	if m.Only == "" || m.Requests[m.Only] == 0 || len(query.Pods) == 0 {
		return
	}
	share := func(container string) (mean float64) {
		for _, pod := range query.Pods {
			mean += r.Pods[pod][container] / m.Requests[container] / float64(len(query.Pods))
		}
		return mean
	}
	fullest := slices.MaxFunc(slices.Sorted(maps.Keys(m.Requests)), func(a, b string) int { return cmp.Compare(share(a), share(b)) })
	// The margin keeps noise between two equal or idle containers from warning.
	if share(fullest) > share(m.Only)+0.05 {
		found.Add(problem.BusierContainer.From(fmt.Sprintf(
			"container %s uses %.0f%% of its %s request and %s only %.0f%%, so scaling on %[4]s reacts later than scaling on the pod; "+
				"raise the request of %[1]s, or remove %[6]scontainer", fullest, 100*share(fullest), m.Target, m.Only, 100*share(m.Only), settings.Prefix)).About(m.Target + fullest))
	}
}
