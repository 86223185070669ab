package testbed

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
)

// RealScheduler is the schedulerName of pods that wait for [Bed.StartScheduler].
const RealScheduler = "real"

// StartScheduler runs Kubernetes' own.
func (b *Bed) StartScheduler() {
	b.t.Helper()
	config := b.WriteFile("scheduler.yaml", fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q}
profiles: [{schedulerName: %s}]`, b.Kubeconfig, RealScheduler))
	b.StartProgram(Tool("kube-scheduler"), "", nil, "--config="+config, "--secure-port=0")
}

// A NodePool stands in for a node autoscaler. Its nodes have the label pool, and room for two pods of one core.
type NodePool struct {
	mu      sync.Mutex
	ordered []time.Time
}

// Ordered returns when each node was asked for.
func (p *NodePool) Ordered() []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.ordered)
}

// StartNodePool adds nodes some time after pods are unschedulable. Like Cluster Autoscaler, it passes over
// those below priority -10, those that have preempted others, and those under 3 s old. It needs a bed from [NewAlone].
func (b *Bed) StartNodePool(name string, takes time.Duration) *NodePool {
	pool, arrived, nodes := &NodePool{}, 0, b.Client.CoreV1().Nodes()
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("8Gi"), corev1.ResourcePods: resource.MustParse("10")}
	step := func(ctx context.Context) {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		pods, _ := shared.node.pods.List(labels.Everything())
		// Pods that wait will first fill whatever room the nodes have, or are about to have.
		var waiting, placed int
		for _, pod := range pods {
			if pod.Spec.NodeSelector["pool"] != name {
				continue
			}
			if pod.Spec.NodeName != "" {
				placed++
			} else if needsANode(pod) {
				waiting++
			}
		}
		pool.ordered = append(pool.ordered, slices.Repeat([]time.Time{time.Now()}, max(0, (waiting+placed+1)/2-len(pool.ordered)))...)
		for ; arrived < len(pool.ordered) && time.Since(pool.ordered[arrived]) >= takes; arrived++ {
			id := metav1.ObjectMeta{Name: fmt.Sprint(name, "-", arrived), Labels: map[string]string{"pool": name}}
			node, err := nodes.Create(ctx, &corev1.Node{ObjectMeta: id, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}, metav1.CreateOptions{})
			if err == nil {
				node.Spec.Taints = nil
				_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
			}
			if err != nil && ctx.Err() == nil {
				b.t.Error(err)
			}
		}
	}
	go wait.UntilWithContext(b.t.Context(), step, pollInterval)
	b.t.Cleanup(func() {
		b.Must(nodes.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "pool=" + name}))
	})
	return pool
}

func needsANode(pod *corev1.Pod) bool {
	return time.Since(pod.CreationTimestamp.Time) > 3*time.Second && pod.Status.NominatedNodeName == "" && schedulinghelpers.PodPriority(pod) >= -10 &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}
