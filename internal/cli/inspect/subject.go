// Package inspect works out what a person is told about a Deployment, from objects that were already read.
package inspect

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// A Subject is a Deployment and its ConfigMap at one moment, read as the applier reads them.
type Subject struct {
	Now        time.Time
	Deployment *appsv1.Deployment
	Applier    Applier
	// Record has no Object where there is no ConfigMap, or where RecordErr says that it is a namesake.
	Record    store.Record
	RecordErr error
	Status    store.Status
	// Newest is the last schedule planned. Policy holds the one in force.
	Newest      *schedule.Schedule
	ScheduleErr error
	Controls    control.Controls
	Policy      decide.Policy

	revisions []*schedule.Schedule
}

// Read parses a Deployment's annotations, and its ConfigMap, which may be nil.
func Read(now time.Time, d *appsv1.Deployment, object *corev1.ConfigMap, install settings.Install, applier Applier) *Subject {
	s := &Subject{Now: now, Deployment: d, Applier: applier}
	if object != nil {
		s.Record, s.RecordErr = store.Of(object, d)
	}
	s.Status, _ = s.Record.Status()
	s.Newest, s.ScheduleErr = s.Record.Schedule()
	s.Controls = control.Resolve(now, s.Annotations(), s.Status.Controls, s.Revisions)
	s.Policy = decide.Policy{
		Settings: s.readSettings(install), Schedule: s.Controls.InForce(s.Newest, s.Revisions),
		Paused: s.Controls.IsPaused(), Pin: s.Controls.Pinned(), TimeToStart: s.Status.Lookahead.Duration,
	}
	return s
}

// readSettings takes from the status what a person who cannot read the install's configuration would miss.
func (s *Subject) readSettings(install settings.Install) settings.Settings {
	install.Queries = slices.Clone(install.Queries)
	for _, usage := range s.Status.Usage {
		if !slices.Contains(install.Queries, usage.Target) && !settings.IsBuiltIn(usage.Target) {
			install.Queries = append(install.Queries, usage.Target)
		}
	}
	optedInAt := workload.Replicas(s.Deployment)
	if s.Status.OptedIn {
		optedInAt = max(s.Status.OptInReplicas, s.Status.DefaultReplicas)
	}
	parsed := settings.Reparse(s.Deployment.Annotations, s.Status.Settings, install).OptedInWith(optedInAt)
	if d := s.Status.Decision; d.Max > 0 && (s.Decided() || s.Status.HPA != "") {
		parsed.MinReplicas, parsed.MaxReplicas = d.Min, d.Max
	}
	return parsed
}

// Key returns namespace/name.
func (s *Subject) Key() string { return s.Deployment.Namespace + "/" + s.Deployment.Name }

// Managed reports whether the Deployment is opted in, or is still owed its hand-back.
func (s *Subject) Managed() bool { return s.Policy.Settings.Enabled || s.Status.Active }

// Decided reports whether there is a decision that still stands, as far as can be told.
func (s *Subject) Decided() bool { return s.Status.Decision.Reason != "" && s.Applier.State != Absent }

// Annotations returns the ConfigMap's, among which are the controls.
func (s *Subject) Annotations() map[string]string {
	if s.Record.Object == nil {
		return nil
	}
	return s.Record.Object.Annotations
}

// Revisions returns the stored schedules, newest first. They are unpacked on the first call.
func (s *Subject) Revisions() []*schedule.Schedule {
	if s.revisions == nil {
		s.revisions = s.Record.Revisions()
	}
	return s.revisions
}

// Zone returns the Deployment's time zone.
func (s *Subject) Zone() *time.Location { return cmp.Or(s.Policy.Settings.Zone, time.UTC) }

const halfYear = 182 * 24 * time.Hour

// Clock writes a time for a person, in the Deployment's zone. The year and seconds show only where they matter.
func (s *Subject) Clock(t time.Time) string {
	layout := "Mon 02 Jan 15:04 MST"
	switch {
	case t.Sub(s.Now).Abs() > halfYear:
		layout = "Mon 02 Jan 2006 15:04 MST"
	case s.ShortCycle():
		layout = "Mon 02 Jan 15:04:05 MST"
	}
	return t.In(s.Zone()).Format(layout)
}

// ShortCycle reports whether the schedule's slots are shorter than a minute.
func (s *Subject) ShortCycle() bool {
	return s.Newest != nil && s.Newest.Step.Duration > 0 && s.Newest.Step.Duration < time.Minute
}

// MaximumName names what sets the upper bound.
func (s *Subject) MaximumName() string {
	if s.Status.HPA != "" {
		return "the maxReplicas of HPA " + s.Status.HPA
	}
	return settings.Prefix + "max-replicas"
}
