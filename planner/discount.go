package planner

import (
	"cmp"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/replay"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// The whole margin is dropped once it leaves this many times as much load unserved as its rival.
	worthless = 1.25
	// negligible is the share of unserved load below which two policies count as equal.
	negligible = 1e-4
	// reactionHold is how long a count that live usage called for stays, as under a default HPA.
	reactionHold = 5 * time.Minute
)

// discount returns the share of the upper bound's margin that is not worth its pods. Bursts that
// come at random lift the bound all day, and are still mostly missed. So the hindcast is replayed
// against a rival that spends the same pod-hours on a lower target for live usage.
func (f fitted) discount(t schedule.Target, in Input) float64 {
	if f.Auto != nil {
		return 0
	}
	// A week says nothing new within a quarter of a day.
	if p, quarter := in.Previous, 6*time.Hour; p != nil && p.PlannedAt.Truncate(quarter).Equal(in.Now.Truncate(quarter)) {
		if last, ok := p.Target(t.Name); ok && f.forecast.Weights != nil && last.Weights != nil && last.Amount == t.Amount && last.Request == t.Request && last.Auto == nil {
			return min(max(last.Discount, 0), 1)
		}
	}
	r := newPastLoad(f.withHindcast(in), in, reactionHold)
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

// againstReaction returns the load that the schedule and live usage leave unserved, over what live
// usage alone leaves with headroom of the same cost.
func (p pastLoad) againstReaction(t schedule.Target) float64 {
	if p.Total == 0 {
		return 1
	}
	counts := make([]int32, len(p.hindcast.Expected))
	for i, expected := range p.hindcast.Expected {
		counts[i] = int32(min(sizing.Count(t, expected, p.hindcast.Upper[i]), math.MaxInt32))
	}
	amount, capacity := t.Amount-t.FixedPart, t.Request-t.FixedPart
	ours := p.follow(counts, amount, capacity)
	// Cost rises about in proportion to headroom, so a few rounds settle it.
	var theirs replay.Outcome
	for range 4 {
		theirs = p.follow(nil, amount, capacity)
		amount *= theirs.Replicas / cmp.Or(ours.Replicas, 1)
	}
	return (ours.Unserved + negligible) / (theirs.Unserved + negligible)
}
