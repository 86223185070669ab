package tick

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// Diagnose returns the problems that a snapshot alone shows. Every tick reports them, and doctor finds them with no applier running.
func (s *Snapshot) Diagnose(now time.Time) (found problem.List) {
	found = DiagnoseSettings(s.Policy.Settings)
	if !s.Managed() {
		return found
	}
	if s.Policy.HandBackWaits() {
		found.Add(problem.HandBackPaused.WithFix("it cannot be handed back while it is paused", s.command("resume")))
	}
	set, noWrite := &s.Policy.Settings, s.Policy.ScaleRules.NoWrite
	// Under a Namespace's opt-in nobody has asked for a template, and its Rollout is in as well.
	if noWrite == decide.TemplateOnly && set.Enabled && set.SourceOf(settings.KeyEnabled) == settings.FromWorkload {
		found.Add(problem.TemplateOnly.WithFix(noWrite.Meaning(), "move its annotations to "+s.Workload.Claimant))
	}
	if !s.hasOwnPods() {
		return found
	}
	if s.Policy.BadControl {
		s.diagnoseControls(&found)
	}
	s.diagnoseWindows(now, &found)
	if set.Scaled() {
		s.diagnoseSchedule(now, &found)
		s.diagnoseHPAs(&found)
		if s.Workload.Refusal != "" {
			found.Add(problem.PodsRefused.From(s.Workload.Refusal))
		}
	}
	return found
}

func (s *Snapshot) hasOwnPods() bool {
	return s.Policy.Settings.Enabled && !s.Policy.ScaleRules.NoWrite.ScalesAnother()
}

func (s *Snapshot) command(verb string) string {
	return fmt.Sprintf("run kubectl tidetable %s -n %s %s", verb, s.Workload.Namespace, s.Workload.Arg)
}

func (s *Snapshot) raiseMaximum() string {
	if hpa := s.hpa(); hpa != nil {
		return "raise the maxReplicas of HPA " + hpa.Name
	}
	return "raise max-replicas"
}

// DiagnoseSettings returns what is wrong with the annotations.
func DiagnoseSettings(s settings.Settings) (found problem.List) {
	for _, wrong := range s.Problems {
		code := problem.InvalidSetting
		if wrong.Warning {
			code = problem.DoubtfulSetting
		}
		p := code.From(wrong.String()).About(wrong.String())
		p.Inherited = wrong.Inherited
		found.Add(p)
	}
	return found
}

func (s *Snapshot) diagnoseControls(found *problem.List) {
	controls := s.Controls.Each()
	for _, key := range slices.Sorted(maps.Keys(controls)) {
		if written := controls[key]; written.Problem != "" {
			found.Add(problem.InvalidControl.From(key + " has no effect, and keeps the count from falling: " + written.Problem).About(key + written.Text))
		}
	}
}

func (s *Snapshot) diagnoseSchedule(now time.Time, found *problem.List) {
	switch inForce := s.Policy.Schedule; {
	case s.ScheduleErr != nil:
		found.Add(problem.ScheduleUnreadable.From(s.ScheduleErr.Error()))
	case inForce == nil && s.Controls.RolledBack() && s.Controls.Rollback.Revision != 0:
		found.Add(problem.RollbackUnusable.Because(fmt.Sprintf("revision %d is no longer stored, so default-replicas is the floor", s.Controls.Rollback.Revision)))
	case inForce != nil && inForce.Expired(now):
		found.Add(problem.ScheduleExpired.Because(fmt.Sprintf("the schedule expired at %s, so default-replicas is the floor", inForce.End().UTC().Format(time.RFC3339))))
	}
	if s.Newest != nil {
		for _, warning := range s.Newest.Warnings {
			if code := problem.Code(warning.Reason); code.IsKnown() {
				found.Add(code.From(warning.Message))
			}
		}
	}
}

func (s *Snapshot) diagnoseWindows(now time.Time, found *problem.List) {
	set, hpa := &s.Policy.Settings, s.hpa()
	for _, window := range set.Windows {
		peak, comes := s.Policy.WindowPeak(now, window)
		most := max(set.MaxReplicas, s.Status.Decision.Max)
		if hpa != nil {
			most = hpa.Max
		} else if set.MaxIsChosen() {
			most = set.MaxReplicas
		}
		switch {
		case !comes:
		case peak > most && set.Scaled():
			found.Add(problem.AtMaximum.WithFix(fmt.Sprintf("the window %q will ask for %d replicas, and the maximum is %d", window.Text, peak, most), s.raiseMaximum()).About(window.Text))
		case hpa == nil || !window.Caps:
		case hpa.Exported:
			found.Add(problem.CeilingUndone.WithFix(fmt.Sprintf("%s scales it, and would undo the window %q", hpa.Controller, window.Text), "set the limit there"))
		case window.AtMost > 0 && window.AtMost < hpa.Max:
			found.Add(problem.CeilingUndone.WithFix(fmt.Sprintf("HPA %s may scale above the window %q", hpa.Name, window.Text), `use "at most 0", lower its maxReplicas, or delete it`))
		}
	}
}

func (s *Snapshot) diagnoseHPAs(found *problem.List) {
	hpa := s.hpa()
	if hpa == nil {
		return
	}
	if s.Policy.Settings.AutoTarget() == settings.CPU && hpa.CPUShare > 0 {
		s.diagnoseHPATarget(hpa, found)
	}
	if s.Policy.Pin > 0 && !s.Policy.PinIsFloor {
		found.Add(problem.CeilingUndone.WithFix(fmt.Sprintf("HPA %s may still scale above the pin", hpa.Name), "lower its maxReplicas to stop that").About("pin"))
	}
	if len(s.HPAs) > 1 {
		found.Add(problem.SeveralHPAs.Because(fmt.Sprintf("HPAs %s and %s both scale it, and only the first one's minimum is moved", hpa.Name, s.HPAs[1].Name)))
	}
}

// diagnoseHPATarget names a target that keeps cpu=auto from saving, and no higher one than is known to be safe.
func (s *Snapshot) diagnoseHPATarget(hpa *HPA, found *problem.List) {
	set := &s.Policy.Settings
	var target schedule.Target
	if s.Policy.Schedule != nil {
		target, _ = s.Policy.Schedule.Target(settings.CPU)
	}
	safe := min(set.KnownSafe(target.Guard, target.Request), set.MaxUtilization)
	if target.Auto != nil {
		safe = min(safe, target.Auto.Utilization)
	}
	// A change of a few points is not worth a commit.
	percent, text := 5*math.Floor(20*safe+1e-6), fmt.Sprintf("HPA %s keeps pods at %.0f%% of their CPU request, so cpu=auto saves nothing", hpa.Name, 100*hpa.CPUShare)
	switch {
	case percent >= 100*hpa.CPUShare+4.5:
		found.Add(problem.AutoUnderHPA.WithFix(text, fmt.Sprintf("raise its target to %.0f%% in the manifest of %s", percent, cmp.Or(hpa.Controller, "the HPA"))).About("target"))
	case safe == 0 && set.Guard.Query == "" && hpa.CPUShare <= 0.7:
		found.Add(problem.AutoUnderHPA.WithFix(text, "set a guard such as latency<0.25, which shows how far that target may rise"))
	}
}
