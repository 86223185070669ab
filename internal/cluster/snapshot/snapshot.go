// Package snapshot is the one place that reads a workload, and works out the settings, the controls and the schedule in force.
package snapshot

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// A Snapshot is a workload and its ConfigMap at one moment.
type Snapshot struct {
	*workload.Workload
	Now time.Time
	// Record has no Object where there is no ConfigMap, or where RecordErr says that it is a namesake.
	Record    store.Record
	RecordErr error
	// InForce has the status at once, and the rest after Resolve.
	tick.InForce
	// Week is the ledger's totals, or nil.
	Week *score.Tally

	parsed    Parsed
	revisions []*schedule.Schedule
}

// Parsed is what was made of one version of a ConfigMap.
type Parsed struct {
	record    store.Record
	newest    *schedule.Schedule
	err       error
	week      *score.Tally
	revisions []*schedule.Schedule
}

// Of takes a workload's ConfigMap, which may be nil.
func Of(now time.Time, w *workload.Workload, object *corev1.ConfigMap) *Snapshot {
	s := &Snapshot{Workload: w, Now: now}
	if object != nil {
		s.Record, s.RecordErr = store.Of(object, w.Object)
	}
	if own := s.Record.Object; own != nil {
		s.ConfigMap = tick.ConfigMap{
			Exists: true, Orphan: len(own.OwnerReferences) == 0, Annotations: own.Annotations, StatusText: s.Record.StatusText(), Question: s.Record.Question(),
		}
		s.ConfigMap.Status, _ = s.Record.Status()
	}
	s.Remember(&tick.Memory{})
	return s
}

// Remember lets an applier's memory stand in for what the ConfigMap has lost.
func (s *Snapshot) Remember(memory *tick.Memory) {
	s.Recall(memory, s.Replicas, s.Marks())
	s.Sizing = s.Status.Sizing
}

// Read gets a workload's ConfigMap.
func Read(ctx context.Context, c client.Reader, now time.Time, w *workload.Workload) (*Snapshot, error) {
	object := &corev1.ConfigMap{}
	if err := c.Get(ctx, recordKey(w.Ref), object); apierrors.IsNotFound(err) {
		object = nil
	} else if err != nil {
		return nil, fmt.Errorf("read the schedule of %s: %w", w.Ref, err)
	}
	return Of(now, w, object), nil
}

// Each reads the ConfigMaps of many workloads from one list of a namespace, or of all for "". It keeps none beyond its
// visit. A namesake is not listed, and so passes for no ConfigMap.
func Each(ctx context.Context, c client.Reader, now time.Time, namespace string, workloads []*workload.Workload, visit func(*Snapshot)) error {
	if len(workloads) == 0 {
		return nil
	}
	unvisited := map[client.ObjectKey]*workload.Workload{}
	for _, w := range workloads {
		unvisited[recordKey(w.Ref)] = w
	}
	err := workload.Each(ctx, c, &corev1.ConfigMapList{}, func(object *corev1.ConfigMap) {
		if key := client.ObjectKeyFromObject(object); unvisited[key] != nil {
			visit(Of(now, unvisited[key], object))
			delete(unvisited, key)
		}
	}, client.InNamespace(namespace), client.MatchingLabels{store.ManagedByKey: store.ManagedBy})
	if err != nil {
		return fmt.Errorf("list schedules: %w", err)
	}
	for _, w := range workloads {
		if unvisited[recordKey(w.Ref)] != nil {
			visit(Of(now, w, nil))
		}
	}
	return nil
}

func recordKey(ref workload.Ref) client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: store.Name(ref)}
}

// Resolve works out what is in force. earlier may be nil, and spares parsing a ConfigMap that has not changed since.
func (s *Snapshot) Resolve(install settings.Install, earlier *Parsed) *Snapshot {
	if earlier != nil && s.Record.Same(earlier.record) {
		s.parsed, s.revisions, s.parsed.revisions = *earlier, earlier.revisions, nil
	} else {
		s.parsed = Parsed{record: s.Record, week: s.Record.Week()}
		s.parsed.newest, s.parsed.err = s.Record.Schedule()
		if newest := s.parsed.newest; newest != nil {
			// The decoder leaves room for half as many slots again, and the applier keeps these.
			newest.Replicas = slices.Clone(newest.Replicas)
		}
	}
	s.Newest, s.ScheduleErr, s.Week = s.parsed.newest, s.parsed.err, s.parsed.week
	s.InForce.Resolve(s.Now, s.Settings(install), s.ScaleRules, s.Revisions)
	return s
}

// Parsed returns the little that a later Resolve takes from this one.
func (s *Snapshot) Parsed() *Parsed {
	kept := s.parsed
	if s.Controls.Rollback != nil {
		kept.revisions = s.revisions
	}
	return &kept
}

// Settings returns those in force. A bad value gives way to the last valid one.
func (s *Snapshot) Settings(install settings.Install) settings.Settings {
	install.HPA, install.Drainable = s.HPAs.First().Settings(), s.Drainable
	set := settings.Reparse(s.Annotations(), s.Status.Settings, s.NamespaceMeta.Beneath(install, s.Status.Settings))
	// Pods that Tidetable added before it left a workload out do not show that it can have them.
	traits := s.Traits(install.Prometheus, s.OptInReplicas() <= 1 || s.Status.LeftOut)
	if s.Status.Active {
		traits.Replicas = max(s.Replicas, s.Status.DefaultReplicas)
	}
	return set.OptedInWith(s.OptInReplicas()).LimitedBy(traits)
}

// OptInReplicas is the count at opt-in, or the one that an opt-in would find.
func (s *Snapshot) OptInReplicas() int32 { return s.CountAtOptIn(s.Replicas) }

// Revisions returns the stored schedules, newest first. They are unpacked on the first call.
func (s *Snapshot) Revisions() []*schedule.Schedule {
	if s.revisions == nil {
		s.revisions = s.Record.Revisions()
	}
	return s.revisions
}
