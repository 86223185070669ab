package checks

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// These are the faults that take hours to arise. test/integration has those that a cluster shows at once.

var now = time.Date(2026, time.March, 2, 3, 5, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// wantTrouble checks that the one error or warning, written as "severity check: message; fix", matches, or that there is none.
func wantTrouble(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	var trouble []string
	for _, f := range findings {
		if f.Severity != OK && f.Fix == "" {
			t.Errorf("no fix for %+v", f)
		}
		if f.Severity == Error || f.Severity == Warning {
			trouble = append(trouble, fmt.Sprintf("%s %s: %s; %s", f.Severity, f.Check, f.Message, f.Fix))
		}
	}
	if len(trouble) != min(len(want), 1) {
		t.Fatalf("got %q, want %q", trouble, want)
	}
	for _, text := range want {
		if !strings.Contains(trouble[0], text) {
			t.Errorf("%q lacks %q", trouble[0], text)
		}
	}
}

func running(ready int32) *appsv1.Deployment {
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}, Status: appsv1.DeploymentStatus{ReadyReplicas: ready}}
}

func plannerRun(name string, how batchv1.JobConditionType, age time.Duration) batchv1.Job {
	return batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: batchv1.JobStatus{
		Conditions: []batchv1.JobCondition{{Type: how, Status: corev1.ConditionTrue, LastTransitionTime: ago(age)}},
	}}
}

func TestInstall(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Install)
		want   []string
	}{
		"sound":             {func(*Install) {}, nil},
		"a kind is lacking": {func(in *Install) { in.Lacking = []string{"sets.example.com"} }, []string{"warning config", "sets.example.com"}},
		"broken config":     {func(in *Install) { in.ConfigErr = errors.New("no URL") }, []string{"error config", "no URL"}},
		"a second install":  {func(in *Install) { in.Overlapping = []string{"old"} }, []string{"error config", "the install in old"}},
		"no standby":        {func(in *Install) { in.Applier = running(1) }, []string{"warning applier", "1 of 2 pods Ready"}},
		"the last run failed": {func(in *Install) { in.Runs = []batchv1.Job{plannerRun("run-7", batchv1.JobFailed, time.Minute)} },
			[]string{"error planner", "kubectl -n tidetable logs job/run-7"}},
		"a run by hand has mended it": {func(in *Install) {
			in.Runs = []batchv1.Job{plannerRun("run-7", batchv1.JobFailed, 2*time.Minute), plannerRun("now", batchv1.JobComplete, time.Minute)}
		}, nil},
		"overdue": {func(in *Install) { in.Planner.Status.LastSuccessfulTime = new(ago(time.Hour)) }, []string{"error planner", "overdue", "60m ago"}},
		"nightly, and not yet due in its zone": {func(in *Install) {
			in.Planner.Spec.Schedule, in.Planner.Spec.TimeZone = "0 1 * * *", new("America/New_York")
			in.Planner.Status.LastSuccessfulTime = new(ago(21 * time.Hour))
		}, nil},
		"GitOps emptied the caBundle": {func(in *Install) {
			in.Webhook = running(2)
			in.Registration = &admissionregistrationv1.MutatingWebhookConfiguration{Webhooks: make([]admissionregistrationv1.MutatingWebhook, 1)}
		}, []string{"warning webhook", "no certificate"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := Install{Now: now, Namespace: "tidetable", Applier: running(2), Lease: inspect.Applier{State: inspect.Running}, Planner: &batchv1.CronJob{
				Spec: batchv1.CronJobSpec{Schedule: "*/15 * * * *"}, Status: batchv1.CronJobStatus{LastSuccessfulTime: new(ago(4 * time.Minute))},
			}}
			c.change(&in)
			wantTrouble(t, in.Check(), c.want...)
		})
	}
}

