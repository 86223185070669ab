package prom

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// ProbeSpan is as far back as a Probe looks, and probeStep how finely.
const (
	ProbeSpan = 28 * 24 * time.Hour
	probeStep = 12 * time.Hour
	// probeNamespaces keeps a probe cheap on a large cluster.
	probeNamespaces = 5
)

// clusterLabels are those by which shared stores commonly tell clusters apart.
const clusterLabels = "cluster,cluster_name,k8s_cluster_name"

// A Probe is what Prometheus holds of cAdvisor's CPU series, in a few namespaces.
type Probe struct {
	// Namespaces are those that were looked at. Empty means all.
	Namespaces []string
	Series     int
	// Clusters holds the labels of each cluster that has such series.
	Clusters []string
	// Scrape is the measured time between samples, or zero.
	Scrape time.Duration
	// Reach is the age of the oldest sample that was found. ReachErr says why history could not be read.
	Reach    time.Duration
	ReachErr error
}

// Probe looks at the namespaces of some of the queries, or with none at the whole cluster.
func (c *Client) Probe(ctx context.Context, queries []Query, now time.Time) (Probe, error) {
	var p Probe
	var patterns, matchers []string
	for _, query := range queries {
		if len(query.Pods) > 0 && len(p.Namespaces) < probeNamespaces && !slices.Contains(p.Namespaces, query.Namespace) {
			p.Namespaces, patterns = append(p.Namespaces, query.Namespace), append(patterns, regexp.QuoteMeta(query.Namespace))
		}
	}
	if len(patterns) > 0 {
		matchers = append(matchers, match("namespace", "=~", anyOf(patterns)))
	}
	// Live usage needs the series, and it is a long-term store that may hold other clusters' too.
	for _, from := range []*endpoint{c.live, c.history} {
		// A bare selector would find nothing after one failed scrape.
		value, err := c.instant(ctx, from, fmt.Sprintf("count by (%s) (last_over_time(%s[5m]))", clusterLabels, from.series(metrics[settings.CPU], matchers...)))
		if err != nil {
			return p, err
		}
		vector, _ := value.(model.Vector)
		p.Series, p.Clusters = 0, nil
		for _, sample := range vector {
			p.Series += int(sample.Value)
			if len(sample.Metric) > 0 {
				p.Clusters = append(p.Clusters, strings.Trim(sample.Metric.String(), "{}"))
			}
		}
		if p.Series == 0 || c.config.Prometheus.LiveURL == "" {
			break
		}
	}
	slices.Sort(p.Clusters)
	p.Scrape = c.measureSampling(ctx, queries).scrape
	series := c.history.series(metrics[settings.CPU], matchers...)
	var matrix model.Matrix
	matrix, p.ReachErr = c.between(ctx, "count("+series+")", promv1.Range{Start: now.Add(-ProbeSpan), End: now, Step: probeStep})
	if len(matrix) > 0 && len(matrix[0].Values) > 0 {
		p.Reach = now.Sub(matrix[0].Values[0].Timestamp.Time()).Round(probeStep)
	}
	return p, nil
}
