package planner

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/planner/forecast"
)

// shortagePrice is how many idle pods one missing pod is worth: the trade that a 95% bound makes.
const shortagePrice = 20

// learnDelay returns the scale-down delay that would have cost least, in idle and missing pods, on
// the latest history. It is zero while there is too little to tell.
func learnDelay(in Input, fits []fitted) time.Duration {
	if p := in.Previous; p != nil && p.ScaleDownDelay.Duration > 0 && fits[0].forecast.Reused {
		return p.ScaleDownDelay.Duration
	}
	var longest time.Duration
	for _, fit := range fits {
		fit = fit.withHindcast(in)
		if v := fit.forecast.Validation; v.Needed == 0 || v.Observed < v.Needed/2 {
			return 0
		}
		amount, capacity := fit.Amount-fit.FixedPart, fit.Request-fit.FixedPart
		best, least := time.Duration(0), math.Inf(1)
		for _, delay := range []time.Duration{15 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 20 * time.Minute, 30 * time.Minute} {
			r := newPastLoad(fit, in, delay)
			outcome := r.follow(r.countsACycleEarlier(fit.forecast, amount), amount, capacity)
			if cost := outcome.Replicas*float64(len(r.Ticks)) + shortagePrice*outcome.Unserved*r.Total/capacity; cost < least {
				best, least = delay, cost
			}
		}
		longest = max(longest, best)
	}
	return longest
}

// countsACycleEarlier stands in for the schedule with what each slot needed one cycle earlier. The hindcast would flatter short
// delays, since it has seen the last minutes, and a published schedule has not.
func (p pastLoad) countsACycleEarlier(f forecast.Forecast, amount float64) []int32 {
	floors := make([]int32, len(p.hindcast.Expected))
	if len(f.Cycles) == 0 {
		return floors
	}
	for _, t := range p.Ticks {
		if slot := t.Slot + int(f.Cycles[0]/f.Step); slot < len(floors) {
			floors[slot] = max(floors[slot], decide.RoundUp(t.Load/amount))
		}
		if t.Slot < int(f.Cycles[0]/f.Step) {
			floors[t.Slot] = max(floors[t.Slot], decide.RoundUp(t.Load/amount))
		}
	}
	return floors
}
