package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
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
	// NoRoom is the pods of LargestWindow that today's nodes and quotas would not take.
	LargestWindow inspect.Occurrence
	NoRoom        score.Shortage
	// NoInPlaceResize is set where it is certain that the cluster lacks it.
	NoInPlaceResize bool
	// Release is Helm's record of it, or nil where there is none that could be read.
	Release *Release
}

// Check returns what is wrong with the workload, which for a sound one is nothing.
func (d Workload) Check() []Finding {
	checks := []check[Workload]{{"settings", Workload.settings}, {"opt-in", Workload.optIn}}
	if d.Managed() && (d.Manner.NoWrite.ScalesAnother() || d.Policy.Settings.LeftOut.SleepOnly) {
		checks = append(checks, check[Workload]{"applier", Workload.reported})
	} else if d.Managed() {
		checks = append(checks, []check[Workload]{
			{"requests", Workload.requests}, {"name", Workload.name}, {"configmap", Workload.configMap}, {"usage", Workload.usage},
			{"schedule", Workload.schedule}, {"override", Workload.overrides}, {"pods", Workload.pending}, {"pods", Workload.refused},
			{"room", Workload.room}, {"requests", Workload.resize}, {"kind", Workload.manner}, {"applier", Workload.reported}, {"manifest", Workload.manifest},
		}...)
	}
	return run(d.Key(), d, checks)
}

func (d Workload) command(verb string) string {
	return fmt.Sprintf("kubectl tidetable %s -n %s %s", verb, d.Namespace, d.Arg())
}

func (d Workload) settings() (findings []Finding) {
	for _, problem := range d.Policy.Settings.Problems {
		severity := Error
		if problem.Warning {
			severity = Warning
		}
		finding := split(severity, problem.String(), "mend or remove that annotation")[0]
		if problem.Inherited {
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
			findings = append(findings, split(Error, measure.Err.Error(), "set a request")...)
		} else if note := measure.Note(); note != "" {
			findings = append(findings, split(Note, note, "set a request")...)
		}
	}
	return findings
}

func (d Workload) resize() []Finding {
	if d.NoInPlaceResize && d.Policy.Settings.Resize {
		return found(Warning, "this cluster cannot resize a running pod, so only new pods get new requests", "upgrade to Kubernetes 1.33 or later, or restart the workload after a change")
	}
	return nil
}

func (d Workload) name() []Finding {
	if d.Indistinct != nil {
		return split(Error, d.Indistinct.Error(), "rename it")
	}
	return nil
}

func (d Workload) room() []Finding {
	if d.NoRoom.Pods == 0 {
		return nil
	}
	return found(Warning, fmt.Sprintf("%d pods of the window %q would not start today, as %s", d.NoRoom.Pods, d.LargestWindow.Window, d.NoRoom.Cause()),
		"unless nodes are added on demand, make room, and check the day with "+d.command("outlook --at "+d.LargestWindow.From.In(d.Zone()).Format(time.DateOnly)))
}

func (d Workload) manner() []Finding {
	if reason := d.Manner.NoFall; reason != "" && len(d.HPAs) == 0 {
		return found(Note, reason.Meaning(), "lower it by hand when that is safe")
	}
	return nil
}

func (d Workload) configMap() []Finding {
	if d.RecordErr != nil {
		return split(Error, d.RecordErr.Error(), "rename that ConfigMap")
	}
	if d.unstored() {
		return split(Error, d.NotStored.Message, "let the applier write ConfigMaps in this namespace")
	}
	return nil
}

// unstored is false again once a status has been stored.
func (d Workload) unstored() bool {
	return d.NotStored != nil && d.NotStored.LastTimestamp.After(d.Status.At)
}

func (d Workload) refused() []Finding {
	if d.Refusal != "" {
		return split(Error, d.Refusal, "")
	}
	return nil
}

func (d Workload) usage() (findings []Finding) {
	for _, target := range d.Policy.Settings.Targets {
		if why := d.Unmeasured[target.Name]; why != "" {
			findings = append(findings, split(Error, why, "check that Prometheus scrapes cAdvisor on every node, and keeps that metric")...)
		}
	}
	return findings
}

