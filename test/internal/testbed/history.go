package testbed

import (
	"cmp"
	"fmt"
	"math"
	"sort"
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
}

// Backfill writes a history to Prometheus, as the pods of an earlier rollout. Each call is a further rollout.
func (a *App) Backfill(h History) {
	a.bed.t.Helper()
	model, spec := shared.node.model(a.Ref), *a.Workload().Template
	end := cmp.Or(h.End, a.created)
	every := cmp.Or(h.Every, min(max((h.Span/40_000).Truncate(time.Second), time.Second), 30*time.Second))
	start, prefix := end.Add(-h.Span), podPrefix(a.Name)

	var pods []*pastPod
	shrinkTo := func(count int, at time.Time) {
		for ; len(pods) > count; pods = pods[:len(pods)-1] {
			for _, s := range pods[len(pods)-1].series {
				s.add(at, staleMarker)
				a.bed.Must(s.write())
			}
		}
	}
	for now := end.Add(-h.Span.Truncate(every)); !now.After(end); now = now.Add(every) {
		count := 1
		if h.Replicas != nil {
			count = h.Replicas(now)
		}
		shrinkTo(count, now)
		for len(pods) < count {
			name := prefix + rand.String(5)
			if a.Kind == workload.StatefulSet {
				name = fmt.Sprint(a.Name, "-", len(pods))
			}
			pod := &pastPod{meter: newMeter(a.Namespace, name, &spec, now)}
			if now.Sub(start) < every {
				pod.started = now.Add(-24 * time.Hour) // The first pods are long past starting.
			}
			pods = append(pods, pod)
		}
		// The oldest come first.
		ready := sort.Search(len(pods), func(i int) bool { return now.Add(-every/2).Sub(pods[i].started) < model.StartTime })
		for i, pod := range pods {
			share := 0.0
			if i < ready {
				share = 1 / float64(ready)
			}
			pod.advance(now, model, share)
			if h.Missing == nil || !h.Missing(now) {
				pod.record()
			}
		}
	}
	shrinkTo(0, end.Add(time.Millisecond))
}

// podPrefix names a new ReplicaSet's pods as Kubernetes does, but for their last five characters.
func podPrefix(deployment string) string {
	prefix := deployment + "-" + rand.SafeEncodeString(strconv.Itoa(rand.IntnRange(1e9, 2e9))) + "-"
	return prefix[:min(len(prefix), 58)]
}

type pastPod struct {
	*meter
	series []*series
}

func (p *pastPod) record() {
	for i, r := range p.readings() {
		if i == len(p.series) {
			labels := p.labels(r)
			labels["job"], labels["instance"] = "kubelet", nodeName
			p.series = append(p.series, newSeries(r.metric, labels))
		}
		p.series[i].add(p.read, r.value)
	}
}
