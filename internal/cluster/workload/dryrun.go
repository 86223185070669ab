package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/requests"
)

// TryAdvice returns the API server's refusal of a pod with the advised requests, by a dry run.
// It returns nil if the template's own pod is refused too, as it is for a user who may create none.
func (w *Workload) TryAdvice(ctx context.Context, c client.Client, advice []requests.Advice, limitsMove bool) error {
	try := func(advice []requests.Advice) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, GenerateName: w.Name + "-", Labels: w.PodLabels}, Spec: *w.Template.DeepCopy()}
		for _, one := range longRunning(&pod.Spec) {
			// A StatefulSet's volumes are not in its template.
			one.VolumeMounts, one.VolumeDevices = nil, nil
		}
		for _, a := range advice {
			if container, _ := ContainerOf(&pod.Spec, a.Container); container != nil && a.Changes() {
				SetRequest(container, a.Resource, a.Advised, limitsMove)
			}
		}
		return c.Create(ctx, pod, client.DryRunAll)
	}
	if err := try(advice); IsRefusal(err) && try(nil) == nil {
		return err
	}
	return nil
}

// SetRequest sets one of a container's requests, and with limitToo its limit.
func SetRequest(c *corev1.Container, resource string, request float64, limitToo bool) {
	set := func(list *corev1.ResourceList) {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceName(resource)] = *Quantity(resource, request)
	}
	set(&c.Resources.Requests)
	if limitToo {
		set(&c.Resources.Limits)
	}
}
