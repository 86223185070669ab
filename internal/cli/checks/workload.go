package checks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// forgottenAfter is how long an override may stand before it looks forgotten.
	forgottenAfter = 24 * time.Hour
	// pendingFor is how long a pod may wait for a node, which leaves time for a new one to be added.
	pendingFor = 5 * time.Minute
)

// A Workload is one that has a setting, with what surrounds it.
type Workload struct {
	*inspect.Subject
	// PodsErr says why its pods could not be read.
	PodsErr error
	// Unserved is set where it is certain that no install covers the namespace.
	Unserved      bool
	PlannerPeriod time.Duration
	// Unmeasured holds, by target, why Prometheus gave nothing for its running pods.
	Unmeasured map[string]string
	// NotStored is the last Event about a ConfigMap that could not be written, or nil.
	NotStored *corev1.Event
	// Shortage is the pods of LargestWindow that today's nodes and quotas would not take.
	LargestWindow inspect.Occurrence
	Shortage      score.Shortage
	// NoInPlaceResize is set where it is certain that the cluster lacks it.
	NoInPlaceResize bool
	// NoWebhook is set where its install has none that is known to work.
	NoWebhook bool
	// Release is Helm's record of it, or nil where there is none that could be read.
	Release *Release
}

// Check returns what is wrong with the workload, which for a sound one is nothing.
func (w Workload) Check() []Finding {
	checks := []check[Workload]{{"", Workload.diagnosed}, {"opt-in", Workload.optIn}}
	if w.Managed() && !w.ScaleRules.NoWrite.ScalesAnother() && !w.Policy.Settings.LeftOut.SleepOnly {
		checks = append(checks, []check[Workload]{
			{"requests", Workload.requests}, {"name", Workload.name}, {"configmap", Workload.configMap}, {"usage", Workload.usage},
			{"schedule", Workload.schedule}, {"override", Workload.overrides}, {"pods", Workload.pending},
			{"room", Workload.capacity}, {"requests", Workload.resize}, {"kind", Workload.scaleRules}, {"manifest", Workload.manifest},
		}...)
	}
	findings := run(w.Key(), w, checks)
	if !w.Managed() {
		return findings
	}
	// What the applier last stored may be older than what was just found.
	reported := slices.DeleteFunc(run(w.Key(), w, []check[Workload]{{"applier", Workload.reported}}), func(f Finding) bool {
		return f.Code != "" && slices.ContainsFunc(findings, func(own Finding) bool { return own.Code == f.Code })
	})
	return append(findings, reported...)
}

func (w Workload) command(verb string) string {
	return fmt.Sprintf("kubectl tidetable %s -n %s %s", verb, w.Namespace, w.Arg())
}

// diagnosed runs the applier's own diagnosis.
func (w Workload) diagnosed() (findings []Finding) {
	snapshot := w.ForTick()
	for _, p := range snapshot.Diagnose(w.Now) {
		finding := ofProblem(p)[0]
		if p.Inherited {
			finding.Subject = "namespace " + w.Namespace
		}
		findings = append(findings, finding)
	}
	return findings
}

func (w Workload) optIn() []Finding {
	if cause, fix := w.LeftOut(); cause != "" {
		return found(Note, "it "+cause, fix)
	}
	return nil
}

func (w Workload) measures() []workload.Measure {
	return w.Measures(w.Policy.Settings)
}

func (w Workload) requests() (findings []Finding) {
	// The template alone lacks what admission adds.
	if w.PodsErr != nil {
		return unread("its pods", w.PodsErr)
	}
	for _, measure := range w.measures() {
		if measure.Err != nil {
			findings = append(findings, ofProblem(problem.UsageUnknown.From(measure.Err.Error()))...)
		} else if note := measure.Note(); note != "" {
			findings = append(findings, split(Note, note, "set a request")...)
		}
	}
	return findings
}

func (w Workload) resize() []Finding {
	if w.NoInPlaceResize && w.Policy.Settings.Resize {
		return ofProblem(problem.ResizePending.WithFix("this cluster cannot resize a running pod, so only new pods get new requests",
			"upgrade to Kubernetes 1.33 or later, or restart the workload after a change"))
	}
	return nil
}

func (w Workload) name() []Finding {
	if w.Indistinct != nil {
		return split(Error, w.Indistinct.Error(), "rename it")
	}
	return nil
}

func (w Workload) capacity() []Finding {
	if w.Shortage.Pods == 0 {
		return nil
	}
	return found(Warning, fmt.Sprintf("%d pods of the window %q would not start today, as %s", w.Shortage.Pods, w.LargestWindow.Window, w.Shortage.Cause()),
		"unless nodes are added on demand, make room, and check the day with "+w.command("outlook --at "+w.LargestWindow.From.In(w.Zone()).Format(time.DateOnly)))
}

