//go:build neighbours

package integration

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// Each node has room for two pods of 900m.
const nodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: 100%%}]}
  template:
    metadata: {labels: {pool: %[1]s}}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: slow}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c-2x-amd64-linux]}]
`

func startKarpenter(t *testing.T, bed *testbed.Bed, nodeTakes time.Duration) (stop func()) {
	bed.InstallCRDs("-f", testbed.Neighbour("karpenter.src/pkg/apis/crds/"), "-f", testbed.Neighbour("karpenter.src/kwok/apis/crds/"))
	bed.Apply(fmt.Sprintf("{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: slow}, spec: {nodeRegistrationDelay: %s}}", nodeTakes)).OK()
	_, metrics, _ := net.SplitHostPort(testbed.FreeAddress())
	_, probe, _ := net.SplitHostPort(testbed.FreeAddress())
	bed.StartProgram(testbed.Neighbour("karpenter"), "http://127.0.0.1:"+probe+"/readyz", []string{"SYSTEM_NAMESPACE=" + bed.Namespace},
		"--disable-leader-election", "--metrics-port="+metrics, "--health-probe-port="+probe)

	// This is the kubelet's part. A write that fails is made again.
	nodes := bed.Client.CoreV1().Nodes()
	go wait.UntilWithContext(t.Context(), func(ctx context.Context) {
		list, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: "pool"})
		for i := 0; err == nil && i < len(list.Items); i++ {
			node := &list.Items[i]
			if len(node.Status.Conditions) == 0 {
				node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
				_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
			} else if at := slices.IndexFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }); at >= 0 {
				node.Spec.Taints = slices.Delete(node.Spec.Taints, at, at+1)
				_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
			}
		}
	}, 200*time.Millisecond)
	return func() { bed.Kubectl("delete", "deployments,nodepools,nodeclaims", "--all", "--timeout=1m") }
}

func TestRealKarpenterBringsEachNodeEarlyOnceAndRemovesIt(t *testing.T) {
	const nodeTakes = 20 * time.Second
	bed := testbed.NewAlone(t)
	bed.StartScheduler()
	defer startKarpenter(t, bed, nodeTakes)()
	startWithPlaceholders(bed, "")
	names := []string{"warmed", "ramp", "web", "cold"}
	apps, bought := map[string]*testbed.App{}, map[string]map[string]bool{}
	for _, name := range names {
		bed.Apply(fmt.Sprintf(nodePool, name)).OK()
		settings := brisk("default-replicas", "2", "application-time-to-start", "8s", "node-time-to-start", "50s")
		if name == "cold" {
			delete(settings, "node-time-to-start")
		}
		bought[name] = map[string]bool{}
		apps[name] = bed.Deploy(testbed.Spec{
			Name: name, Replicas: 2, Model: testbed.Model{Fate: testbed.Pending, CPU: testbed.Flat(0.5), StartTime: 2 * time.Second, MetricsAPI: true}, Settings: settings,
			Edit: func(d *appsv1.Deployment) {
				pod := &d.Spec.Template.Spec
				pod.SchedulerName, pod.NodeSelector, pod.Containers = testbed.RealScheduler, map[string]string{"pool": name}, []corev1.Container{testbed.Container("app", "900m", "256Mi")}
			},
		})
	}
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	claims := func() (count int) {
		for claim := range strings.FieldsSeq(bed.Kubectl("get", "nodeclaims", "-o", "jsonpath={.items[*].metadata.name}").OK().Stdout) {
			pool, _, _ := strings.Cut(claim, "-")
			bought[pool][claim] = true
			count++
		}
		return count
	}
	for _, app := range apps {
		app.AwaitReady(2)
	}

	// The ramp gains two pods at a time, so that some placeholders wait for nodes while others give way.
	rise := time.Now().Add(90 * time.Second).Truncate(time.Second)
	for name, app := range apps {
		windows := []string{windowFrom(rise, "at least 8")}
		if name == "ramp" {
			windows = append(windows, windowFrom(rise.Add(-30*time.Second), "at least 4"), windowFrom(rise.Add(-15*time.Second), "at least 6"))
		}
		app.Set("windows", strings.Join(windows, "; "))
	}
	late := map[string]time.Duration{}
	bed.Consistently(time.Until(rise)+2*nodeTakes, func() error {
		claims()
		for name, app := range apps {
			if _, seen := late[name]; !seen && app.Get().Status.ReadyReplicas == 8 {
				late[name] = time.Since(rise).Round(time.Second)
			}
		}
		return nil
	})
	awaitPlaceholders(bed, 0)
	for _, name := range names {
		after, ready := late[name]
		t.Logf("%s was Ready %s after the rise, and %d nodes were bought", name, after, len(bought[name]))
		if !ready || len(bought[name]) != 4 || name != "cold" && after > late["cold"]-nodeTakes/2 {
			t.Errorf("%s should have been Ready early, on 4 nodes", name)
		}
		apps[name].Set("windows", "")
	}
	for _, app := range apps {
		app.AwaitReplicas(2)
	}
	// Karpenter removes the empty nodes first, and then packs one pool at a time.
	for left := claims(); left > len(names); left = claims() {
		bed.Eventually(func() error {
			if claims() >= left {
				return fmt.Errorf("%d nodes are left, where each of %d pools needs one", left, len(names))
			}
			return nil
		})
	}
}
