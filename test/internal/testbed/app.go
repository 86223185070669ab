package testbed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

const annotationPrefix = "tidetable.io/"

// A Spec describes a workload with one container, "app", which requests 1 core and 1 GiB.
type Spec struct {
	// Kind defaults to the Deployment. Patch is YAML that is merged into the manifest of another kind.
	Kind  *workload.Kind
	Patch string
	Name  string
	// Namespace defaults to the bed's, and Replicas to 1.
	Namespace string
	Replicas  int32
	// Settings are annotations, without their prefix.
	Settings map[string]string
	Model    Model
	// Edit changes anything else.
	Edit func(*appsv1.Deployment)
}

// Deployment returns the object that the Spec describes.
func (s Spec) Deployment() *appsv1.Deployment {
	// A name can be too long for a label.
	labels := map[string]string{"app": fmt.Sprint(crc32.ChecksumIEEE([]byte(s.Name)))}
	d := &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Namespace: s.Namespace},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(cmp.Or(s.Replicas, 1)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(labels)},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{Container("app", "1", "1Gi")}},
			},
		},
	}
	for key, value := range s.Settings {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, annotationPrefix+key, value)
	}
	if s.Edit != nil {
		s.Edit(d)
	}
	return d
}

// Manifest returns the object as JSON, whatever its kind.
func (s Spec) Manifest() (string, error) {
	d := s.Deployment()
	d.SetGroupVersionKind(cmp.Or(s.Kind, workload.Deployment).GroupVersionKind)
	manifest, err := json.Marshal(d)
	for _, text := range []string{"{spec: {strategy: null}, status: null}", cmp.Or(s.Patch, "{}")} {
		patch, malformed := yaml.YAMLToJSON([]byte(text))
		if err = errors.Join(err, malformed); err == nil {
			manifest, err = jsonpatch.MergePatch(manifest, patch)
		}
	}
	return string(manifest), err
}

// Container returns a container with requests for CPU and memory. An empty request is left out.
func Container(name, cpu, memory string) corev1.Container {
	requests := corev1.ResourceList{}
	for kind, quantity := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		if quantity != "" {
			requests[kind] = resource.MustParse(quantity)
		}
	}
	return corev1.Container{Name: name, Image: name + ":1", Resources: corev1.ResourceRequirements{Requests: requests}}
}

// An App is a workload in a bed. Get, Edit, Set, Scale and AwaitRollout are for a Deployment.
type App struct {
	workload.Ref
	bed     *Bed
	created time.Time
}

// App returns a Deployment that the test makes in another way, such as with kubectl.
func (b *Bed) App(name string) *App {
	return &App{Ref: workload.Ref{Kind: workload.Deployment, Namespace: b.Namespace, Name: name}, bed: b, created: time.Now()}
}

// Deploy creates a workload and, if its pods are to be healthy, waits until they are Ready.
func (b *Bed) Deploy(s Spec) *App {
	b.t.Helper()
	a := b.App(s.Name)
	a.Kind, a.Namespace = cmp.Or(s.Kind, a.Kind), cmp.Or(s.Namespace, b.Namespace)
	shared.node.setModel(a.Ref, s.Model)
	if a.Kind != workload.Deployment {
		manifest, err := s.Manifest()
		b.Must(err)
		b.Apply(manifest).OK()
		if s.Model.Fate == Healthy {
			a.AwaitReady(cmp.Or(s.Replicas, 1))
		}
		return a
	}
	_, err := b.Client.AppsV1().Deployments(a.Namespace).Create(b.t.Context(), s.Deployment(), metav1.CreateOptions{})
	b.Must(err)
	if s.Model.Fate == Healthy {
		a.AwaitRollout()
	}
	return a
}

// Workload reads it, whatever its kind.
func (a *App) Workload() *workload.Workload {
	a.bed.t.Helper()
	w, err := workload.Get(a.bed.t.Context(), shared.objects, a.Ref)
	a.bed.Must(err)
	return w
}

// AwaitReady waits until its status has so many Ready pods.
func (a *App) AwaitReady(want int32) {
	a.bed.t.Helper()
	a.bed.Eventually(func() error {
		if got := a.Workload().Ready; got != want {
			return fmt.Errorf("%s has %d Ready pods, want %d", a.Arg(), got, want)
		}
		return nil
	})
}

