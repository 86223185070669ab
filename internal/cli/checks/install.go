package checks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

const (
	// runTime is how long after it is due a run of the planner may take to succeed.
	runTime = 15 * time.Minute
	// The webhook renews a certificate 90 days early, so one this close to its end is not being renewed.
	renewalOverdue = 30 * calendar.Day
)

// An Install is the objects of one release. One that is nil does not exist, unless its error is set.
type Install struct {
	Now       time.Time
	Namespace string
	// ConfigErr says why the configuration cannot be parsed.
	ConfigErr error
	// Overlapping are the namespaces of other installs that serve some of the same workloads.
	Overlapping []string
	// Lacking names the scalable resources that the cluster does not have.
	Lacking []string
	Lease   inspect.Applier

	Applier, Webhook *appsv1.Deployment
	DeploymentsErr   error

	Registration    *admissionregistrationv1.MutatingWebhookConfiguration
	RegistrationErr error
	// Stamped is whether the webhook changed a Deployment that was created in a dry run.
	Stamped  bool
	StampErr error

	Planner    *batchv1.CronJob
	Runs       []batchv1.Job
	PlannerErr error
}

// Check judges the install.
func (in Install) Check() []Finding {
	return run("install in "+in.Namespace, in, []check[Install]{
		{"config", Install.config}, {"applier", Install.applier}, {"lease", Install.lease}, {"webhook", Install.webhook}, {"planner", Install.planner},
	})
}

// NoInstall is the finding for a namespace that no install is known to serve. others are where the rest are.
func NoInstall(namespace string, others []string, listErr error) []Finding {
	return run("install", namespace, []check[string]{{"config", func(string) []Finding {
		switch {
		case listErr != nil:
			return unread("the install", listErr)
		case len(others) > 0:
			return found(Error, fmt.Sprintf("no install serves namespace %s; those in %s are limited to others", namespace, strings.Join(others, ", ")),
				"add it to the chart's namespaces, or look elsewhere with -n or -A")
		}
		return found(Error, "Tidetable is not installed in this cluster", "check --context, or install the chart as docs/install.md says")
	}}})
}

func (in Install) kubectl(arguments string) string {
	return "kubectl -n " + in.Namespace + " " + arguments
}

const reinstall = "run helm upgrade, or apply the manifests again"

func (in Install) config() []Finding {
	switch {
	case in.ConfigErr != nil:
		return found(Error, "the configuration cannot be read: "+in.ConfigErr.Error(), "mend the chart's values; if the install is newer than this program, upgrade this")
	case len(in.Overlapping) > 0:
		return found(Error, "some of its namespaces are also served by the install in "+strings.Join(in.Overlapping, ", "),
			"uninstall one, or give each its own namespaces in the chart's values")
	case len(in.Lacking) > 0:
		return found(Warning, "the cluster has no scale subresource of "+strings.Join(in.Lacking, ", "), "install its CRD, or mend the chart's kinds.scalable")
	}
	return nil
}

func (in Install) applier() []Finding {
	switch d := in.Applier; {
	case in.DeploymentsErr != nil:
		return unread("the applier's Deployment", in.DeploymentsErr)
	case d == nil:
		return found(Error, "the applier's Deployment is missing", reinstall)
	case workload.Of(d).Replicas == 0:
		return found(Error, "the applier is scaled to 0", in.kubectl("scale deployment "+d.Name+" --replicas=2"))
	case d.Status.ReadyReplicas == 0:
		return found(Error, "none of the applier's pods is Ready", in.describePods("applier"))
	case d.Status.ReadyReplicas < workload.Of(d).Replicas:
		return found(Warning, "the applier has "+readyOf(d), in.describePods("applier"))
	case d.Status.ReadyReplicas == 1:
		return found(Warning, "the applier has no standby", "set the chart's applier.replicas to 2")
	}
	return fine(readyOf(in.Applier))
}

func readyOf(d *appsv1.Deployment) string {
	return fmt.Sprintf("%d of %d pods Ready", d.Status.ReadyReplicas, workload.Of(d).Replicas)
}

func (in Install) describePods(component string) string {
	return in.kubectl("describe pods -l app.kubernetes.io/component=" + component)
}

func (in Install) lease() []Finding {
	switch in.Lease.State {
	case inspect.Running:
		return fine(fmt.Sprintf("an applier leads, and renewed its Lease %s ago", inspect.Between(in.Lease.LastSeen, in.Now)))
	case inspect.Absent:
		return found(Error, in.Lease.Absence(in.Now)+", so nothing is scaled", in.kubectl("logs -l app.kubernetes.io/component=applier"))
	}
	return found(Note, "the applier's Lease could not be read", "run doctor as someone who may get leases in namespace "+in.Namespace)
}

