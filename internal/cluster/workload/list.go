package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PageSize keeps a list's reply small, since only a little of each object is kept.
const PageSize = 200

// Each lists a kind of object a page at a time, into copies of an empty list.
func Each[T client.Object](ctx context.Context, c client.Reader, empty client.ObjectList, visit func(T), options ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := empty.DeepCopyObject().(client.ObjectList)
		return list, c.List(ctx, list, append(options, client.Limit(PageSize), client.Continue(page.Continue))...)
	})
	pages.PageBufferSize = 0
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		visit(object.(T))
		return nil
	})
}

// List returns the workloads that are wanted of a namespace, or of all for "". A kind that the cluster lacks has none.
// So has one that may not be listed, unless it is the Deployment.
func List(ctx context.Context, c client.Reader, namespace string, wanted func(*Workload) bool) (found []*Workload, err error) {
	names := map[string][]Ref{}
	for _, kind := range Kinds {
		err := Each(ctx, c, kind.list, func(object client.Object) {
			w := Of(object)
			if names[w.Namespace] = append(names[w.Namespace], w.Ref); wanted(w) {
				found = append(found, w)
			}
		}, client.InNamespace(namespace))
		if err != nil && !meta.IsNoMatchError(err) && (kind == Deployment || !apierrors.IsForbidden(err)) {
			return nil, fmt.Errorf("list %ss: %w", kind.Kind, err)
		}
	}
	for _, w := range found {
		w.Indistinct = checkDistinct(w.Ref, names[w.Namespace])
	}
	return found, nil
}

// AddPods gives each workload a slim copy of its pods, from one list of a namespace, or of all for "".
func AddPods(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	byKey := map[Ref][]*Workload{}
	for _, w := range workloads {
		byKey[w.PodsKey()] = append(byKey[w.PodsKey()], w)
	}
	options := []client.ListOption{client.InNamespace(namespace)}
	if len(workloads) == 1 && workloads[0].Selector != nil {
		if selector, err := metav1.LabelSelectorAsSelector(workloads[0].Selector); err == nil {
			options = append(options, client.MatchingLabelsSelector{Selector: selector})
		}
	}
	err := Each(ctx, c, &corev1.PodList{}, func(pod *corev1.Pod) {
		SlimPod(pod)
		for _, w := range byKey[Owner(pod)] {
			w.Adopt([]corev1.Pod{*pod})
		}
	}, options...)
	if err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	return nil
}

// AddHPAs gives each workload its HPAs, from one list.
func AddHPAs(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	all, err := ListHPAs(ctx, c, namespace)
	for _, w := range workloads {
		if namespace == "" || namespace == w.Namespace {
			w.HPAs = all.Of(w.Ref)
		}
	}
	return err
}
