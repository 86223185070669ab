package testbed

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/util/rand"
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
	model, spec := shared.node.model(a.key()), a.Get().Spec.Template.Spec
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
			pod := &pastPod{meter: newMeter(a.Namespace, prefix+rand.String(5), &spec, now)}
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

// WriteSeries writes any series to Prometheus, sampled from a time until another. NaN is written as it is.
// A later call for the same series must start after this one ends.
func (b *Bed) WriteSeries(metric string, labels map[string]string, from, to time.Time, every time.Duration, value Curve) {
	b.t.Helper()
	s := newSeries(metric, labels)
	for now := from; !now.After(to); now = now.Add(every) {
		s.add(now, value(now))
	}
	b.Must(s.write())
}

// FeedSeries writes a sample of a series every second, from a second after now until the test ends.
func (b *Bed) FeedSeries(metric string, labels map[string]string, value Curve) {
	var feeding sync.WaitGroup
	b.t.Cleanup(feeding.Wait)
	feeding.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-b.t.Context().Done():
				return
			case now := <-ticks:
				s := newSeries(metric, labels)
				s.add(now, value(now))
				if err := s.write(); err != nil {
					b.t.Error(err)
					return
				}
			}
		}
	})
}

// A series is a TimeSeries message of Prometheus' remote-write protocol. It is encoded by hand, because the generated
// types would make all of Prometheus a dependency.
type series struct{ message []byte }

func newSeries(metric string, labels map[string]string) *series {
	all := map[string]string{"__name__": metric}
	maps.Copy(all, labels)
	s := &series{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] != "" {
			s.message = appendField(s.message, 1, appendField(appendField(nil, 1, []byte(name)), 2, []byte(all[name])))
		}
	}
	return s
}

func (s *series) add(at time.Time, value float64) {
	sample := make([]byte, 0, 20)
	sample = protowire.AppendFixed64(protowire.AppendTag(sample, 1, protowire.Fixed64Type), math.Float64bits(value))
	sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli()))
	s.message = appendField(s.message, 2, sample)
}

func (s *series) write() error {
	body := snappy.Encode(nil, appendField(nil, 1, s.message))
	_, err := bodyOf(http.Post(shared.prometheus+"/api/v1/write", "application/x-protobuf", bytes.NewReader(body)))
	return err
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}
