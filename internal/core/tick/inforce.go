package tick

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// A ConfigMap is the workload's, as it was read.
type ConfigMap struct {
	// Orphan is set where it has lost its owner.
	Exists, Orphan bool
	Annotations    map[string]string
	// Status is zero where StatusText cannot be read.
	Status     Status
	StatusText string
	// Question is what another install last wrote.
	Question string
}

// InForce is what holds for a workload at one moment. Recall and then Resolve work it out.
type InForce struct {
	ConfigMap ConfigMap
	// Newest is the last schedule planned. It is nil where there is none, or where ScheduleErr says what is wrong with it.
	Newest      *schedule.Schedule
	ScheduleErr error

	// Status and ControlAnnotations are the ConfigMap's, or what stands in for them.
	Status             Status
	ControlAnnotations map[string]string

	Controls control.Controls
	Policy   decide.Policy
}

// Recall lets memory, and then the workload's marks, stand in for a ConfigMap that is deleted, spoilt or cannot be written.
func (f *InForce) Recall(m *Memory, replicas int32, marks Marks) {
	f.Status, f.ControlAnnotations = f.ConfigMap.Status, f.ConfigMap.Annotations
	if f.Status.Format == 0 || m.isAheadOf(&f.ConfigMap) {
		// A zero format marks it as yet to be stored.
		f.Status = m.status
		f.Status.Format = 0
	}
	if !f.ConfigMap.Exists {
		f.ControlAnnotations = m.controls
	}
	// A status that has a decision outranks the marks, since a rollout undo can bring old ones back.
	s := &f.Status
	if s.Decision.Reason != "" {
		return
	}
	if marks.WakeReplicas > 0 && replicas == 0 {
		s.Sleep.Asleep, s.Sleep.Lookahead.Duration, s.Active, s.OptedIn = true, marks.Lookahead, true, true
		s.OptInReplicas, s.DefaultReplicas = marks.WakeReplicas, marks.WakeReplicas
	}
	if len(marks.Sizes) > 0 {
		s.Active, s.Sizing = true, requests.Recall(marks.Sizes)
	}
}

// Resolve works out the controls and the policy. revisions returns the stored schedules, and is called only for a rollback.
func (f *InForce) Resolve(now time.Time, s settings.Settings, rules decide.ScaleRules, revisions func() []*schedule.Schedule) {
	if s.LeftOut.SleepOnly {
		// A schedule from an earlier opt-in is neither followed nor renewed.
		f.Newest, revisions = nil, func() []*schedule.Schedule { return nil }
	}
	c := control.Resolve(now, f.ControlAnnotations, f.Status.Controls, revisions)
	f.Controls, f.Policy = c, decide.Policy{
		Settings: s, Schedule: c.InForce(f.Newest, revisions), Newest: f.Newest, Unreadable: f.ScheduleErr != nil && !c.RolledBack(),
		Paused: c.IsPaused(), Pin: c.Pinned(), BadControl: c.Malformed(), ScaleRules: rules,
		Owed: f.Status.Active, Unattended: f.Status.Under(s, f.Newest), Sleep: f.Status.Sleep,
	}
	if s.LearnsCapacity() {
		var learnt schedule.Target
		if from := cmp.Or(f.Policy.Schedule, f.Newest); from != nil {
			learnt, _ = from.Target(s.AutoTarget())
		}
		f.Policy.Settings = s.WithCapacity(learnt.Request)
	}
	if f.Policy.Pin > 0 {
		f.Policy.PinUntil, f.Policy.PinIsFloor = c.Pin.Until, c.Pin.AtLeast
	}
}

// Managed reports whether the workload is opted in, or is still owed its hand-back.
func (f *InForce) Managed() bool { return f.Policy.Settings.Enabled || f.Status.Active }

// CountAtOptIn is the stored one, or the one that an opt-in would find now.
func (f *InForce) CountAtOptIn(replicas int32) int32 {
	if f.Status.OptedIn {
		return f.Status.OptInReplicas
	}
	return replicas
}
