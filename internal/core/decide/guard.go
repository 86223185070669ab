package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
)

const (
	// A plan has seen what a step did once it is this much later.
	breakInHistory = 5 * time.Minute
	// A step lasts no longer than this, even if no plan comes.
	longestStep = 2 * time.Hour
	// Load explains a break once it is this many times what is known to hold.
	aboveHeld = 1.05
	// One sample may be off by more than that, so load is smoothed over this long.
	smoothing = 45 * time.Second
)

// A Break is the applier's answer to a broken guard, which lasts until a plan has seen the evidence. The zero Break is none.
type Break struct {
	// Guard is the setting that broke. Another one starts afresh.
	Guard string `json:"guard"`
	// Load is the most for each pod. Release 0.2 stored it as Utilization, a share of the request.
	Load        float64   `json:"load,omitempty"`
	Utilization float64   `json:"utilization,omitempty"`
	At          time.Time `json:"at"`
}

// Equal compares the times as instants.
func (b Break) Equal(other Break) bool {
	return b.Guard == other.Guard && b.Load == other.Load && b.Utilization == other.Utilization && b.At.Equal(other.At)
}

// loadAllowedBy returns the load that a break allows each pod now, or zero.
func (p *Policy) loadAllowedBy(now time.Time, b Break, request float64) float64 {
	learnt := p.autoTarget().Guard != nil
	switch {
	case b.Guard == "" || b.Guard != p.Settings.Guard.Text:
		return 0
	case learnt && p.Schedule.PlannedAt.Sub(b.At) >= breakInHistory, b.Load > 0 && now.Sub(b.At) >= longestStep:
		return 0
	}
	return cmp.Or(b.Load, b.Utilization*request)
}

// A guardState is what is remembered of the guard.
type guardState struct {
	// load is for each pod, and peak its highest of the last moments. A guard's query looks back, so that is what broke it.
	load, peak     float64
	loadAt, peakAt time.Time
	// brokeAt is the highest load since it broke, and is zero while it holds.
	brokeAt     float64
	unexplained bool
}

// Unexplained is true while the guard is broken at a load at which it has held, or more pods have not helped.
func (s *State) Unexplained() bool { return s.guard.unexplained }

// watchGuard lowers the load for each pod by steps while that may be what breaks the guard, and gives each step the time to show.
func (t *tick) watchGuard() {
	s, w, patience := &t.state, &t.state.guard, t.Lookahead()+guard.Settling+UsageLag
	// The guard may show a change of the count before usage does, and would seem to have broken at the load before it.
	i := slices.IndexFunc(t.Usage, func(u load.Usage) bool {
		return u.Target == t.Settings.AutoTarget() && u.Known && u.Unshown < (aboveHeld-1)*u.Pods
	})
	if i < 0 || t.Settings.Guard.Query == "" {
		return
	}
	u := t.Usage[i]
	w.load += (u.Total/u.Pods - w.load) * min(1, float64(t.now.Sub(w.loadAt))/float64(smoothing))
	w.loadAt = t.now
	if w.load >= w.peak || t.now.Sub(w.peakAt) >= patience {
		w.peak, w.peakAt = w.load, t.now
	}
	if !t.GuardBroken {
		w.brokeAt, w.unexplained = 0, false
		return
	}
	// Usage may show a rise later than the guard does.
	if w.peak > aboveHeld*w.brokeAt {
		w.brokeAt, w.unexplained = w.peak, false
	}
	least := guard.Futile * w.brokeAt
	if g := t.autoTarget().Guard; g != nil {
		least = max(least, g.Held)
	}
	broke := w.peak
	if t.loadAllowedBy(t.now, s.Broke, u.Request) > 0 {
		if t.now.Sub(s.Broke.At) < patience {
			return
		}
		broke = u.Total / u.Pods
	}
	// Once load has been ruled out, it stays so until it rises or the guard holds. Otherwise the steps would repeat.
	w.unexplained = w.unexplained || broke <= aboveHeld*least
	s.Broke = Break{}
	if !w.unexplained {
		s.Broke = Break{Guard: t.Settings.Guard.Text, Load: max(guard.Step*broke, least), At: t.now}
	}
}
