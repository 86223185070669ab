package demand

import (
	"time"

	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/settings"
)

// doubtZerosFor is how long after Prometheus comes back a usage of exactly zero is taken for its warm-up.
const doubtZerosFor = 5 * time.Minute

// A Reading is the samples of one target.
type Reading struct {
	At time.Time
	// Scrape is the time between samples.
	Scrape time.Duration
	// Pods holds a built-in measure by pod, and Total is a named query's value.
	Pods  map[string]PodUsage
	Total float64
	// Failed is set where there was no answer, or only a stale one.
	Failed bool
}

// A Measured is a target, its amounts per pod, and its reading if one was asked for and has come.
type Measured struct {
	decide.Usage
	Reading *Reading
}

// An Observer turns one Deployment's pods and samples into observations, tick after tick.
// The applier, the simulator and the commands all see through one.
type Observer struct {
	// WarmUp is how long start-up work may last.
	WarmUp time.Duration

	departures Departures
	// blindAt is when Prometheus last had nothing for pods that were serving.
	blindAt time.Time
}

// Observe fills in what pods and samples show of an observation.
func (o *Observer) Observe(now time.Time, seen decide.Observation, pods Pods, lookahead time.Duration, targets []Measured) decide.Observation {
	serving := pods.Serving()
	o.departures.See(now, len(serving))
	failing := pods.Failing(now, lookahead)
	seen.Failing, seen.Lost, seen.Usage = failing > 0, pods.lost(seen.Replicas, failing), make([]decide.Usage, len(targets))
	for i, target := range targets {
		seen.Usage[i] = o.usage(now, serving, target.Usage, target.Reading)
	}
	return seen
}

func (o *Observer) usage(now time.Time, serving Pods, u decide.Usage, r *Reading) decide.Usage {
	switch {
	case r == nil:
		return u
	case r.Failed:
		o.blindAt = now
		return u
	case settings.IsBuiltIn(u.Target):
		timing := Timing{WarmUp: o.WarmUp, Scrape: r.Scrape}
		live := Sum(r.At, serving, r.Pods, timing)
		u.Total, u.Pods, u.Known, u.Missing = live.Total, live.Pods, live.Known(), live.Missing
		u.Lapsed, u.LapsedTotal = live.Lapsed, live.LapsedTotal
		u.Unshown = live.Arriving + o.departures.Unshown(r.At, timing)
	default:
		// The total is not by pod, and only the Ready ones take it.
		u.Total, u.Pods, u.Lapsed, u.Known = r.Total, float64(len(serving)), float64(len(serving))-float64(serving.ready()), true
	}
	if u.Missing > 0 {
		o.blindAt = now
	}
	if u.Total == 0 && now.Sub(o.blindAt) < doubtZerosFor {
		u.Known = false
	}
	return u
}
