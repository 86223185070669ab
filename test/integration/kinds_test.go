package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAStatefulSetWorksAsItsNamesakeDeploymentDoes(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	deployment := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(1.2)})
	applier := startInstall(bed)
	bed.StartWebhook()
	spec := testbed.Spec{Kind: workload.StatefulSet, Name: "web", Replicas: 6, Settings: brisk("default-replicas", "6"), Model: steadyCPU(2.6)}
	set := bed.Deploy(spec)
	deployment.Backfill(threeDays)
	set.Backfill(threeDays)
	bed.Plan().OK()
	wantFlatPlan(t, bed, deployment, 2)
	wantFlatPlan(t, bed, set, 4)
	for app, want := range map[*testbed.App]int32{deployment: 2, set: 4} {
		app.AwaitReplicas(want)
		applier.AwaitMetric(float64(want), "tidetable_applied_replicas", fmt.Sprintf("deployment=%q", app.Arg()))
	}
	bed.Kubectl("get", "configmap", "tidetable-web", "tidetable.history.web", "tidetable.statefulset.web", "tidetable.statefulset-history.web").OK()

	spec.Replicas = 2
	manifest, err := spec.Manifest()
	bed.Must(err)
	wantWarning(t, bed.Apply(manifest), "kept 4 replicas, not 2")

	term.await("status", "web 2/2 Scheduled", "statefulset/web 4/4 Scheduled")
	term.run("show sts web").says("statefulset/web has 4 replicas", "as they start in turn")
	term.run("history statefulset/web").says("in force")
	term.run("backtest statefulset/web --last 1h --config "+bed.ConfigFile()).says("statefulset/web: ", "1h up to")
	term.run("pin statefulsets.apps/web 5 --for 1h --wait 1m").says("5 replicas")
	bed.Must(deployment.Between(2, 2)())
	term.run("resume sts/web").says("cleared pin")
	set.AwaitReplicas(4)
	term.run("release sts/web").says("scaled from 4 to the default of 6")

	term.run("resume sts/web").says("cleared paused")
	addHPA(t, bed, set, 1, 9)
	bed.Kubectl("annotate", "sts/web", "tidetable.io/windows=daily, at least 8").OK()
	awaitHPAMinimum(t, bed, set, 8, 2)
	set.AwaitReplicas(8)
	bed.Kubectl("annotate", "sts/web", "tidetable.io/enabled-").OK()
	awaitHPAMinimum(t, bed, set, 1, 0)
}

func TestPodsThatStartInTurnAreAllReadyOnTime(t *testing.T) {
	bed := testbed.New(t)
	set := bed.Deploy(testbed.Spec{
		Kind: workload.StatefulSet, Name: "queue", Patch: "spec: {minReadySeconds: 1}",
		Settings: brisk("application-time-to-start", "6s"), Model: testbed.Model{CPU: testbed.Flat(0.1), StartTime: 3 * time.Second},
	})
	bed.StartApplier()
	due := time.Now().Add(32 * time.Second).Truncate(time.Second)
	bed.Kubectl("annotate", "sts/queue", "tidetable.io/windows="+due.Format(time.RFC3339)+" for 1h, at least 5").OK()
	set.AwaitReady(5)
	if late := time.Since(due); late > 0 {
		t.Errorf("the last pod was %s late", late)
	}
	set.AwaitEvent("Window", "from 4 to 5")
}

func TestAStatefulSetThatWouldLoseDataIsNotScaledDown(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	for name, patch := range map[string]string{
		"volumes": `spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, volumeClaimTemplates:
			[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`,
		"operated": `metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Cluster, name: c, uid: "1", controller: true}]}`,
	} {
		bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: name, Replicas: 3, Settings: brisk(), Model: steadyCPU(0.3), Patch: strings.ReplaceAll(patch, "\t", " ")})
	}
	startInstall(bed)
	term.await("status", "statefulset/operated 3/3 OwnedByOperator", "statefulset/volumes 3/3 KeepsVolumes")
	term.run("pin sts/volumes 1 --for 1h --wait 1m").says("would delete its volumes", "3 replicas")
	term.run("pin sts/operated 4 --for 1h --wait 1m").says("4 replicas")
	term.await("show sts/volumes", "Not fewer: a scale-down would delete its volumes")
}

func TestRolloutsAreTakenUpOnceTheirCRDIsInstalled(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	lender := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: brisk("default-replicas", "3"), Model: steadyCPU(0.3)})
	applier := startInstall(bed)
	awaitHold(t, bed, lender, "")
	bed.Plan().OK()
	term.run("backtest rollout/web").ends(1, `rollouts.argoproj.io "web" not found`)

	bed.InstallCRDs("-f", testbed.Path("test/integration/testdata/rollouts-crd.yaml"))
	bed.StartWebhook()
	deploy := func(name, patch string) *testbed.App {
		// No controller makes their pods.
		return bed.Deploy(testbed.Spec{Kind: workload.Rollout, Name: name, Settings: brisk("windows", "daily, at least 4"), Model: testbed.Model{Fate: testbed.Pending}, Patch: patch})
	}
	deploy("malformed", "spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: lots}}}]}}}")
	deploy("web", "spec: {template: null, replicas: null, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}").AwaitReplicas(4)
	applier.AwaitMetric(4, "tidetable_applied_replicas", `deployment="rollout/web"`)
	lender.AwaitEvent("Warning TemplateOnly", "move its annotations to rollout/web")
	term.await("status", "web 3/3 TemplateOnly", "rollout/web 0/4")
	term.run("history web").says("rollout/web has no schedule")

	// The Rollout's controller shrinks the Deployment, which neither the webhook nor a hand-back undoes.
	lender.Edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })
	lender.Set("enabled", "")
	lender.AwaitEvent("HandedBack", "left at 1")
}
