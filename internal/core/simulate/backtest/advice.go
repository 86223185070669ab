package backtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// highestAdvised keeps some headroom for what the scored span did not show.
const highestAdvised = 0.9

// needsAGuard ends advice that stops for lack of evidence.
const needsAGuard = "Nothing shows that fuller pods would be fast enough. With a guard such as latency<0.25, targets=cpu=auto learns how full they can run."

// RiskOfOne is a sentence to add where a change takes a workload down to one replica, and is else empty.
func RiskOfOne(changed, today Figures) string {
	if changed.FewestPods != 1 || today.FewestPods <= 1 {
		return ""
	}
	return " It goes down to one replica, where a crash or a drained node is an outage; a minimum of 2 prevents that."
}

// Advice is a change that did better in the replay.
type Advice struct {
	// Set is the change as --set takes it, where it is one of Tidetable's settings.
	Set  string `json:"set,omitempty"`
	Text string `json:"text"`
}

func (w *world) advise(sc Scenario, r *Result) []Advice {
	all, advisers := []Advice{}, []func(Scenario, *Result) (Advice, bool){w.onMaximum, w.onCeiling}
	// The rest go by unserved demand, which a queue absorbs.
	if w.within == 0 {
		advisers = append(advisers, w.onTarget, w.onHPATarget, w.onGuard, w.onSameCost, w.onDelay)
	}
	for _, adviser := range advisers {
		if advice, ok := adviser(sc, r); ok {
			all = append(all, advice)
		}
	}
	return all
}

// today returns the figures that advice has to beat, and whose they are.
func (sc Scenario) today(r *Result) (Figures, string) {
	names := map[Policy]string{
		HPA: "the HPA", Tidetable: "today's target", Static: fmt.Sprintf("a fixed count of %d", sc.Settings.DefaultReplicas),
	}
	return r.Outcome(r.Today).Figures, names[r.Today]
}

// asSafe returns the trial with the highest target that, like all below it, is known to be safe and serves as well as today.
func (sc Scenario) asSafe(trials []Trial, today Figures) (best Trial, ok bool) {
	highest := min(highestAdvised, sc.KnownSafe()+1e-9)
	for _, trial := range trials {
		if trial.Share > highest || !servesAsWell(trial.Figures, today) {
			break
		}
		best, ok = trial, true
	}
	return best, ok
}

func servesAsWell(trial, today Figures) bool {
	return trial.Missed() <= max(today.Missed(), negligible)
}

// saves is true of a saving that is worth a change of settings.
func saves(trial, today Figures) bool { return trial.PodHours <= 0.98*today.PodHours }

func (w *world) onTarget(sc Scenario, r *Result) (Advice, bool) {
	today, name := sc.today(r)
	best, ok := sc.asSafe(r.TidetableTrials, today)
	if !ok || sc.Settings.IsAuto() || r.Verdict.Finding == Untrusted || !saves(best.Figures, today) {
		return Advice{}, false
	}
	// Where the HPA alone can save as much, that is the smaller change.
	if rival, ok := sc.asSafe(r.HPATrials, today); ok && r.Verdict.Finding != Helps && !saves(best.Figures, rival.Figures) {
		return Advice{}, false
	}
	set := "targets=" + TargetsText(w.retarget(sc.Settings.Targets, best.Share))
	text := fmt.Sprintf("The highest target that is as safe as %s: %s unserved against %s, with %s.",
		name, Percent(best.Unserved), Percent(today.Unserved), costAgainst(best.Figures, today))
	if sc.HPA != nil {
		text += fmt.Sprintf(" Set the HPA's own target to %s too.", TargetsText(w.retarget(sc.HPA.Targets, best.Share)[:1]))
	}
	return Advice{set, text + RiskOfOne(best.Figures, today)}, true
}

func (w *world) onHPATarget(sc Scenario, r *Result) (Advice, bool) {
	today, name := sc.today(r)
	best, ok := sc.asSafe(r.HPATrials, today)
	if !ok || r.Verdict.Finding == Helps || r.Verdict.Finding == Untrusted || !saves(best.Figures, today) {
		return Advice{}, false
	}
	// Tidetable may save more with no better forecast, as by sleeping.
	if ours := r.Outcome(Tidetable).Figures; servesAsWell(ours, today) && saves(ours, best.Figures) {
		return Advice{}, false
	}
	if r.Today == HPA {
		name = "at its present target"
	}
	return Advice{Text: fmt.Sprintf("An HPA alone at %s is as safe as %s: %s unserved against %s, with %s."+RiskOfOne(best.Figures, today),
		TargetsText(w.retarget(sc.autoscaler().Targets, best.Share)), name,
		Percent(best.Unserved), Percent(today.Unserved), costAgainst(best.Figures, today))}, true
}

