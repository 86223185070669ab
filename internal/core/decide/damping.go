package decide

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// A countAt is a count at a time.
type countAt struct {
	at       time.Time
	replicas int32
}

// rememberNeed returns the needs of the longest scale-down window, highest and oldest first.
func rememberNeed(now time.Time, p *Policy, needs []countAt, need int32) []countAt {
	from := now.Add(-max(p.Delay(), TroubleWindow))
	kept := make([]countAt, 0, len(needs)+1)
	for _, m := range needs {
		if m.replicas > need && m.at.After(from) {
			kept = append(kept, m)
		}
	}
	return append(kept, countAt{now, need})
}

// highestNeed returns the highest after a time, or else the latest.
func highestNeed(needs []countAt, from time.Time) int32 {
	if len(needs) == 0 {
		return 0
	}
	for len(needs) > 1 && !needs[0].at.After(from) {
		needs = needs[1:]
	}
	return needs[0].replicas
}

func rememberMove(now time.Time, p *Policy, moves []countAt, from, to int32) []countAt {
	if from == to {
		return moves
	}
	oldest := now.Add(-max(p.Settings.ScaleUpLimit.Period, p.Settings.ScaleDownLimit.Period))
	return append(slices.DeleteFunc(slices.Clone(moves), func(m countAt) bool { return m.at.Before(oldest) }), countAt{now, from})
}

// scaleUpLimit is the highest count that the up limit allows now.
func scaleUpLimit(now time.Time, p *Policy, moves []countAt, current int32) int32 {
	limit := p.Settings.ScaleUpLimit
	lowest, _ := countRange(now, limit, moves, current)
	return max(current, min(lowest, 4*settings.MaxCount)+limit.Allowance(lowest))
}

// scaleDownLimit is the lowest count that the down limit allows now.
func scaleDownLimit(now time.Time, p *Policy, moves []countAt, current int32) int32 {
	limit := p.Settings.ScaleDownLimit
	_, highest := countRange(now, limit, moves, current)
	return min(current, highest-limit.Allowance(highest))
}

// countRange returns the lowest and the highest count within a limit's period.
func countRange(now time.Time, limit settings.Limit, moves []countAt, current int32) (lowest, highest int32) {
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
