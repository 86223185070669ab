package applier

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A problemKey tells one problem from another, whatever numbers their messages hold.
type problemKey struct{ reason, subject string }

type problem struct {
	problemKey
	message string
	// inherited is set where it is the Namespace's, and so has one Event for all.
	inherited bool
}

func (t *tick) warn(reason, subject, message string) {
	t.note(problem{problemKey: problemKey{reason, subject}, message: message})
}

func (t *tick) note(p problem) {
	if !slices.ContainsFunc(t.problems, func(other problem) bool { return other.problemKey == p.problemKey }) {
		t.problems = append(t.problems, p)
	}
}

// diagnose adds what a person should know about a decision.
func (t *tick) diagnose() {
	t.diagnoseSettings()
	t.diagnoseStore()
	if t.Policy.HandBackWaits() {
		t.warn("HandBackPaused", "", fmt.Sprintf("it cannot be handed back while it is paused; run kubectl tidetable resume -n %s %s", t.Namespace, t.Arg()))
	}
	if !t.Policy.Settings.Enabled || t.Manner.NoWrite == decide.LeftToFlagger {
		return
	}
	if reason := t.Manner.NoWrite; reason == decide.TemplateOnly {
		// Under a Namespace's opt-in nobody has asked for this one, and its Rollout is in as well.
		if t.Policy.Settings.SourceOf(settings.KeyEnabled) == settings.FromWorkload {
			t.warn(string(reason), "", fmt.Sprintf("%s; move its annotations to %s", reason.Meaning(), t.Claimant.Arg()))
		}
		return
	}
	if reason := t.next.Decision.Reason; reason != "" && reason == t.Manner.NoFall {
		t.warn(string(reason), "", reason.Meaning()+"; lower it by hand when that is safe")
	}
	t.next.Usage = nil
	if t.Policy.Settings.Scaled() {
		t.diagnoseSchedule()
		t.diagnoseUsage()
		t.diagnoseAuto()
		t.diagnosePods()
		t.diagnoseNeighbours()
	}
	t.diagnoseSleep()
	d, controls := t.next.Decision, t.next.Controls.Each()
	for _, key := range slices.Sorted(maps.Keys(controls)) {
		if written := controls[key]; written.Problem != "" {
			t.warn(string(decide.InvalidControl), key+written.Text, key+": "+written.Problem)
		}
	}
	maximum := "max-replicas"
	if t.hpa != nil {
		maximum = "the maxReplicas of HPA " + t.hpa.Name
	}
	if d.Reason == decide.AtMaximum {
		t.warn(string(d.Reason), "", fmt.Sprintf("more than the maximum of %d is wanted; raise %s", d.Max, maximum))
	}
	for _, window := range t.Policy.Settings.Windows {
		if peak, ok := t.Policy.WindowPeak(t.Now, window); ok && peak > d.Max && t.Policy.Settings.Scaled() {
			t.warn("WindowClipped", window.Text, fmt.Sprintf("the window %q will ask for %d replicas, and the maximum is %d; raise %s", window.Text, peak, d.Max, maximum))
		}
	}
}

func (t *tick) diagnosePods() {
	if t.observation.Failing {
		t.warn(string(decide.PodsFailing), "", decide.PodsFailing.Meaning()+"; see kubectl describe pod")
	}
	if t.Refusal != "" {
		t.warn("PodsRefused", "", t.Refusal)
	}
	if cause := t.state.HeldTooLong(); cause != "" && t.next.Decision.Write {
		t.warn("HeldTooLong", "", fmt.Sprintf("the hold %s has lasted for over %.0f minutes: %s; mend the cause, or pin a count", cause, decide.LongHold.Minutes(), cause.Meaning()))
	}
}

func (t *tick) diagnoseSleep() {
	d := t.next.Decision
	if d.Capped && (d.Write || d.Reason == decide.LeftOut) && d.Ceiling == 0 && t.Policy.Pin == 0 && d.Replicas > 0 && t.Manner.NoFall != "" {
		t.warn("CeilingUndone", "", "it does not sleep, as "+t.Manner.NoFall.Meaning())
	}
	for _, window := range t.Policy.Settings.Windows {
		_, comes := window.Next(t.Now)
		switch {
		case t.hpa == nil || !window.Caps || !comes:
		case t.hpa.Controller != "":
			t.warn("CeilingUndone", "", fmt.Sprintf("%s scales it, and would undo the window %q; set the limit there", t.hpa.Controller, window.Text))
		case window.AtMost > 0 && window.AtMost < t.hpa.Spec.MaxReplicas:
			t.warn("CeilingUndone", "", fmt.Sprintf(`HPA %s may scale above the window %q; use "at most 0", lower its maxReplicas, or delete it`, t.hpa.Name, window.Text))
		}
	}
}

