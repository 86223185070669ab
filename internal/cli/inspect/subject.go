// Package inspect works out what a person is told about a workload, from objects that were already read.
package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Subject is a snapshot, with the applier that serves it.
type Subject struct {
	// replanned is set where settings are being tried that the schedule was not planned with.
	replanned bool
	snapshot.Snapshot
	Applier Applier
}

// Read takes from the status what a person who cannot read the install's configuration would miss.
func Read(read *snapshot.Snapshot, install settings.Install, applier Applier) *Subject {
	s, status := &Subject{Snapshot: *read, Applier: applier}, read.Status
	install.Queries = slices.Clone(install.Queries)
	for _, usage := range status.Usage {
		if !slices.Contains(install.Queries, usage.Target) && !settings.IsBuiltIn(usage.Target) {
			install.Queries = append(install.Queries, usage.Target)
		}
	}
	// Usage does not name a guard's query.
	install.AnyQuery = len(status.Usage) > 0 && !status.Problems.Has(problem.InvalidSetting)
	s.Status.OptInReplicas = max(status.OptInReplicas, status.DefaultReplicas)
	s.Resolve(install, nil).Policy.TimeToStart = status.Lookahead.Duration
	if d := status.Decision; d.Max > 0 && (s.Decided() || status.HPA != "") {
		s.Policy.Settings.MinReplicas, s.Policy.Settings.MaxReplicas, s.Policy.Settings.MinIsDefault = d.Min, d.Max, d.MinIsDefault
	}
	return s
}

// LeftOut says that an opt-in leaves the workload out and why, and how to opt it in. Both are empty for any other.
func (s *Subject) LeftOut() (cause, fix string) {
	left, annotated := s.Policy.Settings.LeftOut, s.Ref
	switch {
	case left.Cause == "":
		return "", ""
	case left.Final:
		return "is left out, as " + left.Cause, "scale it by hand; nothing opts it in"
	}
	cause = "is left out of its Namespace's opt-in, as " + left.Cause
	if left.SleepOnly {
		cause += ", and only sleeps in its windows"
	}
	cause += ". Opt it in by itself if any count is safe for it"
	if canary, isPrimary := s.Canary(); isPrimary {
		annotated = canary
	}
	return cause, fmt.Sprintf("kubectl annotate -n %s %s/%s %s%s=true",
		s.Namespace, s.Kind.Words[0], annotated.Name, settings.Prefix, settings.KeyEnabled)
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
