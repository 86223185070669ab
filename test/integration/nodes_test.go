package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func startWithPlaceholders(bed *testbed.Bed, values string) *testbed.Server {
	bed.WithChart("placeholders.enabled=true"+values, "PriorityClass", "ResourceQuota", "PodTemplate")
	return startInstall(bed, "--placeholders="+bed.Namespace+"-tidetable-placeholder")
}

func listPlaceholders(bed *testbed.Bed) []string {
	return strings.Fields(bed.Kubectl("get", "pods", "-o", "name", "-l", "app.kubernetes.io/component=placeholder").OK().Stdout)
}

func awaitPlaceholders(bed *testbed.Bed, want int) {
	bed.Eventually(func() error {
		if got := listPlaceholders(bed); len(got) != want {
			return fmt.Errorf("the placeholders are %q, want %d", got, want)
		}
		return nil
	})
}

func windowFrom(at time.Time, bound string) string {
	return at.UTC().Format(time.RFC3339) + " for 1h, " + bound
}

func TestPlaceholdersBringNodesBeforeARise(t *testing.T) {
	const nodeTakes = 20 * time.Second
	bed := testbed.NewAlone(t)
	bed.StartScheduler()
	startWithPlaceholders(bed, "")
	apps, pools := map[string]*testbed.App{}, map[string]*testbed.NodePool{}
	bed.Kubectl("create", "priorityclass", bed.Namespace+"-polite", "--value=5", "--preemption-policy=Never").OK()
	for name, setting := range map[string]string{"warmed": "30s", "polite": "30s", "cold": ""} {
		pools[name] = bed.StartNodePool(name, nodeTakes)
		apps[name] = bed.Deploy(testbed.Spec{
			Name: name, Replicas: 2, Model: testbed.Model{Fate: testbed.Pending, CPU: testbed.Flat(0.5), StartTime: 2 * time.Second},
			Settings: brisk("default-replicas", "2", "application-time-to-start", "8s", "node-time-to-start", setting),
			Edit: func(d *appsv1.Deployment) {
				d.Spec.Template.Spec.SchedulerName, d.Spec.Template.Spec.NodeSelector = testbed.RealScheduler, map[string]string{"pool": name}
				if name == "polite" {
					d.Spec.Template.Spec.PriorityClassName = bed.Namespace + "-polite"
				}
			},
		})
	}
	rise := time.Now().Add(nodeTakes + 50*time.Second).Truncate(time.Second)
	for _, app := range apps {
		app.Set("windows", windowFrom(rise, "at least 8"))
	}
	awaitPlaceholders(bed, 12)
	late := map[string]time.Duration{}
	for _, name := range []string{"warmed", "polite", "cold"} {
		apps[name].AwaitReady(8)
		late[name] = time.Since(rise).Round(time.Second)
	}
	awaitPlaceholders(bed, 0)
	warmed, cold := pools["warmed"].Ordered(), pools["cold"].Ordered()
	if len(warmed) != 4 || len(cold) != 4 {
		t.Fatalf("8 pods fit on 4 nodes, but %d and %d were bought", len(warmed), len(cold))
	}
	t.Logf("Ready %s after the rise with placeholders, and %s without; each of 3 nodes came %s earlier", late["warmed"], late["cold"], cold[3].Sub(warmed[3]).Round(time.Second))
	// What is checked is the order of events, which a busy machine does not change.
	if !warmed[3].Add(nodeTakes).Before(rise) || !cold[3].Add(nodeTakes).After(rise) {
		t.Errorf("the last nodes were ordered at %s and %s, for a rise at %s", warmed[3], cold[3], rise)
	}
	if polite := pools["polite"].Ordered(); len(polite) != 4 || !polite[3].Add(nodeTakes).Before(rise) {
		t.Errorf("for pods that preempt none, nodes were ordered at %s, and the rise was at %s", polite, rise)
	}
}

