package prom

import (
	"cmp"
	"context"
	"fmt"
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

// LiveOrInstead is Live, with the metrics API answering for CPU and memory where Prometheus fails or
// lacks a pod. Each of the two gets the timeout.
func (c *Client) LiveOrInstead(ctx context.Context, queries []Query, api metricsclient.PodMetricsesGetter, timeout time.Duration) []Reading {
	first, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	readings := c.Live(first, queries)

	ctx, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	byResource := map[string]map[string]Reading{}
	for i, query := range queries {
		target := query.Measure.Target
		if target != settings.CPU && target != settings.Memory {
			continue
		}
		lacking := readings[i].lacking(query, time.Now())
		if len(lacking) == 0 {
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
		readings[i] = readings[i].filled(query, lacking, byResource[query.Namespace][target])
	}
	return readings
}

// lacking returns the pods whose usage is not whole. While it has others, it leaves out those that are too young to have been scraped.
func (r Reading) lacking(query Query, now time.Time) (pods []string) {
	seen := r.ByPod(query)
	for i, pod := range query.Pods {
		young := len(seen) > 0 && now.Sub(query.Started[i]) < 3*r.Scrape+max(r.Span, r.Scrape)
		if usage, ok := seen[pod]; (!ok || usage.Partial) && !young {
			pods = append(pods, pod)
		}
	}
	return pods
}

// filled returns the reading with the pods that it lacks taken from the metrics API's.
func (r Reading) filled(query Query, lacking []string, api Reading) Reading {
	lacking = slices.DeleteFunc(lacking, func(pod string) bool { return api.Pods[pod] == nil })
	if len(lacking) == 0 {
		return r
	}
	filled := Reading{Pods: map[string]map[string]float64{}, Scrape: api.Scrape}
	filled.Instead = cmp.Or(r.Err, fmt.Errorf("there are no series for %d of %d pods in Prometheus; check that it scrapes cAdvisor on every node", len(lacking), len(query.Pods)))
	for _, pod := range query.Pods {
		if slices.Contains(lacking, pod) {
			filled.Pods[pod] = api.Pods[pod]
		} else if r.Pods[pod] != nil {
			filled.Pods[pod], filled.Scrape, filled.Span = r.Pods[pod], max(r.Scrape, api.Scrape), r.Span
		}
	}
	return filled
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
