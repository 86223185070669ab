package prom

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// stalestPodMetrics allows for a resolution of one minute, and one lost scrape.
const stalestPodMetrics = 3 * time.Minute

var errNoSeries = errors.New("there are no series for the pods in Prometheus; check that it scrapes cAdvisor")

// LiveOrInstead is Live, with the metrics API answering for CPU and memory where Prometheus fails or
// has nothing. Each of the two gets the timeout.
func (c *Client) LiveOrInstead(ctx context.Context, queries []Query, api metricsclient.PodMetricsesGetter, timeout time.Duration) []Reading {
	first, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	readings := c.Live(first, queries)

	ctx, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	byResource := map[string]map[string]Reading{}
	for i, query := range queries {
		target := query.Measure.Target
		if target != settings.CPU && target != settings.Memory || len(query.Pods) == 0 || readings[i].covers(query) {
			continue
		}
		if byResource[query.Namespace] == nil {
			list, err := api.PodMetricses(query.Namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				// Most likely the cluster has no metrics API, and the readings already say what is wrong.
				break
			}
			byResource[query.Namespace] = map[string]Reading{
				settings.CPU:    readPodMetrics(list.Items, corev1.ResourceCPU),
				settings.Memory: readPodMetrics(list.Items, corev1.ResourceMemory),
			}
		}
		if instead := byResource[query.Namespace][target]; instead.covers(query) {
			instead.Instead = cmp.Or(readings[i].Err, errNoSeries)
			readings[i] = instead
		}
	}
	return readings
}

// covers reports whether the reading has any of the query's pods.
func (r Reading) covers(query Query) bool {
	return slices.ContainsFunc(query.Pods, func(pod string) bool { return r.Pods[pod] != nil })
}

func readPodMetrics(pods []metricsv1beta1.PodMetrics, resource corev1.ResourceName) Reading {
	reading, values := Reading{Scrape: time.Second}, byNamespace{}
	for _, pod := range pods {
		if time.Since(pod.Timestamp.Time) > stalestPodMetrics {
			continue
		}
		reading.Scrape = max(reading.Scrape, min(pod.Window.Duration, slowestScrape))
		for _, container := range pod.Containers {
			if quantity, ok := container.Usage[resource]; ok {
				values.add("", pod.Name, container.Name, quantity.AsApproximateFloat64())
			}
		}
	}
	reading.Pods = values[""]
	return reading
}