// Change edits the Model, from now on.
func (a *App) Change(edit func(*Model)) {
	model := shared.node.model(a.Ref)
	model.Containers = maps.Clone(model.Containers)
	edit(&model)
	shared.node.setModel(a.Ref, model)
}

// Get reads the Deployment.
func (a *App) Get() *appsv1.Deployment {
	a.bed.t.Helper()
	d, err := a.bed.Client.AppsV1().Deployments(a.Namespace).Get(a.bed.t.Context(), a.Name, metav1.GetOptions{})
	a.bed.Must(err)
	return d
}

// Edit updates the Deployment.
func (a *App) Edit(edit func(*appsv1.Deployment)) {
	a.bed.t.Helper()
	a.bed.Must(retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: pollInterval}, func() error {
		d := a.Get()
		edit(d)
		_, err := a.bed.Client.AppsV1().Deployments(a.Namespace).Update(a.bed.t.Context(), d, metav1.UpdateOptions{})
		return err
	}))
}

// Set changes a setting. An empty value removes it.
func (a *App) Set(key, value string) {
	a.bed.t.Helper()
	a.Edit(func(d *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, annotationPrefix+key, value)
		if value == "" {
			delete(d.Annotations, annotationPrefix+key)
		}
	})
}

// Scale sets the count as `kubectl scale` does.
func (a *App) Scale(replicas int32) {
	a.bed.t.Helper()
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: a.Name}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	_, err := a.bed.Client.AppsV1().Deployments(a.Namespace).UpdateScale(
		a.bed.t.Context(), a.Name, scale, metav1.UpdateOptions{FieldManager: "kubectl"})
	a.bed.Must(err)
}

// Replicas reads spec.replicas.
func (a *App) Replicas() int32 {
	a.bed.t.Helper()
	return a.Workload().Replicas
}

// Between returns a check, for Eventually or Consistently, that spec.replicas is within bounds.
func (a *App) Between(low, high int32) func() error {
	return func() error {
		switch got := a.Replicas(); {
		case got >= low && got <= high:
			return nil
		case low == high:
			return fmt.Errorf("%s has %d replicas, want %d", a.Name, got, low)
		default:
			return fmt.Errorf("%s has %d replicas, want %d to %d", a.Name, got, low, high)
		}
	}
}

// AwaitReplicas waits until spec.replicas is a count.
func (a *App) AwaitReplicas(want int32) {
	a.bed.t.Helper()
	a.bed.Eventually(a.Between(want, want))
}

// StaysAt ends the test if spec.replicas is not a count at any time within a span.
func (a *App) StaysAt(want int32, span time.Duration) {
	a.bed.t.Helper()
	a.bed.Consistently(span, a.Between(want, want))
}

// AwaitRollout waits until all pods are of the present template, and Ready.
func (a *App) AwaitRollout() {
	a.bed.t.Helper()
	a.bed.Eventually(func() error {
		d := a.Get()
		s, want := d.Status, *d.Spec.Replicas
		if s.ObservedGeneration < d.Generation || s.Replicas != want || s.UpdatedReplicas != want || s.ReadyReplicas != want {
			return fmt.Errorf("%s has %d pods, %d up to date and %d Ready, want %d", a.Name, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, want)
		}
		return nil
	})
}

// Events returns the Events on the Deployment, but for those of Kubernetes' own controller.
func (a *App) Events() []corev1.Event {
	a.bed.t.Helper()
	list, err := a.bed.Client.CoreV1().Events(a.Namespace).List(a.bed.t.Context(), metav1.ListOptions{
		FieldSelector: "involvedObject.kind=" + a.Kind.Kind + ",involvedObject.name=" + a.Name + ",source!=" + a.Kind.Words[0] + "-controller",
	})
	a.bed.Must(err)
	return list.Items
}

// AwaitEvent waits for an Event whose "Type Reason: message" contains all of some texts.
func (a *App) AwaitEvent(texts ...string) corev1.Event {
	a.bed.t.Helper()
	var found corev1.Event
	a.bed.Eventually(func() error {
		var seen strings.Builder
		for _, found = range a.Events() {
			line := fmt.Sprintf("\n%s %s: %s", found.Type, found.Reason, found.Message)
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
				return nil
			}
			seen.WriteString(line)
		}
		return fmt.Errorf("%s has no Event with %q, only:%s", a.Name, texts, seen.String())
	})
	return found
}
