package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// deployOversized has three pods of a core and a GiB, which have each used 140m and 200 MiB for eight days.
func deployOversized(bed *testbed.Bed, spec testbed.Spec) *testbed.App {
	spec.Replicas, spec.Model.CPU, spec.Model.Memory = 3, testbed.Flat(0.42), testbed.Flat(600*mebibyte)
	app := bed.Deploy(spec)
	app.Backfill(testbed.History{Span: 8 * oneDay, Every: time.Minute, Replicas: always(3)})
	return app
}

func podsOf(bed *testbed.Bed, app *testbed.App, field string) []string {
	return strings.Fields(bed.Kubectl("get", "pods", "-l", "app="+app.Workload().PodLabels["app"], "--field-selector=status.phase!=Failed", "-o", "jsonpath={.items[*]"+field+"}").OK().Stdout)
}

func awaitRequests(bed *testbed.Bed, app *testbed.App, resource, want string) {
	bed.Eventually(func() error {
		if got := podsOf(bed, app, ".spec.containers[0].resources.requests."+resource); !slices.Equal(slices.Compact(got), []string{want}) {
			return fmt.Errorf("the pods of %s request %q of %s, want %s", app.Name, got, resource, want)
		}
		return nil
	})
}

func TestRightsizeAdvisesAndItsPatchApplies(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	bed.Configure(`prometheus: {scrapeInterval: 1m}`)
	proxy := testbed.Container("proxy", "500m", "256Mi")
	proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	web := deployOversized(bed, testbed.Spec{
		Name: "web", Model: testbed.Model{Containers: map[string]testbed.Overhead{"proxy": {IdleCPU: 0.02, IdleMemory: 50 * mebibyte}}},
		Edit: func(d *appsv1.Deployment) { d.Spec.Template.Spec.InitContainers = []corev1.Container{proxy} },
	})
	deployOversized(bed, testbed.Spec{Name: "strict", Edit: func(d *appsv1.Deployment) {
		resources := &d.Spec.Template.Spec.Containers[0].Resources
		resources.Limits = resources.Requests
	}})
	bed.Deploy(testbed.Spec{Name: "new", Model: steadyCPU(0.1)})
	bed.Apply("apiVersion: v1\nkind: LimitRange\nmetadata: {name: floor}\nspec: {limits: [{type: Container, min: {cpu: 50m}}]}").OK()
	config := " --config " + bed.ConfigFile()

	// Three pods save 857m for 168 hours.
	term.run("rightsize --core-hour-price 0.03"+config).says("web app cpu 1000m 143m 8 432 core-h", "web proxy cpu 500m 50m", "LimitRange",
		"proxy memory 256Mi 52Mi", "too little history", "TOTAL", "That saves")
	term.run("rightsize web"+config).says("━ advice", "─ today")
	term.run("rightsize strict"+config).says("- app: CPU: its limit needs twice", "Memory: a limit is never cut")
	if patch := term.run("rightsize strict -o patch" + config).says("limits: cpu: 286m").Stdout; strings.Contains(patch, "memory") {
		t.Errorf("the patch cuts a memory limit:\n%s", patch)
	}

	bed.Kubectl("patch", "deployment", "web", "--patch-file", bed.WriteFile("patch.yaml", term.run("rightsize web -o patch"+config).Stdout)).OK()
	web.AwaitRollout()
	awaitRequests(bed, web, "memory", "208Mi")
	term.run("rightsize web -o patch" + config).says("nothing to change")
}

func newResizingBed(t *testing.T) *testbed.Bed {
	bed := testbed.New(t)
	if !bed.Since(33) {
		t.Skip("this cluster cannot resize a running pod")
	}
	return bed
}

func startResizing(bed *testbed.Bed) {
	bed.WithChart("requests.enabled=true")
	bed.Configure("resize: true")
	startInstall(bed)
	bed.StartWebhook()
}

// planSizes tells the planner how sparse the backfilled history is.
func planSizes(t *testing.T, bed *testbed.Bed, apps ...*testbed.App) {
	for _, app := range apps {
		awaitHold(t, bed, app, "")
	}
	bed.Configure(`prometheus: {scrapeInterval: 1m}`)
	bed.Plan().OK()
}

