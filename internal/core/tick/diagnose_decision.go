package tick

import (
	"fmt"
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/schedule"
)

// diagnose adds to Diagnose what only the applier can know: its rights, its readings, and its decisions so far.
func (t *tick) diagnose() {
	t.problems.Add(t.Measured.Problems...)
	t.problems.Add(t.Diagnose(t.now)...)
	if t.Workload.NamespaceUnread && t.Policy.Settings.Enabled {
		p := problem.NamespaceUnread.Because("the applier may not read the Namespace, so changes to its settings go unseen")
		p.Inherited = true
		t.problems.Add(p)
	}
	if !t.hasOwnPods() {
		return
	}
	d, neverDown := &t.next.Decision, t.Policy.ScaleRules.NeverScaleDown
	if neverDown != "" && d.Reason == neverDown {
		t.problems.Add(problem.Code(neverDown).Because(neverDown.Meaning()))
	}
	if neverDown != "" && d.Capped && d.Ceiling == 0 && (d.Write || d.Reason == decide.LeftOut) && t.Policy.Pin == 0 && d.Replicas > 0 {
		t.problems.Add(problem.CeilingUndone.WithFix("it does not sleep, as "+neverDown.Meaning(), "leave it out of the window"))
	}
	if d.Reason == decide.AtMaximum {
		t.problems.Add(problem.AtMaximum.WithFix(fmt.Sprintf("more than the maximum of %d is wanted", d.Max), t.raiseMaximum()))
	}
	if t.Policy.Settings.Scaled() {
		t.diagnoseHolds()
		t.diagnoseUsage()
		t.diagnoseRival()
	}
}

func (t *tick) diagnoseHolds() {
	d := &t.next.Decision
	if d.Hold == decide.RequestsChanged {
		code := problem.RequestsChanged
		if t.Controls.RolledBack() {
			code = problem.RollbackUnusable
		}
		t.problems.Add(code.Because(d.Hold.Meaning()))
	}
	if t.seen.Failing {
		t.problems.Add(problem.PodsFailing.Because(decide.PodsFailing.Meaning()))
	}
	if cause := t.memory.state.HeldTooLong(); cause != "" && d.Write {
		t.problems.Add(problem.HeldTooLong.Because(fmt.Sprintf("the hold %s has lasted for over %.0f minutes: %s", cause, decide.LongHold.Minutes(), cause.Meaning())))
	}
}

func (t *tick) diagnoseUsage() {
	state := &t.memory.state
	t.next.SeenLive, t.next.Broke = state.Parts.SeenLive(), state.Broke
	t.diagnoseGuard()
	if state.Swinging(t.now) {
		t.problems.Add(problem.Swinging.Because("its target grew as soon as pods were removed, as a queue's length does, so the count moves by steps"))
	}
	if most := state.Saturated(); most > 0 {
		t.problems.Add(problem.Saturated.Because(fmt.Sprintf("work waits, but more than %d pods finished no more of it, so no more are added", most)))
	}
	for _, u := range t.seen.Usage {
		if u.Missing > 0 {
			t.problems.Add(problem.UsageUnknown.WithFix(fmt.Sprintf("%s usage is unknown: Prometheus has no fresh number for %d of %d pods", u.Target, u.Missing, t.Workload.LivePods),
				"check that it scrapes cAdvisor on every node").About("missing " + u.Target))
		}
		u = t.Policy.Aim(t.now, state.Broke, u)
		if fixed, leftOut := state.Parts.LeftOut(t.Policy.Schedule, u); leftOut {
			unit := schedule.Target{Name: u.Target}
			t.problems.Add(problem.TargetLeftOut.Because(fmt.Sprintf("each pod uses %s of %s whatever the load, which nearly fills the target of %s, "+
				"so more pods would not help and it is left out", unit.Format(fixed), u.Target, unit.Format(u.Amount))).About(u.Target))
		}
	}
}

func (t *tick) diagnoseGuard() {
	set := &t.Policy.Settings
	// A latency has no value while no request comes.
	busy := slices.ContainsFunc(t.seen.Usage, func(u load.Usage) bool { return u.Total > 0.1*u.Amount*u.Pods })
	if t.Measured.NoGuard != "" && busy {
		t.problems.Add(problem.GuardUnknown.From("the guard is not watched, so pods get no fuller: " + t.Measured.NoGuard))
	}
	if !t.seen.GuardBroken || !set.IsAuto() {
		return
	}
	broken := fmt.Sprintf("the guard %s is broken at %.3g", set.Guard.Text, *t.Measured.Guard)
	if t.memory.state.Unexplained() {
		t.problems.Add(problem.GuardUnexplained.Because(broken + ", and load does not explain that, so no pods are added"))
	} else if t.memory.state.Broke.Guard != "" {
		t.problems.Add(problem.GuardBroken.Because(broken + ", so pods are added"))
	}
}

func (t *tick) diagnoseRival() {
	writer, ok := t.memory.state.Rival(t.now)
	if !ok {
		return
	}
	field := "replicas"
	if t.hpa() != nil && !t.Status.Sleep.Asleep {
		field = "minReplicas"
	}
	t.problems.Add(problem.Contested.WithFix(fmt.Sprintf("field manager %q keeps reverting %s, so Tidetable is backing off", writer.Manager, field), writer.Fix(field)).About(writer.Manager))
}
