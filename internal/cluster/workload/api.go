package workload

import (
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxMessage is the most that the API server takes in an Event.
const maxMessage = 1024

// Load reads a Deployment's pods.
func Load(ctx context.Context, c client.Reader, deployment *appsv1.Deployment) (Workload, error) {
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return Workload{}, fmt.Errorf("read the selector: %w", err)
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return Workload{}, fmt.Errorf("list pods: %w", err)
	}
	return New(deployment, pods.Items), nil
}

// LoadHPAs reads a Deployment's HPAs. The Deployment need not exist.
func LoadHPAs(ctx context.Context, c client.Reader, deployment client.ObjectKey, options ...client.ListOption) (HPAs, error) {
	var hpas autoscalingv2.HorizontalPodAutoscalerList
	if err := c.List(ctx, &hpas, append(options, client.InNamespace(deployment.Namespace))...); err != nil {
		return nil, fmt.Errorf("list HPAs: %w", err)
	}
	return FindHPAs(deployment.Name, hpas.Items), nil
}

// Scale writes the scale subresource. It fails if the Deployment has changed since it was read,
// so that it cannot undo a person's scaling to 0.
func Scale(ctx context.Context, c client.Client, deployment *appsv1.Deployment, replicas int32) error {
	meta := metav1.ObjectMeta{Namespace: deployment.Namespace, Name: deployment.Name, ResourceVersion: deployment.ResourceVersion}
	scale := &autoscalingv1.Scale{ObjectMeta: meta, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	return c.SubResource("scale").Update(ctx, &appsv1.Deployment{ObjectMeta: meta}, client.WithSubResourceBody(scale))
}

// NewEvent returns an Event on a Deployment. Events are created one by one, since client-go's
// recorders merge or drop them, and every change has to show with its own reason.
func NewEvent(now time.Time, deployment *appsv1.Deployment, component, kind, reason, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    deployment.Namespace,
			GenerateName: fmt.Sprintf("%s.%x", strings.TrimRight(deployment.Name[:min(len(deployment.Name), 40)], ".-"), now.UnixNano()),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "apps/v1", Kind: "Deployment", Namespace: deployment.Namespace, Name: deployment.Name, UID: deployment.UID,
		},
		Type: kind, Reason: reason, Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now), Count: 1,
	}
}
