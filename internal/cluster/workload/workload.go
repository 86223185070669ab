// Package workload reads what Tidetable needs to know from workloads of any kind, their pods and their HPAs.
package workload

import (
	"context"
	"fmt"
	"strings"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
)

// A Workload is an object that has a count of pods.
type Workload struct {
	Ref
	Object          client.Object
	Replicas, Ready int32
	Selector        *metav1.LabelSelector
	Template        *corev1.PodSpec
	// PodLabels are the template's.
	PodLabels map[string]string
	// Recreates is set where an update ends all pods before it starts any.
	Recreates bool
	// RollingOut is set while pods of an earlier template are being replaced. Unobserved is set until its controller has seen its last edit.
	RollingOut, Unobserved bool
	// Refusal says why the API server will not create its pods, with the fix.
	Refusal    string
	ScaleRules decide.ScaleRules
	// Doubles is set where an update runs two full sets of pods.
	Doubles bool
	// These come from other objects. Pods are its live ones, which only Adopt adds to, and Indistinct says why its history cannot be read.
	Pods          []corev1.Pod
	HPAs          HPAs
	Indistinct    error
	NamespaceMeta Namespace
	Sizing        requests.Sizing
	// Terminating counts the pods that are being deleted.
	Terminating int32
	evictions   []eviction
	// states spares a tick from working them out for each of their readers.
	states load.Pods
	// Claimant is what its count belongs to, and has no Kind where that is nothing else.
	Claimant Ref
	// Drainable is the least count at which its PodDisruptionBudgets let one pod be evicted, or zero.
	Drainable int32
	// sharedVolumes names those of its PersistentVolumeClaims that pods on several nodes can mount.
	sharedVolumes []string
	// canarySettings are the annotations of the Deployment that Flagger made this one from.
	canarySettings map[string]string
}

// Of reads an object of one of the Kinds. That of a scalable kind does not give its count, which Get and List add.
func Of(object client.Object) *Workload {
	w := &Workload{Ref: RefOf(object), Object: object}
	w.Kind.read(object, w)
	return w
}

// Get reads a workload. A kind that the cluster lacks has none.
func Get(ctx context.Context, c client.Client, ref Ref) (*Workload, error) {
	if ref.Kind == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, ref.Name)
	}
	object := ref.Kind.New()
	if err := c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); meta.IsNoMatchError(err) {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: ref.Kind.Group, Resource: ref.Kind.Words[1]}, ref.Name)
	} else if err != nil {
		return nil, err
	}
	w := Of(object)
	return w, w.readScale(ctx, c)
}

// Scale writes the scale subresource. It fails if the workload has changed since it was read,
// so that it cannot undo a person's scaling to 0.
func (w *Workload) Scale(ctx context.Context, c client.Client, replicas int32) error {
	id := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, ResourceVersion: w.Object.GetResourceVersion()}
	scale := &autoscalingv1.Scale{TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "Scale"}, ObjectMeta: id, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	return c.SubResource("scale").Update(ctx, w.Object, client.WithSubResourceBody(scale))
}

// maxMessage is the most that the API server takes in an Event.
const maxMessage = 1024

// NewEvent returns an Event on the workload. Events are created one by one, since client-go's
// recorders merge or drop them, and every change has to show with its own reason.
func (w *Workload) NewEvent(now time.Time, component, kind, reason, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    w.Namespace,
			GenerateName: fmt.Sprintf("%s.%x", strings.TrimRight(w.Name[:min(len(w.Name), 40)], ".-"), now.UnixNano()),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: w.Kind.GroupVersion().String(), Kind: w.Kind.Kind, Namespace: w.Namespace, Name: w.Name, UID: w.Object.GetUID(),
		},
		Type: kind, Reason: reason, Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now), Count: 1,
	}
}
