package prom

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/load"
)

const (
	// slowestScrape is Prometheus's default, and is assumed until samples show otherwise.
	slowestScrape = time.Minute
	remeasure     = 10 * time.Minute
	// scrapesPerWindow leaves two samples in a window when one is late and another is lost.
	scrapesPerWindow = 4
)

// ScrapeInterval returns the time between cAdvisor's samples, as configured or as a few of the pods show it.
func (c *Client) ScrapeInterval(ctx context.Context, queries []Query) time.Duration {
	if c.config.Prometheus.ScrapeInterval > 0 {
		return c.config.Prometheus.ScrapeInterval
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if time.Since(c.scrapeMeasured) > remeasure {
		if measured := c.measureScrape(ctx, queries); measured > 0 {
			c.scrape, c.scrapeMeasured = measured, time.Now()
		}
	}
	return cmp.Or(c.scrape, slowestScrape)
}

func (c *Client) measureScrape(ctx context.Context, queries []Query) time.Duration {
	const enoughPods = 5
	var namespaces, pods []string
	for _, query := range queries {
		if len(query.Pods) > 0 && len(pods) < enoughPods {
			namespaces, pods = append(namespaces, regexp.QuoteMeta(query.Namespace)), append(pods, regexp.QuoteMeta(query.Pods[0]))
		}
	}
	if len(pods) == 0 {
		return 0
	}
	selector := c.series(metric{name: cpuMetric, part: "container"}, match("namespace", "=~", anyOf(namespaces)), match("pod", "=~", anyOf(pods)))
	// A failure shows in the query that follows.
	value, _ := c.instant(ctx, selector+"[5m]")
	matrix, _ := value.(model.Matrix)
	var gaps []time.Duration
	for _, series := range matrix {
		for i := 1; i < len(series.Values); i++ {
			gaps = append(gaps, series.Values[i].Timestamp.Sub(series.Values[i-1].Timestamp))
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return max(gaps[len(gaps)/2].Round(time.Second), time.Second)
}

func byStart(a, b load.Pod) int { return a.Started.Compare(b.Started) }
