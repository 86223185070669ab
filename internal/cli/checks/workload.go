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
func (d Workload) Check() []Finding {
	checks := []check[Workload]{{"", Workload.diagnosed}, {"opt-in", Workload.optIn}}
	if d.Managed() && !d.ScaleRules.NoWrite.ScalesAnother() && !d.Policy.Settings.LeftOut.SleepOnly {
		checks = append(checks, []check[Workload]{
			{"requests", Workload.requests}, {"name", Workload.name}, {"configmap", Workload.configMap}, {"usage", Workload.usage},
			{"schedule", Workload.schedule}, {"override", Workload.overrides}, {"pods", Workload.pending},
			{"room", Workload.capacity}, {"requests", Workload.resize}, {"kind", Workload.scaleRules}, {"manifest", Workload.manifest},
		}...)
	}
	findings := run(d.Key(), d, checks)
	if !d.Managed() {
		return findings
	}
	// What the applier last stored may be older than what was just found.
	reported := slices.DeleteFunc(run(d.Key(), d, []check[Workload]{{"applier", Workload.reported}}), func(f Finding) bool {
		return f.Code != "" && slices.ContainsFunc(findings, func(own Finding) bool { return own.Code == f.Code })
	})
	return append(findings, reported...)
}

func (d Workload) command(verb string) string {
	return fmt.Sprintf("kubectl tidetable %s -n %s %s", verb, d.Namespace, d.Arg())
}

// diagnosed runs the applier's own diagnosis.
func (d Workload) diagnosed() (findings []Finding) {
	snapshot := d.ForTick()
	for _, p := range snapshot.Diagnose(d.Now) {
		finding := ofProblem(p)[0]
		if p.Inherited {
			finding.Subject = "namespace " + d.Namespace
		}
		findings = append(findings, finding)
	}
	return findings
}

func (d Workload) optIn() []Finding {
	if cause, fix := d.LeftOut(); cause != "" {
		return found(Note, "it "+cause, fix)
	}
	return nil
}

func (d Workload) measures() []workload.Measure {
	return d.Measures(d.Policy.Settings)
}

func (d Workload) requests() (findings []Finding) {
	// The template alone lacks what admission adds.
	if d.PodsErr != nil {
		return unread("its pods", d.PodsErr)
	}
	for _, measure := range d.measures() {
		if measure.Err != nil {
			findings = append(findings, ofProblem(problem.UsageUnknown.From(measure.Err.Error()))...)
		} else if note := measure.Note(); note != "" {
			findings = append(findings, split(Note, note, "set a request")...)
		}
	}
	return findings
}

func (d Workload) resize() []Finding {
	if d.NoInPlaceResize && d.Policy.Settings.Resize {
		return ofProblem(problem.ResizePending.WithFix("this cluster cannot resize a running pod, so only new pods get new requests",
			"upgrade to Kubernetes 1.33 or later, or restart the workload after a change"))
	}
	return nil
}

func (d Workload) name() []Finding {
	if d.Indistinct != nil {
		return split(Error, d.Indistinct.Error(), "rename it")
	}
	return nil
}

func (d Workload) capacity() []Finding {
	if d.Shortage.Pods == 0 {
		return nil
	}
	return found(Warning, fmt.Sprintf("%d pods of the window %q would not start today, as %s", d.Shortage.Pods, d.LargestWindow.Window, d.Shortage.Cause()),
		"unless nodes are added on demand, make room, and check the day with "+d.command("outlook --at "+d.LargestWindow.From.In(d.Zone()).Format(time.DateOnly)))
}

func (d Workload) scaleRules() []Finding {
	if reason := d.ScaleRules.NeverScaleDown; reason != "" && len(d.HPAs) == 0 {
		// Until the count would fall, nothing is lost by it.
		finding := ofProblem(problem.Code(reason).Because(reason.Meaning()))
		finding[0].Severity = Note
		return finding
	}
	return nil
}

func (d Workload) configMap() []Finding {
	if d.RecordErr != nil {
		return ofProblem(problem.ScheduleNotStored.From(d.RecordErr.Error()))
	}
	if d.unstored() {
		return ofProblem(problem.ScheduleNotStored.From(d.NotStored.Message))
	}
	return nil
}

// unstored is false again once a status has been stored.
func (d Workload) unstored() bool {
	return d.NotStored != nil && d.NotStored.LastTimestamp.After(d.Status.At)
}