func (d Workload) schedule() []Finding {
	const planner = "look for this workload in the log of the planner's last Job, and at its Events"
	s := d.Newest
	switch {
	case d.RecordErr != nil || d.Unserved || d.unstored():
		return nil
	case d.ScheduleErr != nil:
		return split(Error, d.ScheduleErr.Error(), planner)
	case s == nil && d.Record.Object != nil && d.Now.Sub(d.Record.Object.CreationTimestamp.Time) > d.plannerGrace():
		return found(Warning, "no schedule has been planned in "+inspect.Between(d.Record.Object.CreationTimestamp.Time, d.Now), planner)
	case s == nil:
		return found(Note, "it has no schedule yet, so default-replicas is the floor", "wait for the planner's next run")
	case s.Expired(d.Now):
		return found(Error, fmt.Sprintf("the schedule expired %s ago, so default-replicas is the floor", inspect.Between(s.End(), d.Now)), planner)
	case d.Policy.Settings.Period.Due(s.PlannedAt, d.Now.Add(-d.plannerGrace())):
		return found(Warning, fmt.Sprintf("the schedule is stale: it was planned %s ago", inspect.Between(s.PlannedAt, d.Now)), planner)
	case s.Trusted || d.saidOfRequests(s.Why):
		return nil
	case d.Now.Sub(d.Object.GetCreationTimestamp().Time) < dailyHistory && strings.Contains(s.Why, "history"):
		return split(Note, "the forecast is not trusted yet: "+s.Why, "wait, as the workload is new; live usage scales it meanwhile")
	}
	return split(Warning, "the forecast is not trusted: "+s.Why, "wait for more history, or leave an incident out with tidetable.io/ignore; live usage scales it meanwhile")
}

func (d Workload) saidOfRequests(message string) bool {
	return d.PodsErr == nil && slices.ContainsFunc(d.measures(), func(m workload.Measure) bool { return m.Err != nil && m.Err.Error() == message })
}

// plannerGrace lets one run of the planner be missed.
func (d Workload) plannerGrace() time.Duration {
	return 2*cmp.Or(d.PlannerPeriod, settings.DefaultPlannerPeriod) + runTime
}

func (d Workload) overrides() (findings []Finding) {
	for _, o := range d.Overrides() {
		resume := d.command("resume")
		if only, ok := map[string]string{"paused": "pause", "pin": "pin", "rollback-to": "rollback"}[o.Control]; ok {
			resume += " --only " + only
		} else {
			resume = fmt.Sprintf("kubectl -n %s annotate configmap %s %s%s-", d.Namespace, store.Name(d.Ref), settings.Prefix, o.Control)
		}
		switch {
		case o.State == inspect.Invalid:
			findings = append(findings, found(Error, o.Effect+". While it stands, the count does not fall", "write it again, or run "+resume)...)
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

// seenDirectly are the applier's problems that other checks find for themselves.
var seenDirectly = []string{
	string(decide.InvalidSetting), "DoubtfulSetting", string(decide.InvalidControl), "ScheduleExpired", string(decide.ScheduleUnreadable), "PodsRefused", "NoInPlaceResize",
	string(decide.KeepsVolumes), string(decide.OwnedByOperator),
}

// blinding are those that keep the applier from scaling as it should.
var blinding = []string{string(decide.UsageUnknown), string(decide.Contested), "WriteFailed"}

func (d Workload) reported() (findings []Finding) {
	switch {
	case d.Unserved:
		return found(Error, "no install serves its namespace, so it is not scaled", "add the namespace to the chart's namespaces")
	case d.Applier.State == inspect.Absent || d.RecordErr != nil || d.unstored():
		return nil
	case !d.Decided():
		return found(Warning, "no applier has decided for it yet", "look for it in the applier's log, and check the applier's rights in its namespace")
	}
	for _, problem := range d.Status.Problems {
		severity := Warning
		if slices.Contains(blinding, problem.Reason) {
			severity = Error
		}
		if !d.repeats(problem) {
			findings = append(findings, split(severity, problem.Message, d.command("show"))...)
		}
	}
	return findings
}

func (d Workload) repeats(problem store.Problem) bool {
	return slices.Contains(seenDirectly, problem.Reason) || problem.Reason == string(decide.UsageUnknown) && len(d.Unmeasured) > 0 ||
		d.saidOfRequests(problem.Message)
}