func TestPlaceholdersThatAreRemovedAreReplacedAtOnce(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(0.3),
		Settings: brisk("node-time-to-start", "1h", "windows", windowFrom(time.Now().Add(time.Hour), "at least 6"))})
	startWithPlaceholders(bed, "")
	awaitPlaceholders(bed, 5)
	last := slices.Max(listPlaceholders(bed))
	// A Job would wait for minutes by the fourth.
	for range 4 {
		bed.Kubectl("delete", slices.Min(slices.DeleteFunc(listPlaceholders(bed), func(name string) bool { return name == last }))).OK()
		awaitPlaceholders(bed, 5)
	}
	if !slices.Contains(listPlaceholders(bed), last) {
		t.Errorf("%s was lost with the others", last)
	}
	wantNoEvent(t, web, "PlaceholdersCapped")
}

func TestPlaceholdersAreCappedCountedAndLeftByNothing(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Model: steadyCPU(0.3),
			Settings: brisk("node-time-to-start", "1h", "windows", windowFrom(time.Now().Add(time.Hour), "at least 6"))})
	}
	web := deploy("web")
	web.Backfill(testbed.History{Span: time.Hour})
	applier := startWithPlaceholders(bed, ",placeholders.limits.cpu=3")
	web.AwaitEvent("PlaceholdersCapped", "only 3 of 5")
	awaitPlaceholders(bed, 3)
	web.AwaitReady(1)
	planAt(t, bed, time.Now().Add(-20*time.Minute))
	web.Set("node-time-to-start", "")
	awaitPlaceholders(bed, 0)
	bed.Plan().OK()
	terminal{t, bed}.await("report web", "core-hours of placeholders")

	for _, ends := range []func(*testbed.App){
		func(app *testbed.App) { app.Set("enabled", "") },
		func(app *testbed.App) { bed.Kubectl("delete", "deployment", app.Name).OK() },
		func(*testbed.App) {
			// The lease is shortened, to see that the Job ends with no applier.
			applier.Kill()
			job := strings.TrimSpace(bed.Kubectl("get", "jobs", "-o", "name").OK().Stdout)
			bed.Kubectl("patch", job, "--type=json", "-p", `[{"op": "test", "path": "/spec/activeDeadlineSeconds", "value": 600},
				{"op": "replace", "path": "/spec/activeDeadlineSeconds", "value": 1}]`).OK()
		},
	} {
		app := deploy(fmt.Sprint("web-", time.Now().UnixMilli()))
		awaitPlaceholders(bed, 3)
		ends(app)
		awaitPlaceholders(bed, 0)
	}
}

func TestPlaceholdersAreOnlyForPodsThatCouldBeCreated(t *testing.T) {
	bed := testbed.New(t)
	bed.Kubectl("create", "priorityclass", bed.Namespace+"-gpu", "--value=5").OK()
	bed.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: tenant}, spec: {hard: {requests.nvidia.com/gpu: 6},
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [%s-gpu]}]}}}`, bed.Namespace)).OK()
	model := bed.Deploy(testbed.Spec{Name: "model", Model: steadyCPU(0.3), Settings: brisk("node-time-to-start", "1h", "windows", windowFrom(time.Now().Add(time.Hour), "at least 6")),
		Edit: func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.PriorityClassName = bed.Namespace + "-gpu"
			d.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("2")}
		}})
	startWithPlaceholders(bed, ",placeholders.priority=-7,podLabels.team=platform")
	model.AwaitEvent("PlaceholdersCapped", "only 2 of 5", "quota tenant")
	awaitPlaceholders(bed, 2)
	if labelled := bed.Kubectl("get", "pods", "-o", "name", "-l", "team=platform").OK().Stdout; len(strings.Fields(labelled)) != 2 {
		t.Errorf("the chart's podLabels are on %q", labelled)
	}
	// An upgrade to another priority is not refused.
	bed.WithChart("placeholders.enabled=true,placeholders.priority=-8", "PriorityClass", "ResourceQuota", "PodTemplate")
}
