package inspect

import (
	"fmt"
	"slices"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Advice returns the one change that a record speaks for most, or "".
func (s *Subject) Advice(t score.Tally, slots []score.Slot) string {
	set := s.Policy.Settings
	fixedCPU := !set.IsAuto() && slices.ContainsFunc(set.Targets, func(t settings.Target) bool { return t.Name == settings.CPU })
	short, used := t.Kept() < set.ServiceLevel, t.UsedCoreHours/t.Ours.CoreHours
	switch {
	case t.Hours < 1:
		return ""
	case short && slices.ContainsFunc(slots, func(slot score.Slot) bool { return slot.Peak > float32(set.MaxReplicas) }):
		return fmt.Sprintf("Demand passed the maximum of %d; raise %s.", set.MaxReplicas, s.MaximumName())
	case t.Forecast.Trusted < t.Hours/2 && s.Newest != nil && !s.Newest.Trusted:
		return "The forecast is not trusted: " + s.Newest.Why + "."
	case short && fixedCPU:
		return "The target leaves too little headroom; lower it, or try targets=cpu=auto with a guard."
	case short && t.Guard.Demand > 0 && t.Ours.Served() >= set.ServiceLevel:
		return "The guard was broken while demand fitted; show draws it against load."
	case short:
		return "Load has outrun the forecast; add a window for known events, or raise min-replicas."
	case used > 0 && used < 0.35 && !set.Resize:
		return fmt.Sprintf("It uses %.0f%% of its CPU requests, which look oversized; rightsize gives smaller ones.", 100*used)
	case set.Observe && t.Ours.CoreHours < 0.98*t.Replaced.CoreHours:
		return "It would save, and keep its service level; remove mode=observe."
	case len(s.HPAs) > 0 && used > 0 && used < 0.7 && s.HPAs.First().CPUShare() > 0 && !set.IsAuto():
		return "Its HPA's target keeps it from saving; backtest says how far that may rise."
	case fixedCPU && len(s.HPAs) == 0 && used < 0.7:
		return fmt.Sprintf("It uses %.0f%% of its CPU requests; set a guard such as latency<0.25, and targets=cpu=auto finds how full it can run.", 100*used)
	}
	return ""
}
