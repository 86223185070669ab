package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// refuseHPAWrites installs a policy against every change of an HPA's minimum in the bed.
func refuseHPAWrites(bed *testbed.Bed, hpa string) {
	policy := bed.WriteFile("policy.yaml", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [autoscaling], apiVersions: ["*"], operations: [UPDATE], resources: [horizontalpodautoscalers]}]}
  validations: [{expression: "request.namespace != '%[1]s' || object.spec.minReplicas == oldObject.spec.minReplicas"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, bed.Namespace))
	bed.Kubectl("create", "-f", policy).OK()
	bed.Eventually(func() error {
		if bed.Kubectl("patch", "hpa", hpa, "--dry-run=server", "-p", `{"spec": {"minReplicas": 9}}`).Code == 0 {
			return errors.New("the policy is not in force")
		}
		return nil
	})
}

func TestASleepingWorkloadWakesWhateverWasLost(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	apps := map[string]*testbed.App{}
	for _, name := range []string{"refused", "pinned", "remade", "deleted", "spoilt", "paused", "left", "zeroed"} {
		apps[name] = bed.Deploy(testbed.Spec{Name: name, Replicas: 3})
	}
	apps["set"] = bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "set", Replicas: 3})
	zeroed := apps["zeroed"]
	delete(apps, "zeroed")
	zeroed.Scale(0)
	addHPA(t, bed, apps["refused"], 2, 10)
	addHPA(t, bed, apps["pinned"], 2, 10)
	refuseHPAWrites(bed, "refused")
	bed.StartWebhook()
	annotateNamespace(bed, "enabled=true", "windows="+windowFrom(time.Now().Add(-time.Minute), "at most 0"))
	applier := startInstall(bed)
	for _, app := range apps {
		app.AwaitReplicas(0)
	}
	zeroed.AwaitEvent("ScaledToZero")
	term.run("pin pinned 3 --for 1h")
	apps["pinned"].AwaitReplicas(3)
	term.run("pause paused").says("paused")

	remade := bed.Kubectl("get", "deployment/remade", "-o", "yaml").OK().Stdout
	bed.Kubectl("replace", "--force", "-f", bed.WriteFile("remade.yaml", remade)).OK()
	applier.Stop()
	for _, app := range []*testbed.App{apps["deleted"], apps["left"], apps["set"], zeroed} {
		bed.Kubectl("delete", "configmap", store.Name(app.Ref)).OK()
	}
	bed.Kubectl("patch", "configmap", store.Name(apps["spoilt"].Ref), "-p", `{"data": {"status.json": "{"}}`).OK()
	apps["left"].Set("enabled", "false")

	startInstall(bed)
	apps["left"].AwaitReplicas(3)
	term.await("status", "deleted 0/0 Asleep", "spoilt 0/0 Asleep", "remade 0/0 Asleep", "statefulset/set 0/0 Asleep", "paused 0/0 Paused", "zeroed 0/0 ScaledToZero")
	for _, name := range []string{"remade", "deleted", "spoilt", "paused", "set"} {
		wantNoEvent(t, apps[name], "from 0 to")
	}

	annotateNamespace(bed, "windows="+windowFrom(time.Now().Add(-time.Hour), "at most 0"))
	for _, app := range apps {
		app.AwaitReplicas(3)
	}
	bed.Eventually(func() error {
		if left := bed.Kubectl("get", "deployments,statefulsets", "-o", "jsonpath={.items[*].metadata.annotations}").OK().Stdout; strings.Contains(left, "asleep") {
			return fmt.Errorf("a mark is left: %s", left)
		}
		return nil
	})

	// Once awake, a 0 is its owner's again, even while a write is refused or it is paused.
	apps["refused"].Scale(0)
	apps["paused"].Scale(0)
	allStay(bed, 4*time.Second, map[*testbed.App]int32{zeroed: 0, apps["refused"]: 0, apps["paused"]: 0})
}

func TestAnUninstallWakesWhatHasLostItsConfigMap(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: brisk("default-replicas", "", "windows", "daily, at most 0")})
	applier := bed.StartApplier()
	web.AwaitReplicas(0)
	applier.Kill()
	bed.Kubectl("delete", "configmap", store.Name(web.Ref)).OK()
	web.Edit(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "app:2" })
	bed.Tidetable("release", "-A", "--config", bed.ConfigFile(), "--kubeconfig", bed.KubeconfigOf("applier")).OK()
	if got := web.Get(); *got.Spec.Replicas != 3 || strings.Contains(fmt.Sprint(got.Annotations), "asleep") {
		t.Errorf("it is left with %d replicas and %v", *got.Spec.Replicas, got.Annotations)
	}
}

func TestAHandBackInATroughLeavesEnoughForThePeak(t *testing.T) {
	bed := testbed.New(t)
	// 4 cores need 6 pods. The peak ended two hours ago.
	daily := testbed.Model{CPU: testbed.Square(0.5, 4, oneDay, time.Now().Add(-14*time.Hour))}
	deploy := func(name string, pairs ...string) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: 3, Model: daily, Settings: brisk(append(pairs, "default-replicas", "3")...)})
		app.Backfill(threeDays)
		return app
	}
	released, dropped, bounded := deploy("released"), deploy("dropped"), deploy("bounded", "max-replicas", "5")
	bed.Plan().OK()
	applier := bed.StartApplier()
	for _, app := range []*testbed.App{released, dropped, bounded} {
		app.AwaitEvent("from 3 to")
	}
	for _, app := range []*testbed.App{dropped, bounded} {
		app.Edit(func(d *appsv1.Deployment) { d.Annotations = nil })
	}
	dropped.AwaitEvent("HandedBack", "to the 6 replicas that the last week's peak needed")
	bounded.AwaitReplicas(5)
	applier.Kill()
	terminal{t, bed}.run("release released").says("to the 6 replicas that the last week's peak needed")
	bed.Must(released.Between(6, 6)())
}
