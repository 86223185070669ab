package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// A Queue lets work wait for Within ticks, on pods that take TimeToStart ticks.
type Queue struct{ Within, TimeToStart float64 }

// runQueue counts the work that starts late as unserved. The backlog feeds the count, so each tick follows from the last.
func (l Load) runQueue(p Policy) Outcome {
	var pods, late, waiting float64
	s := slot{index: -1}
	needs, asked := make([]float64, len(l.Ticks)), make([]float64, len(l.Ticks))
	for i, t := range l.Ticks {
		if t.Slot != s.index {
			s = p.slot(t.Slot)
		}
		needs[i] = math.Ceil(max(t.Load/p.Amount, (t.Load+max(s.headroom, decide.CatchUpRate(waiting, t.Load, p.Queue.Within, p.Queue.TimeToStart)))/p.Capacity))
		asked[i] = slices.Max(needs[max(0, i-l.hold) : i+1])
		pods += min(max(s.paid, asked[i]), s.most)
		ready := min(max(s.ready, slices.Min(asked[max(0, i-l.lag):i+1])), s.most)
		// What the maximum cuts off is left out.
		waiting = max(0, waiting+min(t.Load, s.most*p.Capacity)-ready*p.Capacity)
		if waiting > ready*p.Capacity*p.Queue.Within {
			late += t.Load
		}
	}
	return Outcome{pods / max(1, float64(len(l.Ticks))), late / cmp.Or(l.Total, 1)}
}
