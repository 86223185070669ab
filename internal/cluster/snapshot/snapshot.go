// Package snapshot is the one place that reads a workload, and works out the settings, the controls and the schedule in force.
package snapshot

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// A Snapshot is a workload and its ConfigMap at one moment.
type Snapshot struct {
	*workload.Workload
	Now time.Time
	// Record has no Object where there is no ConfigMap, or where RecordErr says that it is a namesake.
	Record    store.Record
	RecordErr error
	// Status is what Record holds, if Stored. Annotations are Record's, among which are the controls.
	Status      store.Status
	Stored      bool
	Annotations map[string]string

	// Resolve works out the rest. Newest is the last schedule planned, and Policy holds the one in force.
	Newest      *schedule.Schedule
	ScheduleErr error
	Controls    control.Controls
	Policy      decide.Policy
	// Week is the ledger's totals, or nil.
	Week *score.Tally

	revisions []*schedule.Schedule
}

// Of takes a workload's ConfigMap, which may be nil.
func Of(now time.Time, w *workload.Workload, object *corev1.ConfigMap) *Snapshot {
	s := &Snapshot{Workload: w, Now: now}
	if object != nil {
		if s.Record, s.RecordErr = store.Of(object, w.Object); s.RecordErr == nil {
			s.Annotations = object.Annotations
		}
	}
	s.Status, s.Stored = s.Record.Status()
	w.Sizing = s.Status.Sizing
	s.RecallSleep()
	return s
}

// RecallSleep lets the workload's own mark stand in for a status that is lost. A status that has a decision outranks
// the mark, since a rollout undo can bring an old one back.
func (s *Snapshot) RecallSleep() {
	if count := s.WakeReplicas(); count > 0 && s.Replicas == 0 && s.Status.Decision.Reason == "" {
		s.Status.Sleep.Asleep, s.Status.Active, s.Status.OptedIn = true, true, true
		s.Status.OptInReplicas, s.Status.DefaultReplicas = count, count
	}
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
func (s *Snapshot) Resolve(install settings.Install, earlier *Snapshot) *Snapshot {
	if earlier != nil && s.Record.Same(earlier.Record) {
		s.Newest, s.ScheduleErr, s.revisions, s.Week = earlier.Newest, earlier.ScheduleErr, earlier.revisions, earlier.Week
	} else {
		s.Newest, s.ScheduleErr = s.Record.Schedule()
		s.Week = s.Record.Week()
	}
	c := control.Resolve(s.Now, s.Annotations, s.Status.Controls, s.Revisions)
	s.Controls, s.Policy = c, decide.Policy{
		Settings: s.Settings(install), Schedule: c.InForce(s.Newest, s.Revisions), Paused: c.IsPaused(), Pin: c.Pinned(),
		Unreadable: s.ScheduleErr != nil && !c.RolledBack(), BadControl: c.Malformed(), Owed: s.Status.Active, Manner: s.Manner, Sleep: s.Status.Sleep,
	}
	s.Policy.Unattended = s.Status.Unattended.Under(s.Policy.Settings, s.Newest)
	if s.Policy.Settings.LeftOut.SleepOnly {
		// One from an earlier opt-in is neither followed nor renewed.
		s.Policy.Schedule, s.Newest = nil, nil
	}
	return s
}

// Keepsake returns the little that a later Resolve takes from this one.
func (s *Snapshot) Keepsake() *Snapshot {
	kept := &Snapshot{Record: s.Record, Newest: s.Newest, ScheduleErr: s.ScheduleErr, Week: s.Week}
	if s.Controls.Rollback != nil {
		kept.revisions = s.revisions
	}
	return kept
}

// Settings returns those in force. A bad value gives way to the last valid one.
func (s *Snapshot) Settings(install settings.Install) settings.Settings {
	install.HPA, install.Drainable = s.HPAs.First().Settings(), s.Drainable
	set := settings.Reparse(s.Workload.Annotations(), s.Status.Settings, s.Home.Beneath(install, s.Status.Settings))
	// Pods that Tidetable added before it left a workload out do not show that it can have them.
	traits := s.Traits(install.Prometheus, s.OptInReplicas() <= 1 || s.Status.LeftOut)
	if s.Status.Active {
		traits.Replicas = max(s.Replicas, s.Status.DefaultReplicas)
	}
	return set.OptedInWith(s.OptInReplicas()).LimitedBy(traits)
}

// OptInReplicas is the count at opt-in, or the one that an opt-in would find.
func (s *Snapshot) OptInReplicas() int32 {
	if s.Status.OptedIn {
		return s.Status.OptInReplicas
	}
	return s.Replicas
}

// Managed reports whether the workload is opted in, or is still owed its hand-back.
func (s *Snapshot) Managed() bool { return s.Policy.Settings.Enabled || s.Status.Active }

// Revisions returns the stored schedules, newest first. They are unpacked on the first call.
func (s *Snapshot) Revisions() []*schedule.Schedule {
	if s.revisions == nil {
		s.revisions = s.Record.Revisions()
	}
	return s.revisions
}
