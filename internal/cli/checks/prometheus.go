package checks

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

const (
	slowestScrape = time.Minute
	// A daily cycle is trusted after two days, and a weekly one is seen twice in two weeks.
	dailyHistory  = 2 * calendar.Day
	weeklyHistory = 14 * calendar.Day
)

// Prometheus is what a probe found.
type Prometheus struct {
	Probe prom.Probe
	// Err says why it did not answer from where doctor runs.
	Err error
	// ReachedInCluster is set where the applier reports usage, so that only this machine is cut off.
	ReachedInCluster bool
	// ConfiguredScrape is the install's scrapeInterval, or zero.
	ConfiguredScrape time.Duration
}

// Check judges Prometheus. Each step is skipped where it would only repeat the one before.
func (p Prometheus) Check() []Finding {
	checks := []check[Prometheus]{{"reach", Prometheus.reach}}
	if p.Err == nil {
		checks = append(checks, check[Prometheus]{"series", Prometheus.series})
	}
	if p.Err == nil && p.Probe.Series > 0 {
		checks = append(checks, []check[Prometheus]{{"clusters", Prometheus.clusters}, {"scrape", Prometheus.scrape}, {"retention", Prometheus.retention}}...)
	}
	return run("Prometheus", p, checks)
}

func (p Prometheus) reach() []Finding {
	const fromHere = "give doctor --prometheus-url, such as that of a port-forward, or --config with a login"
	switch {
	case p.Err == nil:
		return fine("it answers")
	case p.ReachedInCluster:
		return found(Note, "the applier reads it, but it cannot be checked from here: "+p.Err.Error(), fromHere)
	}
	findings := split(Error, p.Err.Error(), "check the chart's prometheus.url")
	findings[0].Fix += "; if it is out of reach only from here, " + fromHere
	return findings
}

func (p Prometheus) series() []Finding {
	where := ""
	if len(p.Probe.Namespaces) > 0 {
		where = " in " + strings.Join(p.Probe.Namespaces, ", ")
	}
	if p.Probe.Series == 0 {
		return found(Error, "it has no container_cpu_usage_seconds_total"+where,
			"scrape the kubelets' /metrics/cadvisor, keep the labels namespace, pod and container, and check the chart's prometheus.matchers")
	}
	return fine(fmt.Sprintf("%d of cAdvisor's CPU series%s", p.Probe.Series, where))
}

func (p Prometheus) clusters() []Finding {
	clusters := p.Probe.Clusters
	if len(clusters) < 2 {
		return nil
	}
	return found(Error, fmt.Sprintf("it holds %d clusters, such as %s and %s, whose namesakes' history would be added up", len(clusters), clusters[0], clusters[1]),
		"set the chart's prometheus.matchers to this cluster's label")
}

func (p Prometheus) scrape() []Finding {
	measured := p.Probe.Scrape
	every := "cAdvisor's samples are " + schedule.Duration{Duration: measured}.String() + " apart"
	switch {
	case measured == 0:
		return nil
	case measured > slowestScrape+slowestScrape/4:
		return found(Warning, every+", so live usage is seen late", "scrape it at least once a minute")
	case p.ConfiguredScrape > 0 && measured > p.ConfiguredScrape*3/2:
		return found(Warning, every+", and prometheus.scrapeInterval says "+schedule.Duration{Duration: p.ConfiguredScrape}.String(),
			"correct that value, or remove it to have it measured")
	}
	return fine(every)
}

func (p Prometheus) retention() []Finding {
	const wait = "wait, as the planner keeps its own copy from now on; a longer retention gives new workloads a head start"
	reach := p.Probe.Reach
	days := fmt.Sprintf("history reaches back %g days", reach.Hours()/24)
	switch {
	case p.Probe.ReachErr != nil:
		return split(Warning, "history could not be read: "+p.Probe.ReachErr.Error(), "check prometheus.url, and the server's limit on a query's range")
	case reach < dailyHistory:
		return found(Warning, "history reaches back less than 2 days, which a daily cycle needs to be trusted", wait)
	case reach < weeklyHistory:
		return found(Note, days+", and a weekly cycle is best learnt from 14", wait)
	case reach >= prom.ProbeSpan:
		days += " or more"
	}
	return fine(days)
}