// webhook finds no errors, since it fails open and the applier makes up for it.
func (in Install) webhook() []Finding {
	switch d := in.Webhook; {
	case in.DeploymentsErr != nil:
		return nil
	case d == nil && in.Registration == nil:
		return found(Note, "there is no webhook, so an apply can lower a count until the applier restores it", "set the chart's webhook.enabled=true if that matters")
	case d == nil:
		return found(Warning, "the webhook is registered, but its Deployment is missing", reinstall)
	case d.Status.ReadyReplicas == 0:
		return found(Warning, "none of the webhook's pods is Ready, so applies pass unguarded", in.describePods("webhook"))
	case in.RegistrationErr != nil:
		return unread("the webhook's registration", in.RegistrationErr)
	case in.Registration == nil || len(in.Registration.Webhooks) == 0:
		return found(Warning, "the MutatingWebhookConfiguration is missing, so the webhook is never called", reinstall)
	}
	if findings := in.authority(); findings != nil {
		return findings
	}
	switch {
	case in.StampErr != nil:
		return found(Note, "a dry run could not show whether the webhook answers: "+in.StampErr.Error(), "run doctor with -n where you may create Deployments")
	case !in.Stamped:
		return found(Warning, "the API server does not reach the webhook, or does not trust it: a dry run passed unchanged",
			"let the API server reach its pods on port 9443, and read "+in.kubectl("logs -l app.kubernetes.io/component=webhook"))
	}
	return fine(readyOf(in.Webhook) + ", and it answered a dry run")
}

func (in Install) authority() []Finding {
	reissue := in.kubectl(`patch secret ` + in.Webhook.Name + ` -p '{"data":null}'`)
	certificates, err := cert.ParseCertsPEM(in.Registration.Webhooks[0].ClientConfig.CABundle)
	if err != nil {
		return found(Warning, "the webhook's caBundle holds no certificate, so the API server cannot call it", "have GitOps ignore that field, then run "+reissue)
	}
	for _, certificate := range certificates {
		if certificate.NotAfter.Sub(in.Now) > renewalOverdue {
			return nil
		}
	}
	return found(Warning, "the CA in the webhook's caBundle is valid only until "+certificates[0].NotAfter.UTC().Format(time.DateOnly), reissue)
}

func (in Install) planner() []Finding {
	job := in.Planner
	switch {
	case in.PlannerErr != nil:
		return unread("the planner's CronJob", in.PlannerErr)
	case job == nil:
		return found(Error, "the planner's CronJob is missing, so schedules will run out", reinstall)
	case job.Spec.Suspend != nil && *job.Spec.Suspend:
		return found(Error, "the planner's CronJob is suspended, so schedules will run out", in.kubectl("patch cronjob "+job.Name+` -p '{"spec":{"suspend":false}}'`))
	}
	succeeded, failed := in.lastRuns()
	since, last := job.CreationTimestamp.Time, "no run has succeeded yet"
	if !succeeded.IsZero() {
		since, last = succeeded, fmt.Sprintf("the last good run ended %s ago", inspect.Between(succeeded, in.Now))
	}
	runNow := in.kubectl("create job plan-" + in.Now.UTC().Format("150405") + " --from=cronjob/" + job.Name)
	switch {
	case failed != nil:
		return found(Error, "the planner's latest run failed, and "+last, in.kubectl("logs job/"+failed.Name))
	case in.overdue(since):
		return found(Error, "the planner is overdue: "+last, "look at the Events of its CronJob and Jobs, and start a run with "+runNow)
	case succeeded.IsZero():
		return found(Note, fmt.Sprintf("the planner runs at %q, and %s", job.Spec.Schedule, last), "wait, or run "+runNow)
	}
	return fine(last)
}

// lastRuns returns when a run last succeeded, and the last one that has failed since, if any.
func (in Install) lastRuns() (succeeded time.Time, failed *batchv1.Job) {
	if t := in.Planner.Status.LastSuccessfulTime; t != nil {
		succeeded = t.Time
	}
	ended := func(run batchv1.Job, how batchv1.JobConditionType) time.Time {
		i := slices.IndexFunc(run.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == how && c.Status == corev1.ConditionTrue })
		if i < 0 {
			return time.Time{}
		}
		return run.Status.Conditions[i].LastTransitionTime.Time
	}
	for _, run := range in.Runs {
		if at := ended(run, batchv1.JobComplete); at.After(succeeded) {
			succeeded = at
		}
	}
	latest := succeeded
	for _, run := range in.Runs {
		if at := ended(run, batchv1.JobFailed); at.After(latest) {
			latest, failed = at, &run
		}
	}
	return succeeded, failed
}

func (in Install) overdue(since time.Time) bool {
	spec, allowed := in.Planner.Spec, runTime
	if deadline := spec.JobTemplate.Spec.ActiveDeadlineSeconds; deadline != nil {
		allowed = max(allowed, time.Duration(*deadline)*time.Second)
	}
	if spec.TimeZone != nil {
		spec.Schedule = "CRON_TZ=" + *spec.TimeZone + " " + spec.Schedule
	}
	runs, err := calendar.ParseCron(spec.Schedule, time.UTC)
	return err == nil && in.Now.Sub(runs.Next(since)) > allowed
}
