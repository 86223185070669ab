package planner

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// The whole margin is dropped once it leaves this many times as much load unserved as its rival.
	worthless = 1.25
	// negligible is the share of unserved load below which two policies count as equal.
	negligible = 1e-4
	// reactionHold is how long a count that live usage called for stays, as under a default HPA.
	reactionHold = 5 * time.Minute
	trialTicks   = 7 * 1440
	// unknownLoad marks a gap. Unlike NaN, it gives way to any load in a maximum.
	unknownLoad = -1
)

// discount returns the share of the upper bound's margin that is not worth its pods. Bursts that
// come at random lift the bound all day, and are still mostly missed. So the hindcast is replayed
// against a rival that spends the same pod-hours on a lower target for live usage.
func (f fitted) discount(t schedule.Target, in Input) float64 {
	r := newTrial(f, in)
	t.Discount = 0
	whole := r.againstReaction(t)
	if whole <= 1 {
		return 0
	}
	// The margin is not to blame for what is lost without it too.
	t.Discount = 1
	excess := whole/max(1, r.againstReaction(t)) - 1
	return math.Round(20*min(1, max(0, excess/(worthless-1)))) / 20
}

// A trial is the load over the span of a hindcast, tick by tick.
type trial struct {
	hindcast forecast.Hindcast
	ticks    []tick
	total    float64
}

// A tick has its load, the load that live usage has asked pods for, and the load that Ready ones were asked for.
type tick struct {
	slot                 int
	load, asked, started float64
}

func newTrial(f fitted, in Input) trial {
	h, step := f.forecast.Hindcast, f.forecast.Step
	if len(h.Expected) == 0 {
		return trial{}
	}
	every, span := min(step, time.Minute), time.Duration(len(h.Expected))*step
	skipped := max(0, span-trialTicks*every)
	history := f.History[:sort.Search(len(f.History), func(i int) bool { return f.History[i].Time.After(in.Now) })]
	loads := interpolate(history, h.Start.Add(skipped), every, int((span-skipped)/every), 3*step)
	hold, lag := int(reactionHold/every), max(1, int((in.TimeToStart+every-1)/every))

	r := trial{hindcast: h, ticks: make([]tick, 0, len(loads))}
	asked := make([]float64, len(loads))
	for i, load := range loads {
		asked[i] = slices.Max(loads[max(0, i-hold) : i+1])
		if load != unknownLoad {
			slot := int((skipped + time.Duration(i)*every) / step)
			r.ticks, r.total = append(r.ticks, tick{slot, load, asked[i], slices.Min(asked[max(0, i-lag) : i+1])}), r.total+load
		}
	}
	return r
}

// interpolate returns the load at n even times, and unknownLoad where samples are unusable or over gap apart.
func interpolate(history []forecast.Sample, from time.Time, every time.Duration, n int, gap time.Duration) []float64 {
	loads := slices.Repeat([]float64{unknownLoad}, n)
	first := sort.Search(len(history), func(i int) bool { return history[i].Time.After(from) })
	for j := max(1, first); j < len(history); j++ {
		a, b := history[j-1], history[j]
		start, end := a.Time.Sub(from), b.Time.Sub(from)
		if end-start > gap || math.IsNaN(0*(a.Value+b.Value)) {
			continue
		}
		for i := int(max(0, start+every-1) / every); i < n && time.Duration(i)*every < end; i++ {
			loads[i] = max(0, a.Value+(b.Value-a.Value)*float64(time.Duration(i)*every-start)/float64(end-start))
		}
	}
	return loads
}

// againstReaction returns the load that the schedule and live usage leave unserved, over what live
// usage alone leaves with headroom of the same cost.
func (r trial) againstReaction(t schedule.Target) float64 {
	if r.total == 0 {
		return 1
	}
	floors := make([]float64, len(r.hindcast.Expected))
	for i, expected := range r.hindcast.Expected {
		floors[i] = sizing.Count(t, expected, r.hindcast.Upper[i])
	}
	amount, room := t.Amount-t.FixedPart, t.Request-t.FixedPart
	budget, ours := r.run(floors, amount, room)
	clear(floors)
	// Cost rises about in proportion to headroom, so a few rounds settle it.
	var theirs float64
	for range 4 {
		var cost float64
		cost, theirs = r.run(floors, amount, room)
		amount *= cost / budget
	}
	return (ours + negligible) / (theirs + negligible)
}

// run returns the pod-ticks and the share of load unserved, given the scheduled count of each slot
// and the load per replica that live usage aims at.
func (r trial) run(floors []float64, amount, room float64) (cost, unserved float64) {
	for _, t := range r.ticks {
		floor := max(1, floors[t.slot])
		cost += max(floor, math.Ceil(t.asked/amount))
		if t.load > floor*room {
			unserved += max(0, t.load-room*max(floor, math.Ceil(t.started/amount)))
		}
	}
	return cost, unserved / r.total
}
