package applier

import (
	"context"
	"errors"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	byWorkload = "workload"
	workers    = 16
)

// watch has a workload decided on when it, its ConfigMap or its HPA is edited, and when its usage has been read.
func (a *Applier) watch(ctx context.Context, mgr manager.Manager) error {
	// A standby fills its caches, so that it can act as soon as it leads.
	c, err := controller.NewTyped("applier", mgr, controller.TypedOptions[workload.Ref]{Reconciler: a, MaxConcurrentReconciles: workers, EnableWarmup: new(true)})
	if err != nil {
		return err
	}
	on := func(kind client.Object, concerns func(client.Object) workload.Ref, edited func(event.UpdateEvent) bool) error {
		enqueue := func(_ context.Context, object client.Object) []workload.Ref { return []workload.Ref{concerns(object)} }
		return c.Watch(source.TypedKind(mgr.GetCache(), kind, handler.TypedEnqueueRequestsFromMapFunc(enqueue), predicate.Funcs{UpdateFunc: edited}))
	}
	index := func(kind client.Object, concerns func(client.Object) workload.Ref) error {
		return mgr.GetFieldIndexer().IndexField(ctx, kind, byWorkload, func(object client.Object) []string { return []string{concerns(object).Arg()} })
	}
	kinds := &kindWatcher{Applier: a, start: func(kind *workload.Kind) (err error) {
		if slices.Contains(workload.Claimants, kind) {
			err = errors.Join(index(kind.New(), kind.Claimed), on(kind.New(), kind.Claimed, specEdited))
		}
		if slices.Contains(workload.Kinds, kind) {
			err = errors.Join(err, on(kind.New(), workload.RefOf, a.workloadEdited))
		}
		switch kind {
		case workload.Deployment:
			// A primary has its canary's settings.
			primary := func(canary client.Object) workload.Ref { return workload.RefOf(canary).Primary() }
			err = errors.Join(err, on(kind.New(), primary, annotationsEdited))
		case workload.DisruptionBudget, workload.VolumeClaim:
			// The next tick is soon enough for a change of these.
			_, err = mgr.GetCache().GetInformer(ctx, kind.New(), cache.BlockUntilSynced(false))
		}
		return err
	}}
	a.byTarget = func(ref workload.Ref) []client.ListOption {
		return []client.ListOption{client.MatchingFieldsSelector{Selector: fields.OneTermEqualSelector(byWorkload, ref.Arg())}}
	}
	a.addRelated = a.addRelatedFromCache
	due := make(chan event.TypedGenericEvent[workload.Ref], 1024)
	decideOn := func(ctx context.Context, ref workload.Ref) {
		select {
		case due <- event.TypedGenericEvent[workload.Ref]{Object: ref}:
		case <-ctx.Done():
		}
	}
	return errors.Join(
		index(&corev1.Pod{}, func(pod client.Object) workload.Ref { return workload.Owner(pod.(*corev1.Pod)) }),
		index(&autoscalingv2.HorizontalPodAutoscaler{}, targetOf),
		on(&autoscalingv2.HorizontalPodAutoscaler{}, targetOf, hpaEdited),
		on(&corev1.ConfigMap{}, ownerOf, nil),
		kinds.begin(ctx),
		a.findPrometheus(ctx),
		c.Watch(source.TypedChannel(due, handler.TypedFuncs[workload.Ref, workload.Ref]{
			GenericFunc: func(_ context.Context, e event.TypedGenericEvent[workload.Ref], queue workqueue.TypedRateLimitingInterface[workload.Ref]) {
				queue.Add(e.Object)
			},
		})),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			a.metrics.leader.Set(1)
			a.keepMeasuring(ctx, func(ref workload.Ref) { decideOn(ctx, ref) })
			return nil
		})),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				if err := a.findPrometheus(ctx); err != nil {
					a.Log.Warn("Prometheus's pods are taken to be the same", "error", err)
				}
				for _, namespace := range a.rereadNamespaces(ctx) {
					kinds.each(ctx, namespace, func(ref workload.Ref) { decideOn(ctx, ref) })
				}
			}, a.Interval)
			return nil
		})),
		mgr.Add(manager.RunnableFunc(kinds.awaitOthers)),
	)
}

func hpaOf(object client.Object) *workload.HPA {
	return workload.NewHPA(object.(*autoscalingv2.HorizontalPodAutoscaler))
}

func targetOf(hpa client.Object) workload.Ref { return hpaOf(hpa).Target }

func ownerOf(record client.Object) workload.Ref {
	for _, owner := range record.GetOwnerReferences() {
		return workload.Ref{Kind: workload.KindOf(owner.APIVersion, owner.Kind), Namespace: record.GetNamespace(), Name: owner.Name}
	}
	return workload.Ref{Namespace: record.GetNamespace()}
}

func (a *Applier) addRelatedFromCache(ctx context.Context, w *workload.Workload) (err error) {
	var pods corev1.PodList
	own := []client.ListOption{client.InNamespace(w.Namespace)}
	if w.Kind.Scalable == "" {
		own = append(own, a.byTarget(w.PodsKey())...)
	}
	if err := a.Kube.List(ctx, &pods, own...); err != nil {
		return err
	}
	// The list is this tick's own, so it is filtered in place.
	w.Pods = pods.Items[:0]
	w.Adopt(pods.Items)
	if w.HPAs, err = workload.ListHPAs(ctx, a.Kube, w.Namespace, a.byTarget(w.Ref)...); err != nil {
		return err
	}
	for _, kind := range workload.Claimants {
		if err := a.eachCached(ctx, kind, func(claimant client.Object) { w.AddClaim(kind, claimant) }, append(a.byTarget(w.Ref), client.InNamespace(w.Namespace))...); err != nil {
			return err
		}
	}
	addBudget := func(budget client.Object) { w.AddBudget(budget.(*policyv1.PodDisruptionBudget)) }
	if err := a.eachCached(ctx, workload.DisruptionBudget, addBudget, client.InNamespace(w.Namespace)); err != nil || !a.serves(workload.VolumeClaim) {
		return err
	}
	return workload.AddVolumes(ctx, a.Kube, []*workload.Workload{w})
}

func annotationsEdited(e event.UpdateEvent) bool {
	return !maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations())
}

// workloadEdited ignores changes of status. It also notes the count before an opt-in, since the
// same apply may have reset it.
func (a *Applier) workloadEdited(e event.UpdateEvent) bool {
	before, after, was, is := workload.Of(e.ObjectOld), workload.Of(e.ObjectNew), e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()
	annotated := annotationsEdited(e)
	if annotated && after.Replicas < before.Replicas && after.Replicas > 0 && !settings.Parse(was, a.defaults).Enabled && settings.Parse(is, a.defaults).Enabled {
		a.lock.Lock()
		a.beforeOptIn[after.Ref] = before.Replicas
		a.lock.Unlock()
	}
	return annotated || e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}

// hpaEdited compares fields, since an HPA's generation does not move on older clusters.
func hpaEdited(e event.UpdateEvent) bool {
	before, after := hpaOf(e.ObjectOld), hpaOf(e.ObjectNew)
	return before.Floor() != after.Floor() || before.OriginalMin() != after.OriginalMin() || before.Spec.MaxReplicas != after.Spec.MaxReplicas ||
		before.Target != after.Target || !maps.Equal(before.Settings(), after.Settings())
}

func specEdited(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration()
}
