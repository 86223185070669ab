package planner

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	// shortagePrice is how many idle pods one missing pod is worth: the trade that a 95% bound makes.
	shortagePrice = 20
	// delaySamples bounds the replay: a week of minutes.
	delaySamples = 7 * 1440
)

// learnDelay returns the scale-down delay that would have cost least, in idle and missing pods, on
// the latest history. It is zero while there is too little to tell.
func learnDelay(in Input, fits []fitted) time.Duration {
	var longest time.Duration
	for _, fit := range fits {
		if v := fit.forecast.Validation; v.Needed == 0 || v.Observed < v.Needed/2 {
			return 0
		}
		r := newReplay(fit, in.Now)
		best, least := time.Duration(0), math.Inf(1)
		for _, delay := range []time.Duration{15 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 20 * time.Minute, 30 * time.Minute} {
			if cost := r.cost(delay, in.TimeToStart); cost < least {
				best, least = delay, cost
			}
		}
		longest = max(longest, best)
	}
	return longest
}

// A replay is past load in requests, with the count that it called for and a stand-in for the
// schedule: what the same time needed one cycle earlier.
type replay struct {
	times               []time.Time
	load, live, planned []float64
}

func newReplay(f fitted, now time.Time) replay {
	history := f.History[:sort.Search(len(f.History), func(i int) bool { return f.History[i].Time.After(now) })]
	history = slices.DeleteFunc(slices.Clone(history[max(0, len(history)-delaySamples):]), func(s forecast.Sample) bool {
		return math.IsNaN(s.Value) || math.IsInf(s.Value, 0)
	})
	var r replay
	earlier := 0
	for _, sample := range history {
		r.times = append(r.times, sample.Time)
		r.load = append(r.load, sample.Value/(f.Request-f.FixedPart))
		r.live = append(r.live, math.Ceil(sample.Value/(f.Amount-f.FixedPart)))
		planned := 0.0
		if len(f.forecast.Cycles) > 0 {
			then := sample.Time.Add(-f.forecast.Cycles[0])
			for history[earlier].Time.Before(then) {
				earlier++
			}
			if planned = r.live[earlier]; then.Before(history[0].Time) {
				planned = r.live[len(r.live)-1]
			}
		}
		r.planned = append(r.planned, planned)
	}
	return r
}

func (r replay) cost(delay, timeToStart time.Duration) float64 {
	var total float64
	var falling []int // the samples within the delay that no later one has reached
	held := make([]float64, len(r.times))
	asked := 0 // the last sample whose pods are Ready by now
	for i, at := range r.times {
		for len(falling) > 0 && r.live[falling[len(falling)-1]] <= r.live[i] {
			falling = falling[:len(falling)-1]
		}
		falling = append(falling, i)
		for at.Sub(r.times[falling[0]]) > delay {
			falling = falling[1:]
		}
		held[i] = r.live[falling[0]]
		for asked+1 < i && at.Sub(r.times[asked+1]) >= timeToStart {
			asked++
		}
		ready := max(r.planned[i], slices.Min(held[asked:i+1]))
		total += max(r.planned[i], held[i]) + shortagePrice*max(0, r.load[i]-ready)
	}
	return total
}
