package load

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A fall of the count is an experiment if the count was steady for this many points before it.
// Totals are looked at up to beforeFall points back, which is within the usual scale-down delay.
const steadyPoints, beforeFall = 3, 5

// WithFixedPart fills in what each pod uses of a target whatever the load, and whether that leaves
// the target out. seenLive is the fixed part that the applier has found, or zero.
func (h History) WithFixedPart(target schedule.Target, seenLive float64) schedule.Target {
	quietest, ok := h.quietest()
	if !ok || !settings.IsBuiltIn(target.Name) {
		return target
	}
	fixed := min(seenLive, quietest)
	if target.Name == settings.Memory {
		fixed, target.Guessed = h.heap(quietest, target.Amount)
		fixed = max(fixed, seenLive)
	} else if !NearlyFills(fixed, target.Amount) {
		// Under any autoscaler a target's worth of CPU comes and goes with each pod. Only pods that were half idle
		// show anything else, and so history alone never leaves CPU out.
		freed, _ := h.perRemovedPod(target.Amount / 2)
		fixed = min(max(freed, 0), quietest)
	}
	target.FixedPart, target.Quietest, target.LeftOut = fixed, &quietest, NearlyFills(fixed, target.Amount)
	return target
}

// heap takes memory that is never clearly under its target for a heap, unless pods have been seen to share it.
func (h History) heap(quietest, amount float64) (fixed float64, guessed bool) {
	freed, measured := h.perRemovedPod(math.Inf(1))
	if NearlyFills(quietest, amount) && (!measured || freed >= quietest/2) {
		return quietest, !measured
	}
	return min(max(freed, 0), quietest), false
}

// quietest returns the lowest usage per pod of the last day, but for outliers, and false with no pods to go by.
// The fixed part cannot be more.
func (h History) quietest() (float64, bool) {
	var perPod []float64
	for _, point := range h.last(24 * time.Hour) {
		if point.Known && point.Pods > 0 {
			perPod = append(perPod, point.Total/float64(point.Pods))
		}
	}
	if len(perPod) == 0 {
		return 0, false
	}
	slices.Sort(perPod)
	return perPod[len(perPod)/50], true
}

// perRemovedPod returns the median of the usage that went with a pod in the last week, among pods that used at most
// busiest, and false if none was removed.
// Load moves to the other pods, and the fixed part does not. Only falls tell: pods come along with the load, but go minutes after it.
func (h History) perRemovedPod(busiest float64) (float64, bool) {
	points := h.last(7 * 24 * time.Hour)
	var freed, removed []float64
	for i := beforeFall; i+1 < len(points); i++ {
		before, after := points[i-1], points[i+1]
		if !after.Known || after.Pods != points[i].Pods || after.Pods >= before.Pods || before.Total > busiest*float64(before.Pods) {
			continue
		}
		// The last points before a fall may count moved load twice, and the first may still have the load that left.
		least, steady := before.Total, 0
		for ; steady < beforeFall && points[i-1-steady].Pods == before.Pods; steady++ {
			// Taking start-up work out of the points just after pods came has taken their fixed part too.
			if at := i - 1 - steady; !slices.ContainsFunc(points[max(0, at-2):at], func(p Point) bool { return p.Pods < before.Pods }) {
				least = min(least, points[at].Total)
			}
		}
		if steady >= steadyPoints {
			pods := float64(before.Pods - after.Pods)
			freed, removed = append(freed, (least-after.Total)/pods), append(removed, pods)
		}
	}
	if len(freed) == 0 {
		return 0, false
	}
	// Each pod has a vote, as the load's noise drowns a fall by one.
	stat.SortWeighted(freed, removed)
	return stat.Quantile(0.5, stat.Empirical, freed, removed), true
}

func (h History) last(span time.Duration) []Point {
	if h.Step <= 0 {
		return nil
	}
	return h.Points[max(0, len(h.Points)-int(span/h.Step)):]
}
