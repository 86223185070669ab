// Package inspect works out what a person is told about a workload, from objects that were already read.
package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Subject is a snapshot, with the applier that serves it.
type Subject struct {
	snapshot.Snapshot
	Applier Applier
}

// Read takes from the status what a person who cannot read the install's configuration would miss.
func Read(read *snapshot.Snapshot, install settings.Install, applier Applier) *Subject {
	s, status := &Subject{*read, applier}, read.Status
	install.Queries = slices.Clone(install.Queries)
	for _, usage := range status.Usage {
		if !slices.Contains(install.Queries, usage.Target) && !settings.IsBuiltIn(usage.Target) {
			install.Queries = append(install.Queries, usage.Target)
		}
	}
	s.Status.OptInReplicas = max(status.OptInReplicas, status.DefaultReplicas)
	s.Resolve(install, nil).Policy.TimeToStart = status.Lookahead.Duration
	if d := status.Decision; d.Max > 0 && (s.Decided() || status.HPA != "") {
		s.Policy.Settings.MinReplicas, s.Policy.Settings.MaxReplicas = d.Min, d.Max
	}
	return s
}

// Key returns namespace/name.
func (s *Subject) Key() string { return s.String() }

// Decided reports whether there is a decision that still stands, as far as can be told.
func (s *Subject) Decided() bool { return s.Status.Decision.Reason != "" && s.Applier.State != Absent }

// Zone returns the workload's time zone.
func (s *Subject) Zone() *time.Location { return cmp.Or(s.Policy.Settings.Zone, time.UTC) }

const halfYear = 182 * 24 * time.Hour

// Clock writes a time for a person, in the workload's zone. The year and seconds show only where they matter.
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
