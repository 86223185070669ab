package load

import (
	"cmp"
	"math"

	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// A pod this close to its CPU limit is throttled.
	throttledShare = 0.95
	// throttledGrowth is the least that throttled pods are taken to need, as their usage hides their demand.
	throttledGrowth = 1.6
)

// Usage is one target's live measure. Amount, Request and Limit are per pod.
type Usage struct {
	Target string
	// Amount and Request are what settings.Target.Size returns. Limit is where CPU is throttled, or zero.
	Amount, Request, Limit float64
	// Total is what the serving pods use, without start-up work, and Pods is how many those are.
	Total, Pods float64
	// Headroom must fit on top of Total in the requests, or in GuardLimit for each pod where that is set.
	Headroom, GuardLimit float64
	// Lapsed is the part of Pods that have lost their readiness, and LapsedTotal their part of Total.
	Lapsed, LapsedTotal float64
	// Mixed is set while the serving pods differ in size, so that Request moves with their count.
	Mixed bool
	// Unshown counts pods that came or went so lately that Total may lack their share.
	Unshown float64
	// Known is false for missing, stale or partial usage. Total is then good only for a rise, and may be zero.
	Known bool
	// Missing counts the pods whose usage is not whole.
	Missing int
}

// Unknown is true where Total may understate the load.
func (u Usage) Unknown() bool { return !u.Known || !u.Sound() }

// Sound is false for numbers that no arithmetic should be done on.
func (u Usage) Sound() bool {
	finite := func(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }
	return finite(u.Total) && finite(u.Pods) && finite(u.Request) && finite(u.Amount) && u.Amount > 0 && u.Request >= u.Amount
}

// need is the replicas that would put usage at its target, given the part of it that comes with each pod.
func (u Usage) need(fixed float64) float64 {
	load := max(0, u.Total-fixed*u.Pods)
	var need float64
	switch {
	case math.IsInf(fixed, 1):
	case NearlyFills(fixed, u.Amount):
		// No count reaches this target, so it is left out. Load that overflows the request still counts.
		need = load / (u.usable(fixed) - fixed)
	default:
		// Usage has to fit in the requests even if the fixed part is overestimated.
		need = max(load/(u.Amount-fixed), u.Least())
	}
	return max(need, throttledGrowth*u.throttled())
}

// Least returns the pods that usage and its headroom fill.
func (u Usage) Least() float64 { return (u.Total + u.Headroom) / cmp.Or(u.GuardLimit, u.Request) }

// usable is what a pod may use of a target that is left out.
func (u Usage) usable(fixed float64) float64 { return max(u.Request, 1.25*fixed) }

// Throttled is true of pods that are at their CPU limit.
func (u Usage) Throttled() bool { return u.Sound() && u.throttled() > 0 }

// Short is true of pods that are throttled or clearly past their request, and of load with no Ready pod. Memory is no load.
func (u Usage) Short() bool {
	return u.Sound() && u.Target != settings.Memory && (u.throttled() > 0 || u.above(1.1*u.Request) > 0 || u.Pods == u.Lapsed && u.Total > 0)
}

// throttled returns how many pods are at their CPU limit, going by their mean.
func (u Usage) throttled() float64 {
	if u.Limit <= 0 {
		return 0
	}
	return u.above(throttledShare * u.Limit)
}

// above returns the serving pods, or else the Ready ones, if their mean is above an amount. Pods that lost
// their readiness may be the busiest or idle, and must not hide the others.
func (u Usage) above(amount float64) float64 {
	const rounding = 1 + 1e-9
	switch ready := u.Pods - u.Lapsed; {
	case u.Total > rounding*amount*u.Pods:
		return u.Pods
	case ready > 0 && u.Total-u.LapsedTotal > rounding*amount*ready:
		return ready
	}
	return 0
}
