package applier

import (
	"context"
	"errors"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	byDeployment = "deployment"
	workers      = 16
)

// watch has a Deployment decided on when it, its ConfigMap or its HPA is edited, and when its usage has been read.
func (a *Applier) watch(ctx context.Context, mgr manager.Manager) error {
	scaled := func(object client.Object) string {
		return workload.ScaledDeployment(object.(*autoscalingv2.HorizontalPodAutoscaler))
	}
	err := errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, byDeployment, func(object client.Object) []string {
			return []string{workload.OwnerKey(object.(*corev1.Pod))}
		}),
		mgr.GetFieldIndexer().IndexField(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, byDeployment, func(object client.Object) []string {
			return []string{scaled(object)}
		}),
	)
	if err != nil {
		return err
	}
	a.podsOf, a.hpasOf = a.indexedPods, a.indexedHPAs

	measured := make(chan event.TypedGenericEvent[client.ObjectKey], 1024)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		a.metrics.leader.Set(1)
		a.keepMeasuring(ctx, func(key client.ObjectKey) {
			select {
			case measured <- event.TypedGenericEvent[client.ObjectKey]{Object: key}:
			case <-ctx.Done():
			}
		})
		return nil
	}))
	return errors.Join(err, builder.ControllerManagedBy(mgr).Named("applier").
		For(&appsv1.Deployment{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: a.deploymentEdited})).
		Owns(&corev1.ConfigMap{}, builder.MatchEveryOwner).
		Watches(&autoscalingv2.HorizontalPodAutoscaler{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, hpa client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: hpa.GetNamespace(), Name: scaled(hpa)}}}
		}), builder.WithPredicates(predicate.Funcs{UpdateFunc: hpaEdited})).
		WatchesRawSource(source.Channel(measured, handler.TypedFuncs[client.ObjectKey, reconcile.Request]{
			GenericFunc: func(_ context.Context, e event.TypedGenericEvent[client.ObjectKey], queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
				queue.Add(reconcile.Request{NamespacedName: e.Object})
			},
		})).
		// A standby fills its caches, so that it can act as soon as it leads.
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, EnableWarmup: new(true)}).
		Complete(a))
}

func (a *Applier) indexedPods(ctx context.Context, d *appsv1.Deployment) (workload.Workload, error) {
	var pods corev1.PodList
	err := a.Kube.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingFields{byDeployment: workload.Key(d.Name)})
	return workload.New(d, pods.Items), err
}

func (a *Applier) indexedHPAs(ctx context.Context, key client.ObjectKey) (workload.HPAs, error) {
	return workload.LoadHPAs(ctx, a.Kube, key, client.MatchingFields{byDeployment: key.Name})
}

// deploymentEdited ignores changes of status. It also notes the count before an opt-in, since the
// same apply may have reset it.
func (a *Applier) deploymentEdited(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*appsv1.Deployment), e.ObjectNew.(*appsv1.Deployment)
	if !maps.Equal(before.Annotations, after.Annotations) && workload.Replicas(after) < workload.Replicas(before) && workload.Replicas(after) > 0 &&
		!settings.Parse(before.Annotations, a.defaults).Enabled && settings.Parse(after.Annotations, a.defaults).Enabled {
		a.lock.Lock()
		a.beforeOptIn[client.ObjectKeyFromObject(after)] = workload.Replicas(before)
		a.lock.Unlock()
	}
	return before.Generation != after.Generation || before.UID != after.UID
}

// hpaEdited compares fields, since an HPA's generation does not move on older clusters.
func hpaEdited(e event.UpdateEvent) bool {
	before := workload.HPA{HorizontalPodAutoscaler: e.ObjectOld.(*autoscalingv2.HorizontalPodAutoscaler)}
	after := workload.HPA{HorizontalPodAutoscaler: e.ObjectNew.(*autoscalingv2.HorizontalPodAutoscaler)}
	return before.Floor() != after.Floor() || before.OriginalMin() != after.OriginalMin() ||
		before.Spec.MaxReplicas != after.Spec.MaxReplicas || before.Spec.ScaleTargetRef != after.Spec.ScaleTargetRef
}
