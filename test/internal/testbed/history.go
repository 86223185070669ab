package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

const longestHistory = 60 * 24 * time.Hour

// staleMarker is the NaN by which Prometheus knows that a series has ended.
var staleMarker = math.Float64frombits(0x7ff0000000000002)

// A History is a Deployment's past under its present Model.
type History struct {
	// Span is its length, at most 60 days.
	Span time.Duration
	// End defaults to when the Deployment was made, where the live samples begin.
	End time.Time
	// Every is the scrape interval. It defaults to 1s for a span of some hours, and grows to 30s for weeks.
	Every time.Duration
	// Replicas defaults to 1. Pods come and go as it changes, and new ones take their StartTime.
	Replicas func(time.Time) int
	// Missing tells when nothing was scraped.
	Missing func(time.Time) bool
	// Replaced returns when the pod in a place, counted from 0, gives way to a new one.
	Replaced func(place int) time.Time
	// Repeated adds a second scrape of the same counters, half an interval later, as of /metrics/resource.
	Repeated bool
	// Stores are where it is written. The default is the shared Prometheus.
	Stores []string
}

// Backfill writes a history, as the pods of an earlier rollout, and returns the names of the last. Each call is a further rollout.
func (a *App) Backfill(h History) (names []string) {
	a.bed.t.Helper()
	model, spec := shared.node.model(a.Ref), *a.Workload().Template
	end := cmp.Or(h.End, a.created)
	if a.Kind == workload.StatefulSet && h.End.IsZero() {
		// Its past pods have the live ones' names, so their sparse samples would pass for the present scrape interval.
		end = end.Add(-5 * time.Minute)
	}
	every := cmp.Or(h.Every, min(max((h.Span/40_000).Truncate(time.Second), time.Second), 30*time.Second))
	start, prefix, sources := end.Add(-h.Span), podPrefix(a.Name), 1
	if h.Repeated {
		every, sources = every/2, 2
	}
	if h.Stores == nil {
		h.Stores = []string{shared.prometheus}
	}
	var pods []*pastPod
	newPod := func(place int, now time.Time) *pastPod {
		name := prefix + rand.String(5)
		if a.Kind == workload.StatefulSet {
			name = fmt.Sprint(a.Name, "-", place)
		}
		pod := &pastPod{meter: newMeter(a.Namespace, name, &spec, now, uint64(place))}
		if now.Sub(start) < every {
			pod.started = now.Add(-24 * time.Hour) // The first pods are long past starting.
		}
		return pod
	}
	shrinkTo := func(count int, at time.Time) {
		for ; len(pods) > count; pods = pods[:len(pods)-1] {
			a.bed.Must(pods[len(pods)-1].end(at, h.Stores))
		}
	}
	for tick, now := 0, end.Add(-h.Span.Truncate(every)); !now.After(end); tick, now = tick+1, now.Add(every) {
		count := 1
		if h.Replicas != nil {
			count = h.Replicas(now)
		}
		shrinkTo(count, now)
		for len(pods) < count {
			pods = append(pods, newPod(len(pods), now))
		}
		ready := 0.0
		for i, pod := range pods {
			if h.Replaced != nil && !h.Replaced(i).After(now) && pod.started.Before(h.Replaced(i)) {
				a.bed.Must(pod.end(now, h.Stores))
				pods[i] = newPod(i, h.Replaced(i))
			}
			if pods[i].serving = now.Add(-every/2).Sub(pods[i].started) >= model.StartTime || pods[i] != pod; pods[i].serving {
				ready++
			}
		}
		for _, pod := range pods {
			share := 0.0
			if pod.serving {
				share = 1 / ready
			}
			pod.advance(now, model, share)
			if h.Missing == nil || !h.Missing(now) {
				pod.record(tick % sources)
			}
		}
	}
	for _, pod := range pods {
		names = append(names, pod.pod)
	}
	shrinkTo(0, end.Add(time.Millisecond))
	a.bed.flushVictoriaMetrics()
	return names
}

// podPrefix names a new ReplicaSet's pods as Kubernetes does, but for their last five characters.
func podPrefix(deployment string) string {
	prefix := deployment + "-" + rand.SafeEncodeString(strconv.Itoa(rand.IntnRange(1e9, 2e9))) + "-"
	return prefix[:min(len(prefix), 58)]
}

type pastPod struct {
	*meter
	serving bool
	// series are by source, and then in the order of readings.
	series [2][]*series
}

func (p *pastPod) record(source int) {
	for i, r := range p.readings() {
		if i == len(p.series[source]) {
			labels := p.labels(r)
			labels["job"], labels["instance"] = "kubelet", nodeName
			if source > 0 {
				labels["metrics_path"] = "/metrics/resource"
			}
			p.series[source] = append(p.series[source], newSeries(r.metric, labels))
		}
		value, at := p.scraped(r)
		p.series[source][i].add(at, value)
	}
}

func (p *pastPod) end(at time.Time, stores []string) (err error) {
	all := slices.Concat(p.series[:]...)
	for _, s := range all {
		s.add(at, staleMarker)
	}
	for _, store := range stores {
		err = errors.Join(err, remoteWrite(store, all...))
	}
	return err
}
