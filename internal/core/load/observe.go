package load

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// doubtZerosFor is how long after Prometheus comes back a usage of exactly zero is taken for its warm-up.
const doubtZerosFor = 5 * time.Minute

// A Reading is the samples of one target.
type Reading struct {
	At time.Time
	// Scrape and Span are as in Timing.
	Scrape, Span time.Duration
	// Pods holds a built-in measure by pod, and Total is a named query's value.
	Pods  map[string]PodUsage
	Total float64
	// Failed is set where there was no answer, or only a stale one.
	Failed bool
}

// A Measured is a target, its amounts per pod, and its reading if one was asked for and has come.
type Measured struct {
	Usage
	Reading *Reading
}

// An Observer turns one workload's pods and samples into observations, tick after tick.
// The applier, the simulator and the commands all see through one.
type Observer struct {
	// WarmUp is how long start-up work may last.
	WarmUp time.Duration
	// Doubles is set where an update runs the pods of two templates side by side, either of which could serve alone.
	Doubles    bool
	departures departures
	// zeros is by target.
	zeros map[string]zeroDoubt
	// replicas is the count that the pods were last seen to follow, when there were so many.
	replicas int32
	pods     int
}

// A zeroDoubt says whether a usage of exactly zero is to be believed.
type zeroDoubt struct {
	// blindAt is when Prometheus last lost sight of usage that was not zero already, as wasZero says.
	blindAt time.Time
	wasZero bool
}

// Seen is what pods and samples show at one tick.
type Seen struct {
	// Usage has an entry for each target.
	Usage   []Usage
	Failing bool
	// Lost is how many of the count give no capacity, because their pods are failing.
	Lost int32
}

// Observe takes in one tick.
func (o *Observer) Observe(now time.Time, replicas int32, pods Pods, lookahead time.Duration, targets []Measured) Seen {
	serving, failing := pods.Serving(), pods.Failing(now, lookahead)
	o.departures.see(now, len(serving))
	if len(pods) != o.pods || replicas < o.replicas {
		o.replicas, o.pods = replicas, len(pods)
	}
	seen := Seen{Failing: failing > 0, Lost: pods.lost(o.replicas, failing)}
	for _, target := range targets {
		seen.Usage = append(seen.Usage, o.usage(now, serving, target.Usage, target.Reading))
	}
	return seen
}

func (o *Observer) usage(now time.Time, serving Pods, u Usage, r *Reading) Usage {
	switch {
	case r == nil:
		return u
	case r.Failed:
	case settings.IsBuiltIn(u.Target):
		timing := Timing{WarmUp: o.WarmUp, Scrape: r.Scrape, Span: r.Span}
		live := Sum(r.At, serving, r.Pods, timing)
		if o.Doubles {
			live = live.undoubled(r.At, serving, r.Pods, timing)
		}
		u.Total, u.Pods, u.Known, u.Missing = live.Total, live.Pods, live.Known(), live.Missing
		u.Lapsed, u.LapsedTotal = live.Lapsed, live.LapsedTotal
		u.Unshown = live.Arriving + o.departures.unshown(r.At, timing)
	default:
		// The total is not by pod, and only the Ready ones take it.
		u.Total, u.Pods, u.Lapsed, u.Known = r.Total, float64(len(serving)), float64(len(serving))-float64(serving.ready()), true
	}
	doubt := o.zeros[u.Target]
	if !r.Failed && u.Missing == 0 {
		doubt.wasZero = u.Total == 0
	} else if !doubt.wasZero {
		doubt.blindAt = now
	}
	if doubt != o.zeros[u.Target] {
		if o.zeros == nil {
			o.zeros = map[string]zeroDoubt{}
		}
		o.zeros[u.Target] = doubt
	}
	u.Known = u.Known && (u.Total != 0 || now.Sub(doubt.blindAt) >= doubtZerosFor)
	return u
}
