package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// resizable has a fixed count, and needs only three days of history.
func resizable(name string) testbed.Spec {
	return testbed.Spec{Name: name, Settings: brisk("requests", "auto", "min-replicas", "3", "max-replicas", "3", "history", "6d")}
}

// deploySized has three pods, which have each used 140m and 200 MiB for three days.
func deploySized(bed *testbed.Bed, spec testbed.Spec, requestCPU string, limits corev1.ResourceList) *testbed.App {
	spec.Replicas, spec.Model.CPU, spec.Model.Memory = 3, testbed.Flat(0.42), testbed.Flat(600*mebibyte)
	spec.Edit = func(d *appsv1.Deployment) {
		d.Spec.Template.Labels["name"], d.Spec.Template.Spec.Containers[0] = spec.Name, testbed.Container("app", requestCPU, "1Gi")
		d.Spec.Template.Spec.Containers[0].Resources.Limits = limits
	}
	app := bed.Deploy(spec)
	app.Backfill(testbed.History{Span: 3 * oneDay, Every: time.Minute, Replicas: always(3)})
	return app
}

// admitOnlyACore has a policy refuse any other request, in the new pods of some workloads, and with inResizes in running ones too.
func admitOnlyACore(bed *testbed.Bed, inResizes bool, names ...string) {
	name, rule := bed.Namespace+"-"+names[0], "operations: [CREATE], resources: [pods]"
	if inResizes {
		rule = "operations: [CREATE, UPDATE], resources: [pods, pods/resize]"
	}
	bed.Kubectl("create", "-f", bed.WriteFile("policy.yaml", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
    objectSelector: {matchExpressions: [{key: name, operator: In, values: [%[4]s]}]}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], %[3]s}]
  validations: [{expression: "object.spec.containers[0].resources.requests.cpu == '1'", message: one core is the rule}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, name, bed.Namespace, rule, strings.Join(names, ", ")))).OK()
	bed.Eventually(func() error {
		if !strings.Contains(bed.Kubectl("run", "probe", "--image=app", "--labels=name="+names[0], "--dry-run=server").Stderr, name) {
			return errors.New("the policy is not in force")
		}
		return nil
	})
}

func firstPod(bed *testbed.Bed, app *testbed.App) string {
	return podsOf(bed, app, ".metadata.name")[0]
}

func TestASizeIsNeverWhyAPodDoesNotExist(t *testing.T) {
	bed := newResizingBed(t)
	set := resizable("set")
	set.Kind = workload.StatefulSet
	tried, created, numbered := deploySized(bed, resizable("tried"), "1", nil), deploySized(bed, resizable("created"), "1", nil), deploySized(bed, set, "1", nil)
	pending := deploySized(bed, resizable("pending"), "50m", nil)
	admitOnlyACore(bed, true, "tried")
	admitOnlyACore(bed, false, "created", "set")
	startResizing(bed)
	planSizes(t, bed, tried, created, numbered, pending)

	tried.AwaitEvent("RequestsRefused", "one core is the rule")
	for _, app := range []*testbed.App{created, numbered} {
		awaitRequests(bed, app, "cpu", "208m")
		bed.Kubectl("delete", "pod", firstPod(bed, app), "--wait=false").OK()
		app.AwaitEvent("RequestsReverted", "pods could not be created")
		awaitRequests(bed, app, "cpu", "1")
		app.AwaitReady(3)
	}
	awaitRequests(bed, pending, "cpu", "143m")
	pending.Change(func(m *testbed.Model) { m.Fate = testbed.Pending })
	bed.Kubectl("delete", "pod", firstPod(bed, pending), "--wait=false").OK()
	pending.AwaitEvent("RequestsReverted", "could not be scheduled")
	awaitRequests(bed, pending, "cpu", "50m")
	wantNoEvent(t, tried, "Resizing")
	terminal{t, bed}.run("rightsize tried --config "+bed.ConfigFile()).says("cpu 1000m 1000m", "would refuse a pod with 208m", "one core is the rule")
}