func (d Workload) usage() (findings []Finding) {
	for _, target := range d.Policy.Settings.Targets {
		if why := d.Unmeasured[target.Name]; why != "" {
			findings = append(findings, ofProblem(problem.UsageUnknown.From(why))...)
		}
	}
	return findings
}

func (d Workload) schedule() []Finding {
	const planner = "look for this workload in the log of the planner's last Job, and at its Events"
	s := d.Newest
	switch {
	case d.RecordErr != nil || d.Unserved || d.unstored() || d.ScheduleErr != nil || s != nil && s.Expired(d.Now):
		return nil
	case s == nil && d.Record.Object != nil && d.Now.Sub(d.Record.Object.CreationTimestamp.Time) > d.plannerGrace():
		return found(Warning, "no schedule has been planned in "+inspect.Between(d.Record.Object.CreationTimestamp.Time, d.Now), planner)
	case s == nil:
		return found(Note, "it has no schedule yet, so default-replicas is the floor", "wait for the planner's next run")
	case d.Policy.Settings.Period.Due(s.PlannedAt, d.Now.Add(-d.plannerGrace())):
		return found(Warning, fmt.Sprintf("the schedule is stale: it was planned %s ago", inspect.Between(s.PlannedAt, d.Now)), planner)
	case s.Trusted || d.unmeasurable():
		return nil
	case d.Now.Sub(d.Object.GetCreationTimestamp().Time) < dailyHistory:
		return split(Note, "the forecast is not trusted yet: "+s.Why, "wait, as the workload is new; live usage scales it meanwhile")
	}
	return split(Warning, "the forecast is not trusted: "+s.Why, "wait for more history, or leave an incident out with tidetable.io/ignore; live usage scales it meanwhile")
}

// unmeasurable is true where the check of requests has said why there is no forecast.
func (d Workload) unmeasurable() bool {
	return d.PodsErr == nil && len(d.Newest.Replicas) == 0 && slices.ContainsFunc(d.measures(), func(m workload.Measure) bool { return m.Err != nil })
}

// plannerGrace lets one run of the planner be missed.
func (d Workload) plannerGrace() time.Duration {
	return 2*cmp.Or(d.PlannerPeriod, settings.DefaultPlannerPeriod) + runTime
}

func (d Workload) overrides() (findings []Finding) {
	for _, o := range d.Overrides() {
		resume := d.command("resume") + " --only " + map[string]string{"paused": "pause", "pin": "pin", "rollback-to": "rollback"}[o.Control]
		switch {
		case o.State == inspect.Invalid:
		case o.State == inspect.Expired:
			findings = append(findings, found(Note, o.Effect, resume)...)
		case o.State == inspect.Pending:
			findings = append(findings, found(Warning, "the applier has not taken up this override: "+o.Effect, "check that the applier runs")...)
		case d.Now.Sub(o.Since) > forgottenAfter:
			findings = append(findings, found(Warning, fmt.Sprintf("an override set %s ago may be forgotten: %s", inspect.Between(o.Since, d.Now), o.Effect), resume)...)
		default:
			findings = append(findings, found(Note, "it is "+o.Effect, "when that has served, run "+resume)...)
		}
	}
	return findings
}

func (d Workload) pending() []Finding {
	waiting := slices.DeleteFunc(slices.Clone(d.Pods), func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodPending || d.Now.Sub(pod.CreationTimestamp.Time) < pendingFor
	})
	if len(waiting) == 0 {
		return nil
	}
	return found(Warning, fmt.Sprintf("%d of %d pods have been Pending for over 5 minutes", len(waiting), len(d.Pods)),
		fmt.Sprintf("add nodes, or see why with kubectl -n %s describe pod %s", d.Namespace, waiting[0].Name))
}

func (d Workload) reported() (findings []Finding) {
	switch {
	case d.Unserved:
		return found(Error, "no install serves its namespace, so it is not scaled", "add the namespace to the chart's namespaces")
	case d.Applier.State == inspect.Absent || d.RecordErr != nil || d.unstored():
		return nil
	case !d.Decided():
		return found(Warning, "no applier has decided for it yet", "look for it in the applier's log, and check the applier's rights in its namespace")
	}
	for _, p := range d.Status.Problems {
		findings = append(findings, ofProblem(p)...)
	}
	return findings
}
