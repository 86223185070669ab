package applier

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// observe fills in the tick's observation.
func (a *Applier) observe(t *tick) {
	pods := t.States()
	t.Policy.TimeToStart, t.observer.Doubles = pods.TimeToStart(), t.Doubles
	writer := workload.LastWriter(t.Object.GetManagedFields())
	t.observation = decide.Observation{Replicas: t.Replicas, Applied: !writer.Scaled, Writer: writer, RollingOut: t.RollingOut}
	t.observeHPA()

	var targets []load.Measured
	var queries []prom.Query
	for _, measure := range append(t.Measures(t.Policy.Settings), t.WorkMeasures(t.Policy.Settings)...) {
		targets = append(targets, load.Measured{Usage: measure.Usage()})
		if measure.Err != nil && !t.asleep() {
			t.warn(string(decide.UsageUnknown), measure.Err.Error(), measure.Err.Error())
		} else if t.Policy.Reads(measure.Target, t.Replicas, t.hpa != nil) {
			queries = append(queries, prom.NewQuery(t.Workload, measure))
		}
	}
	readings := a.exchange(t.tracker, slices.Concat(queries, t.guardQueries()))
	a.observeGuard(t, readings)
	for _, query := range queries {
		r, ok := readings[query.Measure.Target]
		if t.unmeasured = t.unmeasured || !ok; ok {
			i := slices.IndexFunc(targets, func(m load.Measured) bool { return m.Target == query.Measure.Target })
			targets[i].Reading = a.vet(t, query, r)
		}
	}
	t.observation.Unread = t.unmeasured
	t.observation.Seen = t.observer.Observe(t.Now, t.observation.Replicas, pods, t.Policy.Lookahead(), targets)
	if usage, own := t.observation.Usage, len(t.Policy.Settings.Targets); len(usage) > own {
		t.observation.Usage, t.observation.CPU = usage[:own], &usage[own]
	}
}

func (t *tick) observeHPA() {
	t.next.HPA, t.next.HPAController = "", ""
	if t.hpa != nil {
		t.next.HPA, t.next.HPAController = t.hpa.Name, t.hpa.Controller
		t.next.ReplacedHPA = t.hpa.OwnersSpec()
		t.observation.HPA = &decide.HPA{Min: t.hpa.OriginalMin(), Floor: t.hpa.Floor(), Max: t.hpa.Spec.MaxReplicas, Exported: t.hpa.Controller != "", WentToZero: t.hpa.WentToZero()}
		if !t.Status.Sleep.Asleep {
			t.observation.Writer = workload.LastWriter(t.hpa.ManagedFields)
		}
		if floor := t.Status.ExportedFloor(); t.hpa.Controller != "" && t.Status.HPA == t.hpa.Name && floor > 0 {
			t.observation.HPA.Floor = floor
		}
	}
	// The count that was remembered was of the other kind.
	if t.hpaName != t.next.HPA {
		t.hpaName, t.state = t.next.HPA, decide.State{Broke: t.state.Broke}
	}
}

// vet returns a reading's samples, and warns of what is wrong with it.
func (a *Applier) vet(t *tick, query prom.Query, r reading) *load.Reading {
	switch {
	case r.Err != nil:
		t.warnUnknown("error", query.Measure.Target, r.Err.Error())
		return &load.Reading{Failed: true}
	case a.isStale(t, r):
		t.warnUnknown("stale", query.Measure.Target, "Prometheus is slow to answer; check its load")
		return &load.Reading{Failed: true}
	case r.Instead != nil:
		t.warn("PrometheusUnavailable", "", "live usage comes from the metrics API for now: "+r.Instead.Error())
	}
	t.compareContainers(query, r.Reading)
	return r.Of(query, r.at)
}

func (a *Applier) isStale(t *tick, r reading) bool {
	return t.Now.Sub(r.at) > 2*a.Interval+queryTimeout(a.Interval)
}

func (t *tick) warnUnknown(kind, target, message string) {
	t.warn(string(decide.UsageUnknown), kind+target, fmt.Sprintf("%s usage is unknown: %s", target, message))
}

// compareContainers warns where the chosen container is not the one that fills up first.
func (t *tick) compareContainers(query prom.Query, r prom.Reading) {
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
		t.warn("BusierContainer", m.Target+fullest, fmt.Sprintf(
			"container %s uses %.0f%% of its %s request and %s only %.0f%%, so scaling on %[4]s reacts later than scaling on the pod; "+
				"raise the request of %[1]s, or remove %[6]scontainer", fullest, 100*share(fullest), m.Target, m.Only, 100*share(m.Only), settings.Prefix))
	}
}
