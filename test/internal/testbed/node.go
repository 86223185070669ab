package testbed

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

const nodeName = "node"

// A node stands in for the scheduler, the kubelet and cAdvisor.
type node struct {
	client      kubernetes.Interface
	pods        corelisters.PodLister
	replicaSets appslisters.ReplicaSetLister
	scraped     atomic.Bool
	// unscraped holds the namespaces whose own scrapes fail.
	unscraped sync.Map

	mu      sync.Mutex
	models  map[workload.Ref]Model
	running map[types.UID]*runningPod
}

type runningPod struct {
	*meter
	owner  workload.Ref
	labels map[string]string
	ready  bool
}

func newNode() *node {
	return &node{models: map[workload.Ref]Model{}, running: map[types.UID]*runningPod{}}
}

func (n *node) start(ctx context.Context, client kubernetes.Interface) {
	factory := informers.NewSharedInformerFactory(client, 0)
	n.client, n.pods, n.replicaSets = client, factory.Core().V1().Pods().Lister(), factory.Apps().V1().ReplicaSets().Lister()
	factory.Start(ctx.Done())
	go wait.UntilWithContext(ctx, n.sync, 100*time.Millisecond)
}

func (n *node) model(owner workload.Ref) Model {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.models[owner]
}

func (n *node) setModel(owner workload.Ref, model Model) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.advance()
	n.models[owner] = model
}

// sync takes every pod one step further. A write that fails is made again at the next sync.
func (n *node) sync(ctx context.Context) {
	pods, _ := n.pods.List(labels.Everything())
	running := map[types.UID]*runningPod{}
	for _, pod := range pods {
		owner, known := n.ownerOf(pod)
		if known || pod.DeletionTimestamp != nil {
			_ = n.step(ctx, pod.DeepCopy(), n.model(owner))
		}
		if pod.Status.Phase == corev1.PodRunning {
			running[pod.UID] = &runningPod{owner: owner, labels: pod.Labels, ready: isReady(pod) && pod.Spec.Containers[0].Image != n.model(owner).IdleImage}
			if before := n.running[pod.UID]; before != nil {
				running[pod.UID].meter = before.meter
			} else {
				running[pod.UID].meter = newMeter(pod.Namespace, pod.Name, &pod.Spec, time.Now(), uint64(len(running)))
			}
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.advance()
	n.running = running
}

// ownerOf returns a pod's workload, which is empty if it has none, and false if it is too early to tell.
func (n *node) ownerOf(pod *corev1.Pod) (workload.Ref, bool) {
	owner := metav1.GetControllerOf(pod)
	if owner != nil && owner.Kind == "ReplicaSet" {
		replicaSet, err := n.replicaSets.ReplicaSets(pod.Namespace).Get(owner.Name)
		if err != nil {
			return workload.Ref{}, false
		}
		owner = metav1.GetControllerOf(replicaSet)
	}
	if owner == nil {
		return workload.Ref{}, true
	}
	return workload.Ref{Kind: workload.KindOf(owner.APIVersion, owner.Kind), Namespace: pod.Namespace, Name: owner.Name}, true
}

func (n *node) step(ctx context.Context, pod *corev1.Pod, model Model) error {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	crashing := len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Waiting != nil
	switch {
	case pod.DeletionTimestamp != nil:
		return pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	case pod.Status.Phase == corev1.PodFailed:
		return nil
	case isReady(pod) && isResized(pod):
		pod.Status.ContainerStatuses[0].Resources = &pod.Spec.Containers[0].Resources
	case isReady(pod), pod.Spec.NodeName == "" && pod.Spec.SchedulerName == RealScheduler:
		return nil
	case pod.Spec.NodeName == "" && model.Fate != Pending:
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: nodeName}}
		return pods.Bind(ctx, binding, metav1.CreateOptions{})
	case pod.Spec.NodeName == "" && len(pod.Status.Conditions) == 0:
		setCondition(pod, corev1.PodScheduled, false, corev1.PodReasonUnschedulable)
	case pod.Spec.NodeName == "", model.Fate == CrashLooping && crashing:
		return nil
	case model.Fate == CrashLooping:
		setRunning(pod, false)
		setCrashing(pod)
	case n.age(pod) >= model.StartTime:
		setRunning(pod, true)
	case pod.Status.Phase != corev1.PodRunning || crashing:
		setRunning(pod, false)
	default:
		return nil
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// age is finer than the pod's own timestamps, which are whole seconds.
func (n *node) age(pod *corev1.Pod) time.Duration {
	if running := n.running[pod.UID]; running != nil {
		return time.Since(running.started)
	}
	return 0
}

// advance brings all meters up to now. The caller holds the lock.
func (n *node) advance() {
	now := time.Now()
	ready := map[workload.Ref]float64{}
	for _, pod := range n.running {
		if pod.ready {
			ready[pod.owner]++
		}
	}
	for _, pod := range n.running {
		share := 0.0
		if pod.ready {
			share = 1 / ready[pod.owner]
		}
		pod.advance(now, n.models[pod.owner], share)
	}
}

// isResized looks at the first container alone. An API server with no resize keeps no resources in the status.
func isResized(pod *corev1.Pod) bool {
	inForce := pod.Status.ContainerStatuses[0].Resources
	return inForce != nil && !equality.Semantic.DeepEqual(inForce.Requests, pod.Spec.Containers[0].Resources.Requests)
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status, condition.Reason = corev1.ConditionTrue, ""
	}
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	pod.Status.Conditions = append(others, condition)
}

func setRunning(pod *corev1.Pod, ready bool) {
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	pod.Status.Phase = corev1.PodRunning
	setCondition(pod, corev1.ContainersReady, ready, "ContainersNotReady")
	setCondition(pod, corev1.PodReady, ready, "ContainersNotReady")
	statuses := func(containers []corev1.Container) (statuses []corev1.ContainerStatus) {
		for _, c := range containers {
			statuses = append(statuses, corev1.ContainerStatus{
				Name: c.Name, Image: c.Image, Ready: ready, Started: new(true), Resources: &c.Resources,
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}},
			})
		}
		return statuses
	}
	pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses = statuses(pod.Spec.Containers), statuses(sidecars(&pod.Spec))
}

func setCrashing(pod *corev1.Pod) {
	status := &pod.Status.ContainerStatuses[0]
	status.Started, status.RestartCount = new(false), 3
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", FinishedAt: metav1.Now()}
}
