package applier

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/demand"
	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/internal/workload"
)

// doubtZerosFor is how long after Prometheus comes back a usage of exactly zero is taken for its warm-up.
const doubtZerosFor = 5 * time.Minute

// observe fills in the tick's observation.
func (a *Applier) observe(t *tick) {
	d := t.Deployment
	t.policy.TimeToStart = t.TimeToStart()
	t.observation = decide.Observation{
		Replicas: workload.Replicas(d), Applied: !workload.LastWriter(d.ManagedFields).Scaled,
		Failing: t.Failing(t.now, t.policy.Lookahead()), RollingOut: t.RollingOut(),
	}
	t.observeHPA()
	t.departures.See(t.now, len(t.Serving()))

	measures := t.Measures(t.policy.Settings)
	var queries []usage.Query
	for _, measure := range measures {
		u := decide.Usage{Target: measure.Target, Amount: measure.Amount, Request: measure.Request, Limit: measure.Limit}
		t.observation.Usage = append(t.observation.Usage, u)
		if measure.Err != nil {
			t.warn(string(decide.UsageUnknown), measure.Err.Error(), measure.Err.Error())
		} else if t.hpa == nil && t.policy.Settings.Enabled {
			queries = append(queries, usage.NewQuery(t.Workload, measure))
		}
	}
	readings := a.exchange(t.tracker, queries)
	for _, query := range queries {
		r, ok := readings[query.Measure.Target]
		if t.unmeasured = t.unmeasured || !ok; ok {
			i := slices.IndexFunc(measures, func(m workload.Measure) bool { return m.Target == query.Measure.Target })
			a.observeUsage(t, &t.observation.Usage[i], query, r)
		}
	}
}

func (t *tick) observeHPA() {
	t.status.HPA, t.status.HPAController = "", ""
	if t.hpa != nil {
		t.status.HPA, t.status.HPAController = t.hpa.Name, t.hpa.Controller
		t.observation.HPA = &decide.HPA{Min: t.hpa.OriginalMin(), Floor: t.hpa.Floor(), Max: t.hpa.Spec.MaxReplicas}
		// A floor that is only exported lives in the status.
		if t.hpa.Controller != "" && t.stored.HPA == t.hpa.Name && t.stored.Decision.Write {
			t.observation.HPA.Floor = t.stored.Decision.Replicas
		}
	}
	// The count that was remembered was of the other kind.
	if t.hpaName != t.status.HPA {
		t.hpaName, t.state, t.contest = t.status.HPA, decide.State{}, contest{}
	}
}

func (a *Applier) observeUsage(t *tick, u *decide.Usage, query usage.Query, r reading) {
	blind := func(kind, message string) {
		t.blindAt = t.now
		t.warn(string(decide.UsageUnknown), kind+u.Target, fmt.Sprintf("%s usage is unknown: %s", u.Target, message))
	}
	switch {
	case r.Err != nil:
		blind("error", r.Err.Error())
		return
	case t.now.Sub(r.at) > 2*a.Interval+queryTimeout(a.Interval):
		blind("stale", "Prometheus is slow to answer; check its load")
		return
	case r.Instead != nil:
		t.warn("PrometheusUnavailable", "", "live usage comes from the metrics API for now: "+r.Instead.Error())
	}

	serving := t.Serving()
	if settings.IsBuiltIn(u.Target) {
		timing := demand.Timing{WarmUp: a.Config.WarmUp, Scrape: r.Scrape}
		live := demand.Sum(r.at, serving, r.ByPod(query), timing)
		u.Total, u.Pods, u.Known = live.Total, live.Pods, live.Known()
		u.Unshown = live.Arriving + t.departures.Unshown(r.at, timing)
		if live.Missing > 0 {
			blind("missing", fmt.Sprintf("Prometheus has no fresh number for %d of %d pods; check that it scrapes cAdvisor on every node", live.Missing, live.Warm))
		}
		t.compareContainers(query, r.Reading)
	} else {
		u.Total, u.Pods, u.Known = r.Total, float64(len(serving)), true
	}
	if u.Total == 0 && t.now.Sub(t.blindAt) < doubtZerosFor {
		u.Known = false
	}
}

// compareContainers warns where the chosen container is not the one that fills up first.
func (t *tick) compareContainers(query usage.Query, r usage.Reading) {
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
