package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// anySuffix takes a Deployment's pods, a StatefulSet's, and those with one random word.
const anySuffix = "-(?:" + hashCharacter + "{6,10}-)?[a-z0-9]+"

// FindScalable returns the kinds of those resources, such as clonesets.apps.kruise.io, that have a scale subresource and are not among Kinds.
// It also names each that the cluster lacks.
func FindScalable(kube *rest.Config, resources []string) (found []*Kind, lacking []string, err error) {
	if len(resources) == 0 {
		return nil, nil, nil
	}
	server, err := discovery.NewDiscoveryClientForConfig(kube)
	if err != nil {
		return nil, nil, err
	}
	_, lists, err := server.ServerGroupsAndResources()
	// An extension that is down, such as the metrics API, hides only its own group.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, nil, fmt.Errorf("look up kinds.scalable: %w", err)
	}
	for _, resource := range resources {
		switch kind := scalableIn(lists, schema.ParseGroupResource(resource)); {
		case kind == nil:
			lacking = append(lacking, resource)
		case KindOf(kind.GroupVersion().String(), kind.Kind) == nil:
			found = append(found, kind)
		}
	}
	return found, lacking, nil
}

// AddScalable adds to Kinds, so it must come before anything reads them. It names the resources that the cluster lacks.
func AddScalable(kube *rest.Config, resources []string) (lacking []string, err error) {
	found, lacking, err := FindScalable(kube, resources)
	for _, kind := range found {
		if KindCalled(kind.Words[0]) != nil {
			// Others have a StatefulSet or a Rollout too.
			kind.Words = []string{kind.Words[0] + "." + kind.Group, kind.Scalable}
		}
		Kinds = append(Kinds, kind)
	}
	return lacking, err
}

// scalableIn takes the first version that has the resource, which is the preferred one.
func scalableIn(lists []*metav1.APIResourceList, wanted schema.GroupResource) *Kind {
	for _, list := range lists {
		named := func(name string) int {
			return slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name && r.Namespaced })
		}
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		if i := named(wanted.Resource); version.Group == wanted.Group && i >= 0 && named(wanted.Resource+"/scale") >= 0 {
			return newScalable(version, list.APIResources[i])
		}
	}
	return nil
}

func newScalable(version schema.GroupVersion, r metav1.APIResource) *Kind {
	object, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	object.SetGroupVersionKind(version.WithKind(r.Kind))
	list.SetGroupVersionKind(version.WithKind(r.Kind + "List"))
	return &Kind{
		GroupVersionKind: object.GroupVersionKind(), Words: append([]string{strings.ToLower(r.Kind), r.Name}, r.ShortNames...),
		Scalable: r.Name + "." + version.Group, object: object, list: list, PodSuffix: anySuffix,
		owner: func(pod *corev1.Pod) (string, string) {
			return "", cmp.Or(pod.Labels[appsv1.ControllerRevisionHashLabelKey], pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		},
		read: func(object client.Object, w *Workload) {
			spec, _ := json.Marshal(object.(*unstructured.Unstructured).Object["spec"])
			template := cmp.Or(templateIn(spec), &corev1.PodTemplateSpec{})
			// Nothing says that its controller removes failing pods first.
			w.Template, w.PodLabels, w.ScaleRules = &template.Spec, template.Labels, decide.ScaleRules{Numbered: true}
		},
		slim: func(object client.Object) { delete(object.(*unstructured.Unstructured).Object, "status") },
	}
}

// templateIn returns the first pod template that lies anywhere in an object, or nil. It sizes the pods while there are none.
func templateIn(object json.RawMessage) *corev1.PodTemplateSpec {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var template corev1.PodTemplateSpec
		if json.Unmarshal(fields[key], &template) == nil && len(template.Spec.Containers) > 0 {
			return &template
		}
		if deeper := templateIn(fields[key]); deeper != nil {
			return deeper
		}
	}
	return nil
}

// readScale gives a workload of a scalable kind its count and its selector, which may be anywhere in the object.
func (w *Workload) readScale(ctx context.Context, c client.Client) error {
	if w.Kind.Scalable == "" {
		return nil
	}
	var scale autoscalingv1.Scale
	var reply unstructured.Unstructured
	if err := c.SubResource("scale").Get(ctx, w.Object, &reply); err != nil {
		return fmt.Errorf("read the scale of %s: %w", w.Ref, err)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, &scale); err != nil {
		return err
	}
	w.Replicas = scale.Spec.Replicas
	selector, err := metav1.ParseToLabelSelector(scale.Status.Selector)
	if err != nil || scale.Status.Selector == "" {
		w.Indistinct = errors.New("its scale subresource has no usable selector, so its pods are not known; check that its controller runs")
		return nil
	}
	w.Selector, w.PodLabels = selector, labels.Merge(w.PodLabels, selector.MatchLabels)
	return nil
}

// withScales leaves out the workloads whose scale cannot be read. Only pods show how many of a scalable kind's are Ready.
func withScales(ctx context.Context, c client.Client, namespace string, all []*Workload) (read []*Workload, err error) {
	var scalable []*Workload
	for _, w := range all {
		if failure := w.readScale(ctx, c); failure == nil {
			read = append(read, w)
		} else if !Unserved(failure) {
			err = errors.Join(err, failure)
		}
		if w.Kind.Scalable != "" {
			scalable = append(scalable, w)
		}
	}
	if len(scalable) > 0 {
		if failure := AddPods(ctx, c, namespace, scalable); !Unserved(failure) {
			err = errors.Join(err, failure)
		}
	}
	return read, err
}

// PodsNamedAs returns a workload whose pods would have the names of this one's. That is itself, but for a scalable kind that has pods.
func (w *Workload) PodsNamedAs() Ref {
	if w.Kind.Scalable == "" || len(w.Pods) == 0 {
		return w.Ref
	}
	for _, kind := range []*Kind{Deployment, StatefulSet, w.Kind} {
		pattern := regexp.MustCompile("^(.+?)" + kind.PodSuffix + "$")
		match := pattern.FindStringSubmatch(w.Pods[0].Name)
		// A random word may look like a number.
		if match != nil && !slices.ContainsFunc(w.Pods, func(pod corev1.Pod) bool { return !pattern.MatchString(pod.Name) }) {
			return Ref{kind, w.Namespace, match[1]}
		}
	}
	return w.Ref
}
