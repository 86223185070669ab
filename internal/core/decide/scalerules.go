package decide

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// ScaleRules say how a workload's controller treats a change of the count. The zero value is a Deployment's.
type ScaleRules struct {
	// InTurn is set where a pod is started only once the one before has been Ready for Pause.
	InTurn bool
	Pause  time.Duration
	// Numbered is set where the highest number goes first, however sick the others are.
	Numbered bool
	// NeverScaleDown is why the count must never be lowered, and NoWrite why it is not Tidetable's to write at all.
	NeverScaleDown, NoWrite Reason
}

// Turn returns how much earlier a rise must begin for each pod but the first.
func (p *Policy) Turn() time.Duration {
	if !p.ScaleRules.InTurn {
		return 0
	}
	return p.Lookahead() + p.ScaleRules.Pause
}

// AskBy returns when the first of so many more pods must be asked for, if all are to be Ready when they are due.
func (p *Policy) AskBy(due time.Time, more int32) time.Time {
	return due.Add(-p.Lookahead() - time.Duration(min(max(more-1, 0), settings.MaxCount))*p.Turn())
}

// askedFor returns how much of a count that is due later must have been asked for by now.
func (p *Policy) askedFor(now, due time.Time, count int32) int32 {
	spare, turn := due.Sub(now)-p.Lookahead(), p.Turn()
	switch {
	case spare <= 0:
		return count
	case turn <= 0:
		return 0
	}
	return int32(max(0, int64(count)-int64((spare+turn-1)/turn)))
}
