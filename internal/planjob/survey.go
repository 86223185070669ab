package planjob

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/internal/workload"
	"github.com/tidetable/tidetable/schedule"
)

// pageSize keeps a list's reply small, since only a little of each object is kept.
const pageSize = 200

// A task is one Deployment to plan.
type task struct {
	Deployment *appsv1.Deployment
	settings   settings.Settings
	// measures, queries and podsStartIn are all that is kept of the pods.
	measures    []workload.Measure
	queries     []usage.Query
	podsStartIn time.Duration
	// seenLive holds the fixed parts that the applier has found, by target.
	seenLive map[string]float64
	last     lastPlan

	// unplannable says why no forecast can be made until a person acts.
	unplannable error
	// series and err are the result of reading history.
	series []series
	cache  *store.Cache
	notes  []string
	err    error
}

// lastPlan is what makes a Deployment due. It is zero where there is no readable schedule.
type lastPlan struct {
	at           time.Time
	settingsHash string
	targets      []schedule.Target
}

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
	slices.SortStableFunc(f.due, func(a, b *task) int { return a.last.at.Compare(b.last.at) })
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
	pods, err := j.listPods(ctx, namespace, tasks)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		d := t.Deployment
		w := workload.New(d, pods[podsKey(d)])
		t.measures, t.podsStartIn = w.Measures(t.settings), w.TimeToStart()
		t.unplannable = workload.CheckDistinct(d.Name, names[d.Namespace])
		for _, measure := range t.measures {
			if t.queries = append(t.queries, usage.NewQuery(w, measure)); measure.Err != nil {
				t.unplannable = measure.Err
			}
		}
		if f.optedIn++; t.due(j.Now()) {
			f.due = append(f.due, t)
		}
	}
	return nil
}

// listDeployments returns this shard's annotated Deployments, and the names of all by namespace.
func (j *Job) listDeployments(ctx context.Context, namespace string, f *fleet) ([]*appsv1.Deployment, map[string][]string, error) {
	var ours []*appsv1.Deployment
	names := map[string][]string{}
	err := inPages(ctx, j.Kube, func(page *appsv1.DeploymentList) {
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

// newTasks reads the settings of those that are opted in, as the applier does, and their last plans.
func (j *Job) newTasks(ctx context.Context, namespace string, deployments []*appsv1.Deployment) ([]*task, error) {
	tasks, byRecord := make([]*task, len(deployments)), map[client.ObjectKey]*task{}
	lastValid := map[*task]map[string]string{}
	for i, d := range deployments {
		tasks[i] = &task{Deployment: d, seenLive: map[string]float64{}}
		byRecord[client.ObjectKey{Namespace: d.Namespace, Name: store.Name(d.Name)}] = tasks[i]
	}
	err := inPages(ctx, j.Kube, func(page *corev1.ConfigMapList) {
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
		return !t.settings.Enabled
	}), nil
}

// recall keeps the little that is needed of a record, and returns the last valid settings.
func (t *task) recall(object *corev1.ConfigMap) map[string]string {
	record, err := store.Of(object, t.Deployment)
	if err != nil {
		return nil
	}
	if last, _ := record.Schedule(); last != nil && len(last.Replicas) > 0 {
		t.last = lastPlan{at: last.PlannedAt, settingsHash: last.SettingsHash}
		for _, target := range last.Targets {
			t.last.targets = append(t.last.targets, schedule.Target{Name: target.Name, Amount: target.Amount, Request: target.Request})
		}
	} else if last != nil {
		// With no slots it is due at every run, but takes its turn.
		t.last = lastPlan{at: last.PlannedAt}
	}
	status, _ := record.Status()
	for _, usage := range status.Usage {
		t.seenLive[usage.Target] = usage.LeftOutAt
	}
	return status.Settings
}

func (j *Job) listPods(ctx context.Context, namespace string, tasks []*task) (map[client.ObjectKey][]corev1.Pod, error) {
	pods := map[client.ObjectKey][]corev1.Pod{}
	for _, t := range tasks {
		pods[podsKey(t.Deployment)] = nil
	}
	err := inPages(ctx, j.Kube, func(page *corev1.PodList) {
		for i := range page.Items {
			pod := &page.Items[i]
			key := client.ObjectKey{Namespace: pod.Namespace, Name: workload.OwnerKey(pod)}
			if others, wanted := pods[key]; wanted {
				workload.SlimPod(pod)
				pods[key] = append(others, *pod)
			}
		}
	}, client.InNamespace(namespace), client.HasLabels{appsv1.DefaultDeploymentUniqueLabelKey})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return pods, nil
}

func podsKey(d *appsv1.Deployment) client.ObjectKey {
	return client.ObjectKey{Namespace: d.Namespace, Name: workload.Key(d.Name)}
}

// due is also true as soon as the settings or the requests have changed, as the applier holds until then.
func (t *task) due(now time.Time) bool {
	return t.last.at.IsZero() || t.last.at.After(now) || !t.sizedAsBefore() || t.settings.Period.Due(t.last.at, now)
}

func (t *task) sizedAsBefore() bool {
	return t.last.settingsHash == t.settings.Hash() && len(t.last.targets) == len(t.measures) &&
		!slices.ContainsFunc(t.measures, func(m workload.Measure) bool {
			return !slices.ContainsFunc(t.last.targets, func(old schedule.Target) bool {
				return old.Name == m.Target && old.Amount == m.Amount && old.Request == m.Request
			})
		})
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

type list interface {
	appsv1.DeploymentList | corev1.PodList | corev1.ConfigMapList
}

func inPages[L list, P interface {
	*L
	client.ObjectList
}](ctx context.Context, c client.Reader, visit func(P), options ...client.ListOption) error {
	for next := ""; ; {
		page := P(new(L))
		if err := c.List(ctx, page, append(options, client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		visit(page)
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}
