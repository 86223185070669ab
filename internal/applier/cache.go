package applier

import (
	"context"
	"reflect"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// cacheOptions keeps only what is read. Nothing here changes a cached object, so none is copied.
func cacheOptions(applier Options) cache.Options {
	namespaces, ours := applier.Config.Namespaces, labels.SelectorFromSet(labels.Set{store.ManagedByKey: store.ManagedBy})
	options := cache.Options{
		DefaultUnsafeDisableDeepCopy: new(true),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}: {Label: ours},
			&batchv1.Job{}:      {Label: ours, Namespaces: map[string]cache.Config{applier.Install: {}}},
		},
		DefaultTransform: func(object any) (any, error) { //nolint:forbidigo // The library's signature.
			return object, slim(object.(runtime.Object))
		},
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(inSlimPages(toolscache.ToListerWatcherWithContext(source)), kind, resync, indexers)
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

func slim(object runtime.Object) error {
	switch object := object.(type) {
	case *corev1.Pod:
		workload.SlimPod(object)
		shareWithSibling(object)
	case *corev1.ConfigMap:
		store.Slim(object)
	case *corev1.PersistentVolumeClaim:
		object.Annotations, object.Labels, object.ManagedFields = nil, nil, nil
		object.Spec, object.Status = corev1.PersistentVolumeClaimSpec{AccessModes: object.Spec.AccessModes}, corev1.PersistentVolumeClaimStatus{}
	case *policyv1.PodDisruptionBudget:
		object.Annotations, object.Labels, object.ManagedFields, object.Status = nil, nil, nil, policyv1.PodDisruptionBudgetStatus{}
	case client.Object:
		if workload.RefOf(object).Kind != nil {
			workload.Slim(object)
		}
	}
	return nil
}

// siblings holds the last pod of each owner that has lately had one change.
var siblings = lru.New(1024)

// shareWithSibling keeps one copy of what an owner's pods have alike, which is half of a slim pod.
func shareWithSibling(pod *corev1.Pod) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	if last, ok := siblings.Get(owner.UID); ok {
		sibling := last.(*corev1.Pod)
		share(&pod.Labels, sibling.Labels)
		share(&pod.OwnerReferences, sibling.OwnerReferences)
		share(&pod.Spec.Containers, sibling.Spec.Containers)
		share(&pod.Spec.InitContainers, sibling.Spec.InitContainers)
	}
	// A copy, as a page's pod would keep the whole page, and is slimmed again.
	siblings.Add(owner.UID, new(*pod))
}

func share[T map[string]string | []metav1.OwnerReference | []corev1.Container](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// inSlimPages is for an API server that cannot stream a list. An informer would take all objects in one reply, and
// hold them whole before it slims any, which takes several times the memory that it needs afterwards.
func inSlimPages(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, slim)
	})
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// This asks for the newest version. With the informer's, the server would ignore the limit.
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{Limit: workload.PageSize})
			return list, err
		},
	}
}