func (w Workload) scaleRules() []Finding {
	if reason := w.ScaleRules.NeverScaleDown; reason != "" && len(w.HPAs) == 0 {
		// Until the count would fall, nothing is lost by it.
		finding := ofProblem(problem.Code(reason).Because(reason.Meaning()))
		finding[0].Severity = Note
		return finding
	}
	return nil
}

func (w Workload) configMap() []Finding {
	if w.RecordErr != nil {
		return ofProblem(problem.ScheduleNotStored.From(w.RecordErr.Error()))
	}
	if w.unstored() {
		return ofProblem(problem.ScheduleNotStored.From(w.NotStored.Message))
	}
	return nil
}

// unstored is false again once a status has been stored.
func (w Workload) unstored() bool {
	return w.NotStored != nil && w.NotStored.LastTimestamp.After(w.Status.At)
}

func (w Workload) usage() (findings []Finding) {
	for _, target := range w.Policy.Settings.Targets {
		if why := w.Unmeasured[target.Name]; why != "" {
			findings = append(findings, ofProblem(problem.UsageUnknown.From(why))...)
		}
	}
	return findings
}

func (w Workload) schedule() []Finding {
	const planner = "look for this workload in the log of the planner's last Job, and at its Events"
	s := w.Newest
	switch {
	case w.RecordErr != nil || w.Unserved || w.unstored() || w.ScheduleErr != nil || s != nil && s.Expired(w.Now):
		return nil
	case s == nil && w.Record.Object != nil && w.Now.Sub(w.Record.Object.CreationTimestamp.Time) > w.plannerGrace():
		return found(Warning, "no schedule has been planned in "+inspect.Between(w.Record.Object.CreationTimestamp.Time, w.Now), planner)
	case s == nil:
		return found(Note, "it has no schedule yet, so default-replicas is the floor", "wait for the planner's next run")
	case w.Policy.Settings.Period.Due(s.PlannedAt, w.Now.Add(-w.plannerGrace())):
		return found(Warning, fmt.Sprintf("the schedule is stale: it was planned %s ago", inspect.Between(s.PlannedAt, w.Now)), planner)
	case s.Trusted || w.unmeasurable():
		return nil
	case w.Now.Sub(w.Object.GetCreationTimestamp().Time) < dailyHistory:
		return split(Note, "the forecast is not trusted yet: "+s.Why, "wait, as the workload is new; live usage scales it meanwhile")
	}
	return split(Warning, "the forecast is not trusted: "+s.Why, "wait for more history, or leave an incident out with tidetable.io/ignore; live usage scales it meanwhile")
}

// unmeasurable is true where the check of requests has said why there is no forecast.
func (w Workload) unmeasurable() bool {
	return w.PodsErr == nil && len(w.Newest.Replicas) == 0 && slices.ContainsFunc(w.measures(), func(m workload.Measure) bool { return m.Err != nil })
}

// plannerGrace lets one run of the planner be missed.
func (w Workload) plannerGrace() time.Duration {
	return 2*cmp.Or(w.PlannerPeriod, settings.DefaultPlannerPeriod) + runTime
}

func (w Workload) overrides() (findings []Finding) {
	for _, o := range w.Overrides() {
		resume := w.command("resume") + " --only " + map[string]string{"paused": "pause", "pin": "pin", "rollback-to": "rollback"}[o.Control]
		switch {
		case o.State == inspect.Invalid:
		case o.State == inspect.Expired:
			findings = append(findings, found(Note, o.Effect, resume)...)
		case o.State == inspect.Pending:
			findings = append(findings, found(Warning, "the applier has not taken up this override: "+o.Effect, "check that the applier runs")...)
		case w.Now.Sub(o.Since) > forgottenAfter:
			findings = append(findings, found(Warning, fmt.Sprintf("an override set %s ago may be forgotten: %s", inspect.Between(o.Since, w.Now), o.Effect), resume)...)
		default:
			findings = append(findings, found(Note, "it is "+o.Effect, "when that has served, run "+resume)...)
		}
	}
	return findings
}

func (w Workload) pending() []Finding {
	waiting := slices.DeleteFunc(slices.Clone(w.Pods), func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodPending || w.Now.Sub(pod.CreationTimestamp.Time) < pendingFor
	})
	if len(waiting) == 0 {
		return nil
	}
	return found(Warning, fmt.Sprintf("%d of %d pods have been Pending for over 5 minutes", len(waiting), len(w.Pods)),
		fmt.Sprintf("add nodes, or see why with kubectl -n %s describe pod %s", w.Namespace, waiting[0].Name))
}

func (w Workload) reported() (findings []Finding) {
	switch {
	case w.Unserved:
		return found(Error, "no install serves its namespace, so it is not scaled", "add the namespace to the chart's namespaces")
	case w.Applier.State == inspect.Absent || w.RecordErr != nil || w.unstored():
		return nil
	case !w.Decided():
		return found(Warning, "no applier has decided for it yet", "look for it in the applier's log, and check the applier's rights in its namespace")
	}
	for _, p := range w.Status.Problems {
		findings = append(findings, ofProblem(p)...)
	}
	return findings
}
