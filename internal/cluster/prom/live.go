package prom

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// liveBatchPods bounds the size of one reply, and liveBatchNamed how many workloads share a request for a named query.
const liveBatchPods, liveBatchNamed = 2000, 50

// A Reading is the live answer to a Query.
type Reading struct {
	// Pods holds a built-in measure by pod and then by container or interface. It is shared, and
	// may hold other pods of the namespace.
	Pods map[string]map[string]float64
	// Total is a named query's value.
	Total float64
	// Scrape is the time between the samples behind it, and Span the time that it is the mean of.
	Scrape, Span time.Duration
	// Err says why there is no answer.
	Err error
	// Instead is set where the metrics API answered, and says why Prometheus did not.
	Instead error
}

// Live answers many queries in few requests. A failure spoils only the readings of its own request.
func (c *Client) Live(ctx context.Context, queries []Query) []Reading {
	sampling := c.sampling(ctx, queries)
	readings := make([]Reading, len(queries))
	kind := func(q Query) string { return cmp.Or(metrics[q.Measure.Target].name, "named "+q.Measure.Target) }
	cost := func(q Query) int {
		if settings.IsBuiltIn(q.Measure.Target) {
			return len(q.Pods)
		}
		return liveBatchPods / liveBatchNamed
	}
	var group sync.WaitGroup
	for _, batch := range batches(queries, kind, cost, liveBatchPods) {
		group.Go(func() {
			m, builtIn := metrics[queries[batch[0]].Measure.Target]
			if !builtIn {
				for i, reading := range c.liveNamed(ctx, pick(queries, batch)) {
					reading.Scrape = sampling.scrape
					readings[batch[i]] = reading
				}
				return
			}
			function, window, span := sampling.liveRate()
			if !m.counter {
				// A bare gauge would outlive its scrapes by five minutes.
				function, span = "last_over_time", sampling.scrape
			}
			namespaces, err := c.livePods(ctx, m, fmt.Sprintf("%s(%s[%s])", function, c.live.selector(m, pick(queries, batch)), seconds(window)))
			for _, i := range batch {
				readings[i] = Reading{Pods: namespaces[queries[i].Namespace], Scrape: sampling.scrape, Span: span, Err: err}
			}
		})
	}
	group.Wait()
	return readings
}

type byNamespace map[string]map[string]map[string]float64

func (n byNamespace) add(namespace, pod, part string, value float64) {
	if n[namespace] == nil {
		n[namespace] = map[string]map[string]float64{}
	}
	if n[namespace][pod] == nil {
		n[namespace][pod] = map[string]float64{}
	}
	n[namespace][pod][part] = value
}

func (c *Client) livePods(ctx context.Context, m metric, series string) (byNamespace, error) {
	value, err := c.instant(ctx, c.live, m.once(series))
	if err != nil {
		return nil, err
	}
	vector, _ := value.(model.Vector)
	namespaces := byNamespace{}
	for _, sample := range vector {
		labels := sample.Metric
		namespaces.add(string(labels["namespace"]), string(labels["pod"]), string(labels[model.LabelName(m.part)]), float64(sample.Value))
	}
	return namespaces, nil
}

// usable is false for NaN, an infinity and a negative number, none of which is any amount of usage.
func usable(value float64) bool { return value >= 0 && !math.IsInf(value, 1) }

// Of returns the samples of a query that was answered at a time.
func (r Reading) Of(query Query, at time.Time) *load.Reading {
	return &load.Reading{At: at, Scrape: r.Scrape, Span: r.Span, Pods: r.ByPod(query), Total: r.Total, Failed: r.Err != nil}
}

// ByPod adds up the containers that count. A pod is partial if one of them has no usable value.
func (r Reading) ByPod(query Query) map[string]load.PodUsage {
	pods := make(map[string]load.PodUsage, len(query.Pods))
	for _, name := range query.Pods {
		var pod load.PodUsage
		parts, found := r.Pods[name], false
		for part, value := range parts {
			switch {
			case !query.Measure.Counts(part):
			case usable(value):
				pod.Total, found = pod.Total+value, true
			default:
				pod.Partial = true
			}
		}
		for container := range query.Measure.RequestsOf(name) {
			if _, ok := parts[container]; !ok && query.Measure.Counts(container) {
				pod.Partial = true
			}
		}
		if found {
			pods[name] = pod
		}
	}
	return pods
}
