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
	"github.com/tidetable/tidetable/schedule"
)

// A problemKey tells one problem from another, whatever numbers their messages hold.
type problemKey struct{ reason, subject string }

type problem struct {
	problemKey
	message string
}

func (t *tick) warn(reason, subject, message string) {
	key := problemKey{reason, subject}
	if !slices.ContainsFunc(t.problems, func(p problem) bool { return p.problemKey == key }) {
		t.problems = append(t.problems, problem{key, message})
	}
}

// diagnose adds what a person should know about a decision.
func (t *tick) diagnose() {
	t.diagnoseSettings()
	t.diagnoseStore()
	if !t.Policy.Settings.Enabled {
		return
	}
	t.diagnoseSchedule()
	t.diagnoseUsage()
	t.diagnosePods()
	t.diagnoseNeighbours()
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
		if peak, ok := t.Policy.WindowPeak(t.Now, window); ok && peak > d.Max {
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

func (t *tick) diagnoseNeighbours() {
	if writer, ok := t.state.Rival(t.Now); ok {
		field := "replicas"
		if t.hpa != nil {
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
		}
	}
}

func (t *tick) diagnoseSettings() {
	for _, problem := range t.Policy.Settings.Problems {
		reason := string(decide.InvalidSetting)
		if problem.Warning {
			reason = "DoubtfulSetting"
		}
		t.warn(reason, problem.String(), problem.String())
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
	t.next.Usage, t.next.SeenLive = nil, t.state.Parts.SeenLive()
	for _, u := range t.observation.Usage {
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
