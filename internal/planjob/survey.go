package planjob

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

type fleet struct {
	optedIn int
	due     []*task
	// caches names those of every Deployment that exists, in any shard.
	caches map[client.ObjectKey]bool
}

// survey reads the install's namespaces. One that cannot be read does not stop the others.
func (j *Job) survey(ctx context.Context) (fleet, error) {
	f := fleet{caches: map[client.ObjectKey]bool{}}
	namespaces, failures := j.Config.Watched(), 0
	for _, namespace := range namespaces {
		if err := j.surveyNamespace(ctx, namespace, &f); err != nil {
			if failures++; failures == len(namespaces) {
				return f, err
			}
			j.Log.Error("could not read a namespace", "namespace", namespace, "error", err)
		}
	}
	slices.SortStableFunc(f.due, func(a, b *task) int { return a.last.PlannedAt.Compare(b.last.PlannedAt) })
	return f, nil
}

func (j *Job) surveyNamespace(ctx context.Context, namespace string, f *fleet) error {
	deployments, names, err := j.listDeployments(ctx, namespace, f)
	if err != nil || len(deployments) == 0 {
		return err
	}
	tasks, err := j.newTasks(ctx, namespace, deployments)
	if err != nil {
		return err
	}
	pods := workload.Pods{}
	for _, t := range tasks {
		pods.Want(t.Deployment)
	}
	if err := workload.EachPage(ctx, j.Kube, pods.Add, client.InNamespace(namespace), workload.OfDeployments); err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	for _, t := range tasks {
		d := t.Deployment
		w := pods.Of(d)
		t.measures, t.podsStartIn = w.Measures(t.settings), w.States().TimeToStart()
		t.unplannable = workload.CheckDistinct(d.Name, names[d.Namespace])
		for _, measure := range t.measures {
			if t.queries = append(t.queries, prom.NewQuery(w, measure)); measure.Err != nil {
				t.unplannable = measure.Err
			}
		}
		if f.optedIn++; t.last.Due(j.Now(), t.settings, t.targets()) {
			f.due = append(f.due, t)
		}
	}
	return nil
}

// listDeployments returns this shard's annotated Deployments, and the names of all by namespace.
func (j *Job) listDeployments(ctx context.Context, namespace string, f *fleet) ([]*appsv1.Deployment, map[string][]string, error) {
	var ours []*appsv1.Deployment
	names := map[string][]string{}
	err := workload.EachPage(ctx, j.Kube, func(page *appsv1.DeploymentList) {
		for _, d := range page.Items {
			names[d.Namespace] = append(names[d.Namespace], d.Name)
			if !settings.Annotated(d.Annotations) {
				continue
			}
			f.caches[client.ObjectKey{Namespace: d.Namespace, Name: store.CacheName(d.Name)}] = true
			if d.DeletionTimestamp == nil && shardOf(&d, j.Shards) == j.Shard {
				workload.SlimDeployment(&d)
				ours = append(ours, &d)
			}
		}
	}, client.InNamespace(namespace))
	if err != nil {
		return nil, nil, fmt.Errorf("list Deployments: %w", err)
	}
	return ours, names, nil
}

// newTasks reads the settings of those that are opted in and no other install's, as the applier does, and their last plans.
func (j *Job) newTasks(ctx context.Context, namespace string, deployments []*appsv1.Deployment) ([]*task, error) {
	tasks, byRecord := make([]*task, len(deployments)), map[client.ObjectKey]*task{}
	lastValid := map[*task]map[string]string{}
	for i, d := range deployments {
		tasks[i] = &task{Deployment: d}
		byRecord[client.ObjectKey{Namespace: d.Namespace, Name: store.Name(d.Name)}] = tasks[i]
	}
	err := workload.EachPage(ctx, j.Kube, func(page *corev1.ConfigMapList) {
		for i := range page.Items {
			if t := byRecord[client.ObjectKeyFromObject(&page.Items[i])]; t != nil {
				lastValid[t] = t.recall(&page.Items[i])
			}
		}
	}, client.InNamespace(namespace), client.MatchingLabels{store.ManagedByKey: store.ManagedBy})
	if err != nil {
		return nil, fmt.Errorf("list schedules: %w", err)
	}
	install := j.Config.Install()
	return slices.DeleteFunc(tasks, func(t *task) bool {
		t.settings = settings.Reparse(t.Deployment.Annotations, lastValid[t], install)
		return !t.settings.Enabled || t.install != "" && j.Install != "" && t.install != j.Install
	}), nil
}

func (j *Job) sweep(ctx context.Context, f fleet) {
	for _, namespace := range j.Config.Watched() {
		if err := store.SweepCaches(ctx, j.Kube, namespace, f.caches, j.Now()); err != nil {
			j.Log.Warn("could not sweep old caches", "error", err)
		}
	}
}

func shardOf(d *appsv1.Deployment, shards int) int {
	return int(hashOf(d) % uint32(max(shards, 1)))
}

func hashOf(d *appsv1.Deployment) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(d.Namespace + "/" + d.Name))
	return hash.Sum32() >> 4
}
