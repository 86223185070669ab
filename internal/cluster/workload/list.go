package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/settings"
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

// Unserved reports whether an error means that the cluster lacks a kind, or that there is no right to it.
func Unserved(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// List returns the workloads that are wanted of a namespace, or of all for "", with all that surrounds them but their pods, which only a scalable kind gets.
// A kind that is Unserved has none, unless all are.
func List(ctx context.Context, c client.Client, namespace string, wanted func(*Workload) bool) (found []*Workload, err error) {
	namespaces, err := ReadNamespaces(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	neighbours := map[string][]neighbour{}
	// A list is in order of names, so a canary comes before its primary.
	ownSettings, canaries := map[Ref]map[string]string{}, map[Ref]bool{}
	var unserved []error
	for _, kind := range Kinds {
		err := Each(ctx, c, kind.list, func(object client.Object) {
			w := Of(object)
			w.NamespaceMeta, neighbours[w.Namespace] = namespaces.Of(w.Namespace), append(neighbours[w.Namespace], neighbourOf(w))
			if canary, isPrimary := w.Canary(); isPrimary {
				w.canarySettings, canaries[canary] = ownSettings[canary], true
			} else if settings.Annotated(object.GetAnnotations()) {
				ownSettings[w.Ref] = w.ownSettings()
			}
			if wanted(w) {
				found = append(found, w)
			}
		}, client.InNamespace(namespace))
		if err == nil {
			continue
		}
		if err = fmt.Errorf("list %ss: %w", kind.Kind, err); !Unserved(err) {
			return nil, err
		}
		if unserved = append(unserved, err); len(unserved) == len(Kinds) {
			return nil, unserved[0]
		}
	}
	found, unscaled := withScales(ctx, c, namespace, found)
	for _, w := range found {
		w.Indistinct = cmp.Or(w.Indistinct, checkDistinct(neighbourOf(w), neighbours[w.Namespace]))
		if canaries[w.Ref] {
			w.leaveToPrimary()
		}
	}
	if err := AddHPAs(ctx, c, namespace, found); err != nil && !Unserved(err) {
		return nil, err
	}
	return found, errors.Join(unscaled, AddClaims(ctx, c, namespace, found), AddBudgets(ctx, c, namespace, found), AddVolumes(ctx, c, found))
}

// AddPods gives each workload a slim copy of its pods, from one list of a namespace, or of all for "".
func AddPods(ctx context.Context, c client.Reader, namespace string, workloads []*Workload) error {
	byKey, selecting := map[Ref][]*Workload{}, map[string][]*Workload{}
	for _, w := range workloads {
		w.Pods, w.states, w.Terminating, w.evictions = nil, nil, 0, nil
		if w.Kind.Scalable != "" {
			w.Ready = 0
			selecting[w.Namespace] = append(selecting[w.Namespace], w)
		} else {
			byKey[w.PodsKey()] = append(byKey[w.PodsKey()], w)
		}
	}
	options := []client.ListOption{client.InNamespace(namespace)}
	if len(workloads) == 1 && workloads[0].Selector != nil {
		if selector, err := metav1.LabelSelectorAsSelector(workloads[0].Selector); err == nil {
			options = append(options, client.MatchingLabelsSelector{Selector: selector})
		}
	}
	err := Each(ctx, c, &corev1.PodList{}, func(pod *corev1.Pod) {
		SlimPod(pod)
		for _, w := range slices.Concat(byKey[Owner(pod)], selecting[pod.Namespace]) {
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
	byTarget := map[Ref]HPAs{}
	for _, hpa := range all {
		byTarget[hpa.Target] = append(byTarget[hpa.Target], hpa)
	}
	for _, w := range workloads {
		w.HPAs = byTarget[w.Ref]
	}
	return err
}