func TestRequestsAreAppliedAndGivenBack(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	settings := brisk("requests", "auto", "min-replicas", "3")
	web := deployOversized(bed, testbed.Spec{Name: "web", Settings: settings})
	other := bed.Deploy(testbed.Spec{Name: "other", Settings: brisk(), Model: steadyCPU(0.1)})
	startResizing(bed)
	first := podsOf(bed, web, ".metadata.uid")
	planSizes(t, bed, web)
	web.AwaitEvent("Resizing", "cpu of app at 264m")
	if !bed.Since(33) {
		web.AwaitEvent("ResizePending", "cannot resize")
		// doctor also fails here, since the install's parts run outside the cluster.
		term.run("doctor").ends(2, "cannot resize a running pod")
		bed.Kubectl("rollout", "restart", "deployment/web").OK()
		awaitRequests(bed, web, "cpu", "264m")
		return
	}
	awaitRequests(bed, web, "cpu", "264m")
	awaitRequests(bed, web, "memory", "208Mi")
	if now := podsOf(bed, web, ".metadata.uid"); slices.ContainsFunc(first, func(uid string) bool { return !slices.Contains(now, uid) }) {
		t.Errorf("the pods were %q, and are %q", first, now)
	}
	wantNoEvent(t, web, "RequestsChanged")
	term.run("show web").says("cpu of app at 264m, for the template's 1000m")

	created := func(app *testbed.App) string {
		pod := bed.Kubectl("get", "pod", podsOf(bed, app, ".metadata.name")[0], "-o", "json").OK().Stdout
		pod = strings.NewReplacer(`"264m"`, `"1"`, `"resourceVersion"`, `"selfLink"`).Replace(pod)
		pod = strings.Replace(pod, podsOf(bed, app, ".metadata.name")[0], "probe", 1)
		return bed.Kubectl("create", "--dry-run=server", "-f", bed.WriteFile("pod.json", pod), "-o", "jsonpath={.spec.containers[0].resources.requests.cpu}").OK().Stdout
	}
	if ours, theirs := created(web), created(other); ours != "264m" || theirs != "1" {
		t.Errorf("new pods get %s, and another workload's %s", ours, theirs)
	}
	term.run("pause web")
	if got := created(web); got != "1" {
		t.Errorf("a new pod gets %s during a pause", got)
	}
	term.run("resume web")

	term.run("rollback web --to default")
	awaitRequests(bed, web, "cpu", "1")
	awaitRequests(bed, web, "memory", "1Gi")
}

func TestEveryWayOutRestoresTheRequests(t *testing.T) {
	bed := newResizingBed(t)
	ways := map[string]func(*testbed.App){
		"keep":    func(app *testbed.App) { app.Set("requests", "") },
		"observe": func(app *testbed.App) { app.Set("mode", "observe") },
		"opt-out": func(app *testbed.App) { app.Set("enabled", "") },
		"release": func(app *testbed.App) { terminal{t, bed}.run("release " + app.Name) },
	}
	var apps []*testbed.App
	for name := range ways {
		apps = append(apps, deployOversized(bed, testbed.Spec{Name: name, Settings: brisk("requests", "auto", "min-replicas", "3", "default-replicas", "6")}))
	}
	startResizing(bed)
	planSizes(t, bed, apps...)
	for _, app := range apps {
		awaitRequests(bed, app, "cpu", "264m")
		ways[app.Name](app)
		awaitRequests(bed, app, "cpu", "1")
	}
}

func vpaManifest(name, resource string) string {
	return fmt.Sprintf(`
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: %s}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  resourcePolicy: {containerPolicies: [{containerName: "*", controlledResources: [%s]}]}`, name, resource)
}

func installVPAs(bed *testbed.Bed) {
	bed.InstallCRDs("-f", bed.WriteFile("vpa.yaml", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: verticalpodautoscalers.autoscaling.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
}

func TestWhatOthersSizeIsLeftAlone(t *testing.T) {
	bed := testbed.New(t)
	installVPAs(bed)
	settings := brisk("requests", "auto", "min-replicas", "3")
	web, api := deployOversized(bed, testbed.Spec{Name: "web", Settings: settings}), deployOversized(bed, testbed.Spec{Name: "api", Settings: settings})
	bed.Apply(hpaManifest(3, 20, 70)).OK()
	bed.Apply(vpaManifest("api", "memory")).OK()
	startResizing(bed)
	planSizes(t, bed, web, api)
	web.AwaitEvent("RequestsLeftAlone", "cpu is left alone, as HPA web")
	api.AwaitEvent("RequestsLeftAlone", "memory is left alone, as VPA api")
	web.AwaitEvent("Resizing", "memory of app")
	api.AwaitEvent("Resizing", "cpu of app")
	wantNoEvent(t, web, "cpu of app")
	wantNoEvent(t, api, "memory of app")
}

func TestRequestsStayWithoutTheChartsLeave(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("requests", "auto"), Model: steadyCPU(0.1)})
	bed.StartApplier()
	web.AwaitEvent("FeatureOff", "requests.enabled")
	if chart := renderChart(t, "--set=prometheus.url=http://prometheus").OK().Stdout; strings.Contains(chart, "pods/resize") || strings.Contains(chart, "pods.tidetable.io") || strings.Contains(chart, "[jobs]") {
		t.Error("the default install has rights that only a chart value should bring")
	}
}

func TestRequestsComeBackAfterTheConfigMapWasLost(t *testing.T) {
	bed := newResizingBed(t)
	web := deployOversized(bed, testbed.Spec{Name: "web", Settings: brisk("requests", "auto", "min-replicas", "3")})
	bed.WithChart("requests.enabled=true")
	bed.Configure("resize: true")
	applier := startInstall(bed)
	planSizes(t, bed, web)
	awaitRequests(bed, web, "cpu", "264m")

	applier.Kill()
	bed.Kubectl("delete", "configmap", "tidetable-web").OK()
	web.Set("enabled", "")
	bed.StartApplier()
	awaitRequests(bed, web, "cpu", "1")
	bed.Eventually(func() error {
		if mark := web.Get().Annotations["applier.tidetable.io/requests"]; mark != "" {
			return fmt.Errorf("it is still marked with %s", mark)
		}
		return nil
	})
}