func evict(bed *testbed.Bed, app *testbed.App) {
	bed.Kubectl("patch", "pod", firstPod(bed, app), "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"phase": "Failed", "reason": "Evicted",
		"message": "The node was low on resource: memory. Container app was using 900Mi, request is 208Mi.",
		"conditions": [{"type": "DisruptionTarget", "status": "True", "lastTransitionTime": %q}]}}`, time.Now().Add(time.Second).UTC().Format(time.RFC3339))).OK()
}

func TestSizesKeepWithinLimitRangesAndQuotasAndAnswerEvictions(t *testing.T) {
	bed := newResizingBed(t)
	web := deploySized(bed, resizable("web"), "1", corev1.ResourceList{"cpu": resource.MustParse("1"), "memory": resource.MustParse("16Gi")})
	bed.Apply(`
{apiVersion: v1, kind: LimitRange, metadata: {name: ratio}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 3}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.memory: 4400Mi}}}`).OK()
	bed.Kubectl("wait", "resourcequota/team", `--for=jsonpath={.status.used.requests\.memory}=3Gi`).OK()
	startResizing(bed)
	planSizes(t, bed, web)
	awaitRequests(bed, web, "cpu", "334m")
	awaitRequests(bed, web, "memory", "208Mi")

	evict(bed, web)
	web.AwaitEvent("RequestsReverted", "ran out of memory")
	awaitRequests(bed, web, "memory", "1Gi")
	web.AwaitReady(3)

	// A kill at the template's size asks for 1280Mi, and the quota holds three pods and a rollout's fourth of 1100Mi.
	web.Set("requests", "keep")
	web.Set("mode", "observe")
	web.AwaitEvent("HandedBack")
	bed.Eventually(func() error {
		if out := (terminal{t, bed}).run("rightsize web --config " + bed.ConfigFile()).Stdout; !strings.Contains(out, "1100Mi") || !strings.Contains(out, "1280Mi") {
			return errors.New(out)
		}
		return nil
	})
}

func TestAdviceAllowsForAnHPAOnMemoryAndForFewerPods(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`prometheus: {scrapeInterval: 1m}`)
	deploySized(bed, testbed.Spec{Name: "web"}, "1", nil)
	bed.Apply(strings.Replace(hpaManifest(3, 10, 50), "name: cpu", "name: memory", 1)).OK()
	deploySized(bed, testbed.Spec{Name: "fewer"}, "1", nil).Scale(1)
	terminal{t, bed}.run("rightsize --config "+bed.ConfigFile()).says("web app memory 1024Mi 416Mi", "fewer app memory 1024Mi 624Mi", "fewer app cpu 1000m 429m")
}

func TestASizeThatTheNodeCannotHoldIsNotUsed(t *testing.T) {
	bed := testbed.New(t)
	if !bed.Since(36) {
		t.Skip("this API server does not check a resize against the node")
	}
	spec := resizable("web")
	spec.Settings["min-requests"] = "memory=300Gi"
	web := deploySized(bed, spec, "1", nil)
	startResizing(bed)
	planSizes(t, bed, web)
	web.AwaitEvent("RequestsRefused", "allocatable")
	awaitRequests(bed, web, "memory", "1Gi")
}

func TestAVPAThatComesLaterIsNotFought(t *testing.T) {
	bed := newResizingBed(t)
	installVPAs(bed)
	web := deploySized(bed, resizable("web"), "1", nil)
	startResizing(bed)
	planSizes(t, bed, web)
	awaitRequests(bed, web, "cpu", "208m")

	bed.Apply(vpaManifest("web", "cpu")).OK()
	bed.Kubectl("patch", "pod", firstPod(bed, web), "--subresource=resize", "-p", `{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "400m"}}}]}}`).OK()
	are := func(want ...string) func() error {
		return func() error {
			if got := podsOf(bed, web, ".spec.containers[0].resources.requests.cpu"); !slices.Equal(got, want) {
				return fmt.Errorf("the pods request %q, want %q", got, want)
			}
			return nil
		}
	}
	bed.Consistently(3*time.Second, are("400m", "208m", "208m"))
	bed.Plan().OK()
	bed.Eventually(are("400m", "1", "1"))
	bed.Consistently(3*time.Second, are("400m", "1", "1"))
}

func TestTheTemplatesSizeComesBackInAStuckRollout(t *testing.T) {
	bed := newResizingBed(t)
	kept, other, advised := deploySized(bed, resizable("kept"), "1", nil), deploySized(bed, resizable("other"), "1", nil), deploySized(bed, resizable("advised"), "1", nil)
	startResizing(bed)
	planSizes(t, bed, kept, other, advised)
	for app, request := range map[*testbed.App]string{kept: "1", other: "2", advised: "208m"} {
		awaitRequests(bed, app, "cpu", "208m")
		app.Change(func(m *testbed.Model) { m.Fate = testbed.CrashLooping })
		rollOut := func(image, request string) {
			app.Edit(func(d *appsv1.Deployment) {
				d.Spec.Template.Spec.Containers[0] = testbed.Container("app", request, "1Gi")
				d.Spec.Template.Spec.Containers[0].Image = image
			})
		}
		rollOut("app:2", request)
		awaitHold(t, bed, app, "PodsFailing")
		if app == kept {
			app.Set("requests", "keep")
		} else {
			app.Set("enabled", "")
			app.AwaitEvent("HandedBack")
			rollOut("app:1", "1")
		}
		awaitRequests(bed, app, "cpu", "1")
		awaitRequests(bed, app, "memory", "1Gi")
	}
}
