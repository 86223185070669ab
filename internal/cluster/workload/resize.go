package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// ContainerOf returns one that keeps running, or nil, and its path in a pod's JSON.
func ContainerOf(spec *corev1.PodSpec, name string) (*corev1.Container, string) {
	named := func(c corev1.Container) bool { return c.Name == name }
	if i := slices.IndexFunc(spec.Containers, named); i >= 0 {
		return &spec.Containers[i], fmt.Sprint("/spec/containers/", i)
	}
	if i := slices.IndexFunc(spec.InitContainers, named); i >= 0 && spec.InitContainers[i].RestartPolicy != nil {
		return &spec.InitContainers[i], fmt.Sprint("/spec/initContainers/", i)
	}
	return nil, ""
}

// RequestOf returns a container's request, or zero.
func RequestOf(spec *corev1.PodSpec, container, resource string) float64 {
	if c, _ := ContainerOf(spec, container); c != nil {
		return amount(c.Resources.Requests, corev1.ResourceName(resource))
	}
	return 0
}

// Quantity writes a request exactly.
func Quantity(name string, request float64) *resource.Quantity {
	if name == settings.CPU {
		return resource.NewMilliQuantity(int64(math.Round(1000*request)), resource.DecimalSI)
	}
	return resource.NewQuantity(int64(request), resource.BinarySI)
}

// guaranteed reports whether every request is at its limit.
func guaranteed(spec *corev1.PodSpec) bool {
	return !slices.ContainsFunc(slices.Concat(spec.Containers, spec.InitContainers), func(c corev1.Container) bool {
		return slices.ContainsFunc([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, func(name corev1.ResourceName) bool {
			request, limit := amount(c.Resources.Requests, name), amount(c.Resources.Limits, name)
			return limit == 0 || request > 0 && request != limit
		})
	})
}

// Fits reports whether a pod can have a size, with its limits and its QoS class as they are.
func Fits(spec *corev1.PodSpec, size schedule.Request) bool {
	c, _ := ContainerOf(spec, size.Container)
	if c == nil || spec.Resources != nil || guaranteed(spec) {
		return false
	}
	limit := amount(c.Resources.Limits, corev1.ResourceName(size.Resource))
	return limit == 0 || size.To < limit || size.To == limit && size.To == size.From
}

func restartsOn(c *corev1.Container, resource string) bool {
	return slices.Contains(c.ResizePolicy, corev1.ContainerResizePolicy{ResourceName: corev1.ResourceName(resource), RestartPolicy: corev1.RestartContainer})
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
			return statuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// PodSizes returns the requests of each pod.
func (w *Workload) PodSizes() []requests.Pod {
	pods := make([]requests.Pod, len(w.Pods))
	for i := range w.Pods {
		pod := &w.Pods[i]
		p, fixed := requests.Pod{Ready: w.states[i].Ready}, pod.Spec.Resources != nil || guaranteed(&pod.Spec)
		for _, c := range longRunning(&pod.Spec) {
			asked, limits := requestsOf(c.Resources.Requests), requestsOf(c.Resources.Limits)
			has := asked
			if inForce := statusOf(pod, c.Name).Resources; inForce != nil {
				has = requestsOf(inForce.Requests)
			}
			for _, r := range settings.Resources {
				if asked[r] > 0 {
					p.Requests = append(p.Requests, requests.PodRequest{Container: c.Name, Resource: r, Asked: asked[r], Has: has[r], Limit: limits[r], Fixed: fixed || restartsOn(c, r)})
				}
			}
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodResizePending {
				p.Stuck, p.Unfit = true, condition.Reason == corev1.PodReasonInfeasible
			} else if isUnschedulable(condition) {
				p.NoNodeSince = condition.LastTransitionTime.Time
			}
		}
		pods[i] = p
	}
	return pods
}

func isUnschedulable(c corev1.PodCondition) bool {
	return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
}

// IsRefusal is true of an answer by admission or validation, which the same request would get again.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Resize gives a pod sizes in place. It fails with NotFound on a cluster that cannot do that.
func Resize(ctx context.Context, c client.Client, pod *corev1.Pod, sizes []schedule.Request) error {
	type operation struct {
		Op    string             `json:"op"`
		Path  string             `json:"path"`
		Value *resource.Quantity `json:"value"`
	}
	var patch []operation
	for _, size := range sizes {
		_, path := ContainerOf(&pod.Spec, size.Container)
		patch = append(patch, operation{"replace", path + "/resources/requests/" + size.Resource, Quantity(size.Resource, size.To)})
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.SubResource("resize").Patch(ctx, pod.DeepCopy(), client.RawPatch(types.JSONPatchType, data))
}