func TestPrometheus(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Prometheus)
		want   []string
	}{
		"sound":                  {func(*Prometheus) {}, nil},
		"cut off only from here": {func(p *Prometheus) { p.Err, p.ReachedInCluster = errors.New("timeout"), true }, nil},
		"shared by clusters":     {func(p *Prometheus) { p.Probe.Clusters = []string{"east", "west"} }, []string{"error clusters", "prometheus.matchers"}},
		"slow scrapes":           {func(p *Prometheus) { p.Probe.Scrape = 2 * time.Minute }, []string{"warning scrape", "2m apart"}},
		"a wrong scrapeInterval": {func(p *Prometheus) { p.ConfiguredScrape = 10 * time.Second }, []string{"warning scrape", "says 10s"}},
		"a day of retention":     {func(p *Prometheus) { p.Probe.Reach = calendar.Day }, []string{"warning retention", "keeps its own copy"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := Prometheus{Probe: prom.Probe{Series: 40, Scrape: 30 * time.Second, Reach: prom.ProbeSpan}}
			c.change(&p)
			wantTrouble(t, p.Check(), c.want...)
		})
	}
}

func TestDeployment(t *testing.T) {
	pausedFor := func(age time.Duration) func(*Workload) {
		return func(d *Workload) {
			d.Controls.Paused = &control.Pause{Written: control.Written{Text: "true", Since: now.Add(-age)}}
			d.Status.Controls = d.Controls
		}
	}
	pendingFor := func(age time.Duration) func(*Workload) {
		return func(d *Workload) {
			d.Pods = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "web-1", CreationTimestamp: ago(age)},
				Spec: *d.Template, Status: corev1.PodStatus{Phase: corev1.PodPending}}}
		}
	}
	appliedBy := func(manager, fields string) func(*Workload) {
		return func(d *Workload) {
			d.Object.(*appsv1.Deployment).ManagedFields = []metav1.ManagedFieldsEntry{{
				Manager: manager, Operation: metav1.ManagedFieldsOperationApply, Time: new(ago(time.Hour)), FieldsV1: metav1.NewFieldsV1(fields),
			}}
		}
	}
	for name, c := range map[string]struct {
		change func(*Workload)
		want   []string
	}{
		"sound":          {func(*Workload) {}, nil},
		"one run missed": {func(d *Workload) { d.Newest.PlannedAt = now.Add(-31 * time.Minute) }, nil},
		"stale":          {func(d *Workload) { d.Newest.PlannedAt = now.Add(-5 * time.Hour) }, []string{"warning schedule", "planned 5h ago"}},
		"new": {func(d *Workload) {
			d.Object.(*appsv1.Deployment).CreationTimestamp, d.Newest.Trusted, d.Newest.Why = ago(time.Hour), false, "there is no history yet"
		}, nil},
		"old, with no history": {func(d *Workload) { d.Newest.Trusted, d.Newest.Why = false, "there is no history yet" }, []string{"warning schedule", "not trusted"}},
		"paused for an hour":   {pausedFor(time.Hour), nil},
		"paused for days":      {pausedFor(3 * calendar.Day), []string{"warning override", "3d ago", "resume -n shop web --only pause"}},
		"waiting for a node":   {pendingFor(time.Minute), nil},
		"finding no node":      {pendingFor(time.Hour), []string{"warning pods", "kubectl -n shop describe pod web-1"}},
		"Flux sets replicas":   {appliedBy("kustomize-controller", `{"f:spec":{"f:replicas":{}}}`), []string{"warning manifest", "Flux Kustomization"}},
		"Flux leaves it alone": {appliedBy("kustomize-controller", `{"f:spec":{"f:template":{}}}`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			object := running(2)
			object.Namespace, object.Name = "shop", "web"
			object.Annotations = map[string]string{"tidetable.io/enabled": "true", "tidetable.io/targets": "cpu=500m"}
			object.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app"}}
			d := Workload{Subject: inspect.Read(snapshot.Of(now, workload.Of(object), nil), settings.Install{}, inspect.Applier{State: inspect.Running})}
			d.Newest, d.Status.Decision.Reason = &schedule.Schedule{PlannedAt: now, Trusted: true}, decide.Scheduled
			c.change(&d)
			wantTrouble(t, d.Check(), c.want...)
		})
	}
}
