package prom

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// slowestScrape is Prometheus's default, and is assumed until samples show otherwise.
	slowestScrape = time.Minute
	remeasure     = 10 * time.Minute
	// scrapesPerWindow leaves two samples in a window when one is late and another is lost.
	scrapesPerWindow = 4
	restampedSpan    = 2 * time.Minute
	// idleWindow holds two samples of an idle container, which cAdvisor may refresh only once a minute.
	idleWindow = 150 * time.Second
	// fastestCadvisor is half of its shortest refresh. Samples that come faster are from a source with none of its habits.
	fastestCadvisor = 5 * time.Second
)

// sampling is how cAdvisor's samples reach the store.
type sampling struct {
	scrape time.Duration
	// restamped is set where a sample has the time of its scrape, and not the earlier one at which cAdvisor took it.
	restamped bool
}

// sampling returns what a few of the pods show. A configured interval stands in for the measured one.
func (c *Client) sampling(ctx context.Context, queries []Query) sampling {
	c.lock.Lock()
	defer c.lock.Unlock()
	if time.Since(c.measuredAt) > remeasure {
		if measured := c.measureSampling(ctx, queries); measured.scrape > 0 {
			c.measured, c.measuredAt = measured, time.Now()
		}
	}
	return sampling{cmp.Or(c.config.Prometheus.ScrapeInterval, c.measured.scrape, slowestScrape), c.measured.restamped}
}

// scrapeInterval measures nothing where the configuration gives it.
func (c *Client) scrapeInterval(ctx context.Context, queries []Query) time.Duration {
	if configured := c.config.Prometheus.ScrapeInterval; configured > 0 {
		return configured
	}
	return c.sampling(ctx, queries).scrape
}

// liveRate returns how to read a counter now: the function, its window, and the time that its result is the mean of.
func (s sampling) liveRate() (function string, window, span time.Duration) {
	window = max(scrapesPerWindow*s.scrape, 10*time.Second)
	switch {
	case s.restamped:
		// Each sample is up to 20 s older than it says, which only a long span evens out.
		return "rate", max(window, restampedSpan), max(window, restampedSpan)
	case s.scrape >= fastestCadvisor:
		window = max(window, idleWindow)
	}
	// irate reads the last two samples, however long the window.
	return "irate", window, s.scrape
}

func (c *Client) measureSampling(ctx context.Context, queries []Query) sampling {
	const enoughPods = 5
	var namespaces, pods []string
	for _, query := range queries {
		if len(query.Pods) > 0 && len(pods) < enoughPods {
			namespaces, pods = append(namespaces, regexp.QuoteMeta(query.Namespace)), append(pods, regexp.QuoteMeta(query.Pods[0]))
		}
	}
	if len(pods) == 0 {
		return sampling{}
	}
	selector := c.live.series(metrics[settings.CPU], match("namespace", "=~", anyOf(namespaces)), match("pod", "=~", anyOf(pods)))
	// A failure shows in the query that follows.
	value, _ := c.instant(ctx, c.live, selector+"[5m]")
	matrix, _ := value.(model.Matrix)
	var gaps []time.Duration
	for _, series := range matrix {
		for i := 1; i < len(series.Values); i++ {
			gaps = append(gaps, series.Values[i].Timestamp.Sub(series.Values[i-1].Timestamp))
		}
	}
	if len(gaps) == 0 {
		return sampling{}
	}
	slices.Sort(gaps)
	// Scrapes come by the clock, and cAdvisor's own times do not.
	median, regular := gaps[len(gaps)/2], gaps[len(gaps)*3/4]-gaps[len(gaps)/4] < time.Second
	return sampling{max(median.Round(time.Second), time.Second), regular && len(gaps) >= 4 && median >= fastestCadvisor}
}
