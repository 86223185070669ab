package decide

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/settings"
)

// A mark is a count at a time.
type mark struct {
	at       time.Time
	replicas int32
}

// damp applies the hold, the scale-down delay and the scale-down limit to a decision that would not raise the count.
func damp(now time.Time, p Policy, s State, current int32, d Decision, mayNeed int32) (int32, Reason) {
	replicas, reason := d.Replicas, d.Reason
	if replicas > current || replicas == current && (d.Hold == "" || d.Hold == Settling) {
		return replicas, reason
	}
	if d.Hold != "" {
		return current, d.Hold
	}
	if recent := min(max(s.needs[0].replicas, mayNeed), current); recent > replicas {
		replicas, reason = recent, ScaleDownDelay
	}
	if floor := fallFloor(now, p, s.moves, current); floor > replicas {
		replicas, reason = floor, ScaleDownLimit
	}
	return replicas, reason
}

// rememberNeed returns the needs of the scale-down window, highest and oldest first.
func rememberNeed(now time.Time, p Policy, s State, current, need int32) []mark {
	// A count that someone else raised is kept for a window, like any other need.
	if s.count > 0 && current > s.count {
		need = max(need, current)
	}
	from := now.Add(-p.Delay())
	needs := slices.DeleteFunc(slices.Clone(s.needs), func(m mark) bool { return !m.at.After(from) || m.replicas <= need })
	return append(needs, mark{now, need})
}

func rememberMove(now time.Time, p Policy, moves []mark, from, to int32) []mark {
	if from == to {
		return moves
	}
	oldest := now.Add(-max(p.Settings.ScaleUpLimit.Period, p.Settings.ScaleDownLimit.Period))
	return append(slices.DeleteFunc(slices.Clone(moves), func(m mark) bool { return m.at.Before(oldest) }), mark{now, from})
}

// riseCeiling is the highest count that the up limit allows now.
func riseCeiling(now time.Time, p Policy, moves []mark, current int32) int32 {
	limit := p.Settings.ScaleUpLimit
	lowest, _ := span(now, limit, moves, current)
	return max(current, min(lowest, 4*settings.MaxCount)+limit.Allowance(lowest))
}

// fallFloor is the lowest count that the down limit allows now.
func fallFloor(now time.Time, p Policy, moves []mark, current int32) int32 {
	limit := p.Settings.ScaleDownLimit
	_, highest := span(now, limit, moves, current)
	return min(current, highest-limit.Allowance(highest))
}

// span returns the lowest and the highest count within a limit's period.
func span(now time.Time, limit settings.Limit, moves []mark, current int32) (lowest, highest int32) {
	// Ticks jitter, and one that comes a moment early must not lose a whole period.
	from := now.Add(min(limit.Period/10, time.Second) - limit.Period)
	lowest, highest = current, current
	for _, move := range moves {
		if move.at.After(from) {
			lowest, highest = min(lowest, move.replicas), max(highest, move.replicas)
		}
	}
	return lowest, highest
}
