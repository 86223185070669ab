//go:build neighbours

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func startRollouts(bed *testbed.Bed) {
	bed.InstallCRDs("-k", testbed.Neighbour("rollouts.src/manifests/crds"))
	bed.StartProgram(testbed.Neighbour("rollouts-controller"), "", []string{"POD_NAMESPACE=" + bed.Namespace},
		"--namespaced", "--namespace="+bed.Namespace, "--leader-elect=false", "--healthzPort=0", "--metricsPort=0")
}

func awaitPods(bed *testbed.Bed, app *testbed.App, want map[string]int) {
	bed.Eventually(func() error {
		images := bed.Kubectl("get", "pods", "-l", "app="+app.Workload().Selector.MatchLabels["app"], "-o", "jsonpath={..spec.containers[0].image}").OK().Stdout
		for image, count := range want {
			if strings.Count(images, image) != count {
				return fmt.Errorf("the pods have %s, want %v", images, want)
			}
		}
		return nil
	})
}

func TestRealRolloutsUpdateAcrossAScheduledRise(t *testing.T) {
	for name, c := range map[string]struct {
		strategy      string
		before, after map[string]int
	}{
		"canary":     {"canary: {steps: [{setWeight: 25}, {pause: {}}]}", map[string]int{"app:1": 3, "app:2": 1}, map[string]int{"app:1": 6, "app:2": 2}},
		"blue-green": {"blueGreen: {activeService: web, autoPromotionEnabled: false, scaleDownDelaySeconds: 1}", map[string]int{"app:1": 4, "app:2": 4}, map[string]int{"app:1": 8, "app:2": 8}},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			term := terminal{t, bed}
			applier := startInstall(bed)
			bed.StartWebhook()
			startRollouts(bed)
			// Four pods use 2.6 cores. With four idle ones beside them, the sum would ask for 6, and then for more.
			model := testbed.Model{CPU: testbed.Flat(1.2), Containers: map[string]testbed.Overhead{"app": {IdleCPU: 0.35}}}
			spec := testbed.Spec{Kind: workload.Rollout, Name: "web", Replicas: 4, Settings: brisk("default-replicas", "4"), Model: model, Patch: "spec: {strategy: {" + c.strategy + "}}"}
			bed.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}], "selector": {"app": %q}}}`,
				spec.Deployment().Spec.Template.Labels["app"])).OK()
			web := bed.Deploy(spec)
			awaitHold(t, bed, web, "")
			neverBelow(t, bed, web, 4)

			if name == "blue-green" {
				web.Change(func(m *testbed.Model) { m.IdleImage = "app:2" })
			}
			bed.Kubectl("patch", "rollout/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}]`).OK()
			awaitPods(bed, web, c.before)
			awaitHold(t, bed, web, decide.RollingOut)
			applier.AwaitReadings(15)
			bed.Must(web.Between(4, 4)())

			publishStep(t, bed, web, time.Now().Add(10*time.Second), 4, 8)
			web.AwaitEvent("Scheduled", "from 4 to 8")
			awaitPods(bed, web, c.after)
			applier.AwaitReadings(15)
			bed.Must(web.Between(8, 8)())

			web.Change(func(m *testbed.Model) { m.IdleImage = "" })
			bed.Kubectl("patch", "rollout/web", "--subresource=status", "--type=merge", "-p", `{"status": {"promoteFull": true}}`).OK()
			awaitPods(bed, web, map[string]int{"app:1": 0, "app:2": 8})
			awaitHold(t, bed, web, "")
			term.await("status", "rollout/web 8/8 Scheduled")

			web.Backfill(threeDays)
			bed.Plan().OK()
			term.run("history rollout/web").says("in force")
			addHPA(t, bed, web, 2, 20)
			bed.Kubectl("annotate", "rollout/web", "tidetable.io/windows=daily, at least 10").OK()
			web.AwaitReady(10)
			term.run("release rollout/web").says("HPA web has its own minimum of 2")
		})
	}
}

func TestRealRolloutsTakeOverADeployment(t *testing.T) {
	bed := testbed.New(t)
	lender := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Model: steadyCPU(0.3)})
	bed.StartWebhook()
	annotateNamespace(bed, "enabled=true")
	startRollouts(bed)
	startInstall(bed)
	rollout := bed.Deploy(testbed.Spec{
		Kind: workload.Rollout, Name: "web", Replicas: 3, Model: steadyCPU(0.3),
		Patch: "spec: {template: null, strategy: {canary: {}}, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web, scaleDown: progressively}}",
	})
	lender.AwaitReplicas(0)
	setCPU(rollout, 3.3)
	rollout.AwaitReady(5)
	wantNoEvent(t, lender, "Scaled")
	terminal{t, bed}.await("show web", "rollout/web has 5 replicas")
}