func (t *tick) diagnoseNeighbours() {
	if writer, ok := t.state.Rival(t.Now); ok {
		field := "replicas"
		if t.hpa != nil && !t.Status.Sleep.Asleep {
			field = "minReplicas"
		}
		t.warn(string(decide.Contested), writer.Manager, fmt.Sprintf("field manager %q keeps reverting %s, so Tidetable is backing off; %s",
			writer.Manager, field, workload.Fix(writer, field)))
	}
	if t.hpa != nil && t.Policy.Pin > 0 {
		t.warn("PinIsAFloor", "", fmt.Sprintf("HPA %s may still scale above the pin; lower its maxReplicas to stop that", t.hpa.Name))
	}
	if len(t.HPAs) > 1 {
		t.warn("SeveralHPAs", "", fmt.Sprintf("HPAs %s and %s both scale it, and only the first one's minimum is moved; delete one", t.hpa.Name, t.HPAs[1].Name))
	}
}

func (t *tick) diagnoseStore() {
	switch {
	case errors.Is(t.refused, store.ErrNotOurs):
		t.warn(store.ScheduleNotStored, "", t.refused.Error())
	case t.refused != nil:
		t.warn(store.ScheduleNotStored, "refused", "its ConfigMap cannot be written ("+t.refused.Error()+"); "+store.LiftRefusal)
	}
	if t.Newest == nil {
		return
	}
	for _, note := range t.Newest.Notes {
		if strings.HasPrefix(note, store.NotCached) {
			t.warn("HistoryNotStored", "", "forecasts reach back only as far as Prometheus does, as "+note)
		} else if strings.HasPrefix(note, store.NotRecorded) {
			t.warn("LedgerNotStored", "", "report will lack this time, as "+note)
		} else if strings.HasPrefix(note, schedule.FarAbove) && t.Newest.Trusted {
			t.warn("FarAboveHistory", "", note)
		}
	}
}

func (t *tick) diagnoseSettings() {
	for _, p := range t.Policy.Settings.Problems {
		reason := string(decide.InvalidSetting)
		if p.Warning {
			reason = "DoubtfulSetting"
		}
		t.note(problem{problemKey{reason, p.String()}, p.String(), p.Inherited})
	}
	if t.Home.Unread && t.Policy.Settings.Enabled {
		t.note(problem{problemKey{"NamespaceUnread", ""},
			"the applier may not read the Namespace, so changes to its settings go unseen; grant it get on namespaces, as the chart does", true})
	}
}

func (t *tick) diagnoseSchedule() {
	s, rollback := t.Policy.Schedule, t.next.Controls.Rollback
	rolledBack := t.Controls.RolledBack()
	switch {
	case t.ScheduleErr != nil:
		t.warn(string(decide.ScheduleUnreadable), "", t.ScheduleErr.Error())
	case s == nil && rolledBack && rollback.Revision != 0:
		t.warn("RevisionGone", "", fmt.Sprintf("revision %d is no longer stored, so default-replicas is the floor; remove the rollback to follow the newest", rollback.Revision))
	case s != nil && s.Expired(t.Now):
		t.warn("ScheduleExpired", "", fmt.Sprintf("the schedule expired at %s, so default-replicas is the floor; check that the planner's CronJob runs",
			s.End().UTC().Format(time.RFC3339)))
	case t.next.Decision.Hold == decide.RequestsChanged && rolledBack:
		t.warn(string(decide.RequestsChanged), "rollback", decide.RequestsChanged.Meaning()+"; remove the rollback to follow a new plan")
	case t.next.Decision.Hold == decide.RequestsChanged:
		t.warn(string(decide.RequestsChanged), "", decide.RequestsChanged.Meaning()+"; the planner's next run replans it")
	}
}

// diagnoseUsage also puts usage in the status.
func (t *tick) diagnoseUsage() {
	t.next.SeenLive, t.next.Broke = t.state.Parts.SeenLive(), t.state.Broke
	for _, u := range t.observation.Usage {
		u = t.Policy.Aim(t.Now, t.state.Broke, u)
		status := store.StatusOf(u)
		if u.Missing > 0 {
			t.warnUnknown("missing", u.Target, fmt.Sprintf("Prometheus has no fresh number for %d of %d pods; check that it scrapes cAdvisor on every node", u.Missing, len(t.Pods)))
		}
		if fixed, leftOut := t.state.Parts.LeftOut(t.Policy.Schedule, u); leftOut {
			status.LeftOutAt = fixed
			unit := schedule.Target{Name: u.Target}
			t.warn("TargetLeftOut", u.Target, fmt.Sprintf("each pod uses %s of %s whatever the load, which nearly fills the target of %s, "+
				"so more pods would not help and it is left out; raise the request or the target", unit.Format(fixed), u.Target, unit.Format(u.Amount)))
		}
		t.next.Usage = append(t.next.Usage, status)
	}
}
