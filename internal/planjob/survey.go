package planjob

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/plan"
)

type fleet struct {
	optedIn int
	due     []*task
	// inUse names the caches and ledgers of every workload that exists, in any shard.
	inUse map[client.ObjectKey]bool
}

// survey reads the install's namespaces. One that cannot be read does not stop the others.
func (j *Job) survey(ctx context.Context) (fleet, error) {
	f := fleet{inUse: map[client.ObjectKey]bool{}}
	if err := j.Config.FindPrometheus(ctx, j.Kube, j.Install); err != nil {
		j.Log.Warn("Prometheus is known only by its name", "error", err)
	}
	namespaces, failures := j.Config.Watched(), 0
	for _, namespace := range namespaces {
		if err := j.surveyNamespace(ctx, namespace, &f); err != nil {
			failures++
			if failures == len(namespaces) {
				return f, err
			}
			j.Log.Error("could not read a namespace", "namespace", namespace, "error", err)
		}
	}
	slices.SortStableFunc(f.due, func(a, b *task) int { return a.last.PlannedAt.Compare(b.last.PlannedAt) })
	return f, nil
}

func (j *Job) surveyNamespace(ctx context.Context, namespace string, f *fleet) error {
	listed, err := workload.List(ctx, j.Kube, namespace, func(w *workload.Workload) bool {
		if !w.Annotated() {
			return false
		}
		f.inUse[client.ObjectKey{Namespace: w.Namespace, Name: store.LedgerName(w.Ref)}] = true
		f.inUse[client.ObjectKey{Namespace: w.Namespace, Name: store.CacheName(w.Ref)}] = true
		workload.Slim(w.Object)
		return w.Object.GetDeletionTimestamp() == nil && int(hashOf(w.Ref)%uint32(max(j.Shards, 1))) == j.Shard
	})
	if err != nil {
		return err
	}
	var tasks []*task
	var ours []*workload.Workload
	install := j.Config.Install()
	err = snapshot.Each(ctx, j.Kube, j.Now(), namespace, listed, func(s *snapshot.Snapshot) {
		t, owner := &task{Workload: s.Workload, settings: s.Settings(install), seenLive: s.Status.SeenLive, broke: s.Status.Broke}, s.Status.Install
		if t.settings.Scaled() && !s.ScaleRules.NoWrite.ScalesAnother() && (owner == "" || j.Install == "" || owner == j.Install) {
			t.replaced, t.changes = store.Replaced{Replicas: s.OptInReplicas()}, s.Status.Changes
			t.sleep, t.placeholders, t.optedInAt = s.Status.Sleep, s.Status.Placeholders, s.Status.OptedInAt
			if !s.Status.OptedIn && s.Status.Format > 0 {
				// It has opted out before, and no applier has seen it come back.
				t.optedInAt = j.Now()
			}
			if hpa := s.HPAs.First(); hpa != nil {
				t.replaced.HPA = hpa.ReplacedSpec()
			} else if json.Unmarshal(s.Status.ReplacedHPA, &t.replaced.HPA) != nil {
				t.replaced.HPA = nil
			}
			last, _ := s.Record.Schedule()
			t.last, tasks, ours = plan.Recall(last), append(tasks, t), append(ours, s.Workload)
		}
	})
	if err != nil || len(tasks) == 0 {
		return err
	}
	if err := workload.AddPods(ctx, j.Kube, namespace, ours); err != nil {
		return err
	}
	var rules workload.SizeRules
	resizes := j.Config.Resize && slices.ContainsFunc(tasks, func(t *task) bool { return t.settings.Resize })
	if resizes {
		if err := rules.Read(ctx, j.Kube, namespace); err != nil {
			j.Log.Error("the requests stay as they were", "error", err)
			resizes = false
		}
	}
	for _, t := range tasks {
		if resizes && t.settings.Resize && len(t.Pods) > 0 {
			t.measureSizes(j.Now(), &rules)
		}
		t.measure()
		// A template may lack the requests that admission adds, so the last schedule waits for pods.
		waits := t.sleep.Asleep && t.unplannable != nil
		f.optedIn++
		if !waits && t.last.Due(j.Now(), t.settings, t.targets()) {
			f.due = append(f.due, t)
		}
	}
	return nil
}

func (j *Job) sweep(ctx context.Context, f fleet) {
	for _, namespace := range j.Config.Watched() {
		if err := store.SweepUnowned(ctx, j.Kube, namespace, f.inUse, j.Now()); err != nil {
			j.Log.Warn("could not sweep old caches", "error", err)
		}
	}
}

func hashOf(ref workload.Ref) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(ref.String()))
	return hash.Sum32() >> 4
}
