package integration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// startServing is startInstall with one more kind.
func startServing(bed *testbed.Bed, resource string) *testbed.Server {
	bed.WithChart("kinds.scalable={"+resource+"}", "Role")
	bed.Configure("scalable: [" + resource + "]")
	bed.Apply(bed.Helm("template", bed.Namespace, chartDir, "--show-only=templates/config.yaml",
		"--set=prometheus.url="+bed.Prometheus.URL+",warmUp=2s,namespaces={"+bed.Namespace+"},kinds.scalable={"+resource+"}").OK().Stdout).OK()
	return bed.StartApplier("--leader-elect")
}

// follow stands in for a custom resource's controller, and gives its count to the workload that has its pods.
func follow(t *testing.T, bed *testbed.Bed, resource, countPath string, pods *testbed.App) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		var last string
		wait.UntilWithContext(t.Context(), func(context.Context) {
			count, err := bed.Command("kubectl", "get", resource, "-o", "jsonpath={"+countPath+"}").Output()
			if err == nil && string(count) != last && bed.Command("kubectl", "scale", pods.Kind.Words[0]+"/"+pods.Name, "--replicas="+string(count)).Run() == nil {
				last = string(count)
			}
		}, time.Second)
	})
}

func TestALeaderWorkerSetIsScaledByItsLeaders(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	early := startServing(bed, "leaderworkersets.leaderworkerset.x-k8s.io")
	term.run("doctor").ends(2, "no scale subresource of")
	bed.InstallCRDs("-f", testbed.Path("test/integration/testdata/leaderworkersets-crd.yaml"))
	bed.Eventually(func() error {
		if early.Ended() == nil || !strings.Contains(early.Log(), "the cluster now has leaderworkersets") {
			return fmt.Errorf("the applier goes on without the kind")
		}
		return nil
	})

	bed.Apply(`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: llm}, spec: {replicas: 6, leaderWorkerTemplate:
  {size: 3, workerTemplate: {spec: {containers: [{name: app, image: 'app:1', resources: {requests: {cpu: '1'}}}]}}}}}`).OK()
	set := func(name string, replicas int32, cores float64) *testbed.App {
		return bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: name, Replicas: replicas, Model: steadyCPU(cores), Patch: "spec: {podManagementPolicy: Parallel}"})
	}
	// Neither its workers nor a Deployment of its name count.
	leaders, workers, namesake := set("llm", 6, 2.6), set("llm-0", 2, 1.9), bed.Deploy(testbed.Spec{Name: "llm", Model: steadyCPU(0.9), Edit: func(d *appsv1.Deployment) {
		d.Spec.Selector.MatchLabels["app"], d.Spec.Template.Labels["app"] = "other", "other"
	}})
	for _, app := range []*testbed.App{leaders, workers, namesake} {
		app.Backfill(threeDays)
	}
	follow(t, bed, "lws/llm", ".spec.replicas", leaders)
	selector := "app=" + leaders.Workload().PodLabels["app"]
	bed.Kubectl("patch", "lws/llm", "--subresource=status", "--type=merge", "-p", `{"status":{"hpaPodSelector":"`+selector+`"}}`).OK()
	annotate := []string{"annotate", "lws/llm"}
	for key, value := range brisk() {
		annotate = append(annotate, "tidetable.io/"+key+"="+value)
	}
	bed.Kubectl(annotate...).OK()

	applier := bed.StartApplier("--leader-elect")
	bed.Plan().OK()
	leaders.AwaitReplicas(4)
	applier.AwaitMetric(4, "tidetable_applied_replicas", `deployment="leaderworkerset/llm"`)
	term.await("status", "leaderworkerset/llm 4/4 Scheduled")
	term.run("backtest lws/llm --last 1h").says("leaderworkerset/llm: ", "1h up to")
	term.run("pin llm 5 --for 1h --wait 1m").says("5 replicas")
	term.run("resume lws/llm").says("cleared pin")

	bed.Kubectl("annotate", "lws/llm", "tidetable.io/windows=daily, at most 0").OK()
	leaders.AwaitReplicas(0)
	term.await("status", "leaderworkerset/llm 0/0 Asleep")
	// What it is owed stands on the object, and an upgrade that leaves its kind out pays that.
	applier.Kill()
	bed.Kubectl("delete", "configmap", "tidetable.leaderworkerset.llm").OK()
	preflight(t, bed, "handback", "--set=namespaces={"+bed.Namespace+"}").OK()
	leaders.AwaitReplicas(6)
}

const poolCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rollouts.example.com}, spec: {
  group: example.com, names: {kind: Rollout, plural: rollouts}, scope: Namespaced, versions: [{name: v2, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
  subresources: {scale: {specReplicasPath: .spec.instances, statusReplicasPath: .status.instances, labelSelectorPath: .spec.selector}}}]}}`

// This one has the name of another kind, no status, no template, its count elsewhere, and pods that are not named after it.
func TestAnUnusualKindIsScaledAsAnHPAWould(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	bed.InstallCRDs("-f", bed.WriteFile("crd.yaml", poolCRD))
	pods := bed.Deploy(testbed.Spec{Name: "api-server", Replicas: 2, Model: steadyCPU(2.6)})
	create := func(name, spec string) {
		bed.Apply(fmt.Sprintf(`{apiVersion: example.com/v2, kind: Rollout, metadata: {name: %s, annotations: {tidetable.io/enabled: 'true', tidetable.io/targets: cpu=700m, tidetable.io/scale-down-delay: 2s}}, spec: %s}`, name, spec)).OK()
	}
	create("api", "{instances: 2, selector: 'app in ("+pods.Workload().PodLabels["app"]+")'}")
	create("blind", "{instances: 3}")
	follow(t, bed, "rollouts.example.com/api", ".spec.instances", pods)
	startServing(bed, "rollouts.example.com")
	pods.AwaitReplicas(4)
	if planned := bed.Plan(); !strings.Contains(planned.Stderr, "no usable selector") {
		t.Errorf("the planner says: %s", planned.Stderr)
	}
	term.await("status", "rollout.example.com/api 4/4", "rollout.example.com/blind 0/3")

	bed.Kubectl("annotate", "rollouts.example.com/api", "tidetable.io/windows=daily, at most 0").OK()
	pods.AwaitReplicas(0)
	term.run("release rollouts.example.com/api").says("from 0 to")
	pods.AwaitReplicas(2)
}
