package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

const (
	// Finished work is measured over this long, since arrivals are a rate that lags.
	throughputWindow = 3 * time.Minute
	// A rise is judged once it is by this factor, and has failed where it gave under leastGain of what it should have.
	judgedRise, leastGain = 1.25, 0.1
	// retryAfter is how long until more pods are tried again.
	retryAfter = 30 * time.Minute
)

// CatchUpRate returns the rate at which to finish a backlog, with times in one unit. Finishing it in less than one start would make
// the count swing. So that is only for work that has used a quarter of its time, and adds at most a quarter to the arrivals.
func CatchUpRate(waiting, arrivals, within, timeToStart float64) float64 {
	return max(min(waiting/within-arrivals/4, arrivals/4), waiting/max(within, timeToStart))
}

// withBacklog makes room for the waiting work, which the headroom serves first.
func (t *tick) withBacklog(u load.Usage) load.Usage {
	if t.Backlog.Known && u.Target == t.Settings.AutoTarget() {
		u.Headroom = max(u.Headroom, CatchUpRate(t.Backlog.Total, u.Total, t.Settings.Backlog.Within.Seconds(), t.Lookahead().Seconds()))
	}
	return u
}

// A throughput is the work that so many Ready pods finished a second, while more waited.
type throughput struct{ pods, rate float64 }

// A backlogState is what is remembered while work waits.
type backlogState struct {
	// The present window began at from with so much waiting. arrived and pods are sums over its ticks.
	from                         time.Time
	waited, arrived, pods, ticks float64
	// before is the last window whose pods all helped.
	before throughput
	// most is the count past which pods did not help, or zero, and mostAt when that was set.
	most   int32
	mostAt time.Time
}

// Saturated returns the count past which more pods finished no more work, or zero.
func (s *State) Saturated() int32 { return s.backlog.most }

// watchBacklog stops the count where a rise has finished no more work, until the backlog is gone.
func (t *tick) watchBacklog() {
	d := &t.state.backlog
	i := slices.IndexFunc(t.aimed, func(u load.Usage) bool { return u.Target == t.Settings.AutoTarget() })
	if t.Settings.Backlog.Query == "" || i < 0 {
		*d = backlogState{}
		return
	}
	u := t.aimed[i]
	ready := u.Pods - u.Lapsed
	switch {
	case u.Unknown() || !t.Backlog.Known:
		d.ticks = 0
		return
	case t.Backlog.Total <= d.before.rate*t.Settings.Backlog.Within.Seconds()/2:
		*d = backlogState{}
		return
	case d.ticks == 0:
		d.from, d.waited, d.arrived, d.pods = t.now, t.Backlog.Total, 0, 0
	}
	d.arrived, d.pods, d.ticks = d.arrived+u.Total, d.pods+ready, d.ticks+1
	if d.most > 0 && t.now.Sub(d.mostAt) >= retryAfter+t.Lookahead() {
		d.most, d.mostAt = RoundUp(1.5*float64(d.most)), t.now
	}
	if lasted := t.now.Sub(d.from); lasted >= throughputWindow {
		d.judge(t.now, throughput{d.pods / d.ticks, max(0, d.arrived/d.ticks+(d.waited-t.Backlog.Total)/lasted.Seconds())}, u.Request)
		d.ticks = 0
	}
}

func (d *backlogState) judge(now time.Time, last throughput, capacity float64) {
	if d.before.pods < 1 || last.pods < d.before.pods {
		d.before = last
		return
	}
	each := cmp.Or(d.before.rate/d.before.pods, capacity)
	switch gain := (last.rate - d.before.rate) / each; {
	case last.pods < judgedRise*d.before.pods && (d.most == 0 || gain < (judgedRise-1)*d.before.pods):
	case gain >= leastGain*(last.pods-d.before.pods):
		d.before, d.most = last, 0
	default:
		// Some of the new pods may have helped, or some of the old may not have.
		helped := d.before.pods + max(0, gain)
		if last.rate > 0 {
			helped = min(helped, judgedRise*last.rate/capacity)
		}
		d.most, d.mostAt = max(1, int32(math.Round(helped))), now
	}
}
