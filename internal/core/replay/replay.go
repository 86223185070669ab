// Package replay stands in for tick.Step where settings are searched, since it takes nanoseconds a tick. It knows the schedule,
// live usage, the scale-down delay, the time to start, the bounds and the windows. A test of the backtest holds it to Step.
package replay

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/planner/forecast"
)

// Unknown marks a gap in the load. Unlike NaN, it gives way to any load in a maximum.
const Unknown = -1

// A Load is a span of it, tick by tick, without its gaps.
type Load struct {
	Ticks     []Tick
	Total     float64
	hold, lag int
}

// A Tick has its load, the load that live usage has asked pods for, and the load that the Ready ones were asked for.
type Tick struct {
	Slot                 int
	Load, Asked, Started float64
}

// New takes loads at even times. A count that one calls for stays for hold more ticks, and is Ready lag ticks later.
func New(loads []float64, slotOf func(tick int) int, hold, lag int) Load {
	l, asked := Load{Ticks: make([]Tick, 0, len(loads)), hold: hold, lag: lag}, make([]float64, len(loads))
	for i, load := range loads {
		asked[i] = slices.Max(loads[max(0, i-hold) : i+1])
		if load != Unknown {
			l.Ticks = append(l.Ticks, Tick{slotOf(i), load, asked[i], slices.Min(asked[max(0, i-lag) : i+1])})
			l.Total += load
		}
	}
	return l
}

// A Policy is how the count is set.
type Policy struct {
	// Amount is the load that a pod is to run at, and Capacity the most that fits in its request.
	Amount, Capacity float64
	// Whole counts all the load of a tick as unserved once any is, as under a guard.
	Whole bool
	Queue Queue
	// These are by slot. Replicas and Headroom may be nil, and the last of Bounds stands for all later slots.
	Replicas []int32
	Headroom []float64
	Bounds   []decide.Bounds
	// A slot's count comes Lead slots early, and stays for Linger more.
	Lead, Linger int
}

// An Outcome has the mean count, and the share of the load that went unserved. What the maximum or a ceiling
// cuts off is left out of that, as no other setting could serve it.
type Outcome struct{ Replicas, Unserved float64 }

// Run replays the load under a policy.
func (l Load) Run(p Policy) Outcome {
	if p.Queue.Within > 0 {
		return l.runQueue(p)
	}
	var pods, unserved float64
	s, perAmount, perCapacity := slot{index: -1}, 1/p.Amount, 1/p.Capacity
	for _, t := range l.Ticks {
		if t.Slot != s.index {
			s = p.slot(t.Slot)
		}
		pods += min(max(s.paid, math.Ceil(max(t.Asked*perAmount, (t.Asked+s.headroom)*perCapacity))), s.most)
		if t.Load > s.ready*p.Capacity {
			started := math.Ceil(max(t.Started*perAmount, (t.Started+s.earlierHeadroom)*perCapacity))
			short := max(0, min(t.Load, s.most*p.Capacity)-p.Capacity*max(s.ready, started))
			if p.Whole && short > 0 {
				short = t.Load
			}
			unserved += short
		}
	}
	return Outcome{pods / max(1, float64(len(l.Ticks))), unserved / cmp.Or(l.Total, 1)}
}

// A slot has the pods that are Ready and those that are paid for, whatever the load.
type slot struct {
	index                     int
	ready, paid, most         float64
	headroom, earlierHeadroom float64
}

func (p *Policy) slot(i int) slot {
	bounds := func(i int) decide.Bounds { return p.Bounds[min(i, len(p.Bounds)-1)] }
	highest := func(from, to int) (count float64) {
		for j := max(0, from); j <= to; j++ {
			b := bounds(j)
			count = max(count, float64(b.Least))
			if j < len(p.Replicas) {
				count = max(count, math.Ceil(b.Factor*float64(p.Replicas[j])))
			}
		}
		return count
	}
	s := slot{index: i, ready: highest(i-p.Linger, i), most: float64(bounds(i).Most)}
	s.paid = max(s.ready, highest(i+1, i+p.Lead))
	if p.Headroom != nil {
		s.headroom, s.earlierHeadroom = p.Headroom[i], p.Headroom[max(0, i-p.Lead)]
	}
	return s
}

// Interpolate returns the load at n even times, and Unknown where samples are unusable or over gap apart.
func Interpolate(history []forecast.Sample, from time.Time, every time.Duration, n int, gap time.Duration) []float64 {
	loads := slices.Repeat([]float64{Unknown}, n)
	first := sort.Search(len(history), func(i int) bool { return history[i].Time.After(from) })
	for j := max(1, first); j < len(history); j++ {
		a, b := history[j-1], history[j]
		start, end := a.Time.Sub(from), b.Time.Sub(from)
		if sum := a.Value + b.Value; end-start > gap || math.IsNaN(sum) || math.IsInf(sum, 0) {
			continue
		}
		for i := int(max(0, start+every-1) / every); i < n && time.Duration(i)*every < end; i++ {
			loads[i] = max(0, a.Value+(b.Value-a.Value)*float64(time.Duration(i)*every-start)/float64(end-start))
		}
	}
	return loads
}