// onGuard says where a fuller target would have served as well, and is not advised.
func (w *world) onGuard(sc Scenario, r *Result) (Advice, bool) {
	today, _ := sc.today(r)
	safe := sc.KnownSafe() + 1e-9
	return Advice{Text: needsAGuard}, sc.Settings.Guard.Query == "" && !sc.Settings.IsAuto() && slices.ContainsFunc(r.TidetableTrials, func(t Trial) bool {
		return t.Share > safe && t.Share <= highestAdvised && servesAsWell(t.Figures, today) && saves(t.Figures, today)
	})
}

// onSameCost names the HPA that beats Tidetable.
func (w *world) onSameCost(sc Scenario, r *Result) (Advice, bool) {
	ours := r.Outcome(Tidetable)
	for _, trial := range r.HPATrials {
		if r.Verdict.Finding == Worse && trial.PodHours <= ours.PodHours && trial.Unserved < ours.Unserved {
			return Advice{Text: fmt.Sprintf("To serve more, lower the HPA's target instead: at %s it leaves %s unserved, with no more pod-hours than Tidetable.",
				TargetsText(w.retarget(sc.autoscaler().Targets, trial.Share)), Percent(trial.Unserved))}, true
		}
	}
	return Advice{}, false
}

// outgrown says how long demand was above a limit on the count, and what its peak then needed. It is false for a few minutes.
func (r *Result) outgrown(name string, limitAt func(time.Time) (int32, bool)) (text string, peak int32, ok bool) {
	var over time.Duration
	for tick, demand := range r.Demand {
		if limit, limited := limitAt(r.At(tick)); limited && demand > float64(limit) {
			over, peak = over+Tick, max(peak, decide.RoundUp(demand))
		}
	}
	return fmt.Sprintf("For %s demand was more than %s can serve. Its peak needs %d.", calendar.Brief(over), name, peak), peak, over >= 5*time.Minute
}

func (w *world) onCeiling(sc Scenario, r *Result) (Advice, bool) {
	text, _, ok := r.outgrown("its count", func(at time.Time) (int32, bool) {
		ceiling, _, capped := sc.Settings.CeilingAt(at)
		return ceiling, capped && ceiling > 0
	})
	// An HPA scales past a ceiling.
	return Advice{Text: `Raise or shorten the "at most" window. ` + text}, ok && sc.HPA == nil
}

func (w *world) onMaximum(sc Scenario, r *Result) (Advice, bool) {
	maximum := sc.autoscaler().Max
	text, peak, ok := r.outgrown(fmt.Sprintf("the maximum of %d replicas", maximum), func(time.Time) (int32, bool) { return maximum, true })
	if !ok {
		return Advice{}, false
	}
	if sc.HPA != nil {
		return Advice{Text: "Raise the HPA's maxReplicas. " + text}, true
	}
	return Advice{fmt.Sprintf("max-replicas=%d", min(peak, settings.MaxCount)), text}, true
}

// onDelay looks for a calmer count where Tidetable changes it more often than the HPA, and more than hourly.
func (w *world) onDelay(sc Scenario, r *Result) (Advice, bool) {
	ours, s := r.Outcome(Tidetable), sc.Settings
	if ours.Changes <= max(r.Outcome(HPA).Changes, int(r.To.Sub(r.From).Hours())) || sc.HPA != nil {
		return Advice{}, false
	}
	for _, delay := range []time.Duration{15 * time.Minute, 30 * time.Minute} {
		s.ScaleDownDelay = delay
		calm := w.score(w.replay(w.tidetable(s, r.Plans, nil)))
		if calm.PodHours > 1.1*ours.PodHours {
			// A longer delay would cost more still.
			break
		}
		if 3*calm.Changes <= 2*ours.Changes {
			return Advice{"scale-down-delay=" + calendar.Brief(delay), fmt.Sprintf("It makes %d scale changes instead of %d, with %s.",
				calm.Changes, ours.Changes, costAgainst(calm, ours.Figures))}, true
		}
	}
	return Advice{}, false
}
