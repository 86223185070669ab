// Package schedule is the stored form of a replica timetable: the contract between the planner,
// the applier and any program that reads a schedule's ConfigMap.
package schedule

import (
	"encoding/json"
	"slices"
	"time"
)

// MaxSlots is the most slots that a schedule may have, which keeps it far below a ConfigMap's 1 MiB.
const MaxSlots = 10080

// FarAbove begins the note on a schedule that no load so far would explain.
const FarAbove = "the schedule is far above its history"

// A Schedule gives a replica count for each of a row of equal slots.
type Schedule struct {
	// Revision counts a workload's schedules from 1.
	Revision  int       `json:"revision"`
	PlannedAt time.Time `json:"plannedAt"`
	// TimeZone is the IANA zone that the schedule is shown in. Empty means UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// SettingsHash changes with the settings, so that an edit makes the workload due.
	SettingsHash string `json:"settingsHash,omitempty"`

	// Trusted says whether the slots are to be followed, and Why gives the cause in a sentence.
	Trusted bool   `json:"trusted"`
	Why     string `json:"why"`
	// Outrun means that trust was lost to load above the forecast. The slots are then too low,
	// if anything, so they still count as a floor.
	Outrun bool `json:"outrun,omitempty"`
	// Notes are warnings for the person who reads the schedule.
	Notes []string `json:"notes,omitempty"`
	// Warnings are those of the notes that a person must act on. The applier reports them.
	Warnings []Warning `json:"warnings,omitempty"`

	// TimeToStart and ScaleDownDelay are the values learnt for settings that are `auto`, or zero.
	TimeToStart    Duration `json:"timeToStart,omitzero"`
	ScaleDownDelay Duration `json:"scaleDownDelay,omitzero"`

	// PeakReplicas is what the last week's highest load needed, or zero. A workload that nothing scales is left with it.
	PeakReplicas int32 `json:"peakReplicas,omitempty"`

	// Slot i is [Start + i·Step, Start + (i+1)·Step). There are none when nothing could be forecast.
	Start    time.Time `json:"start,omitzero"`
	Step     Duration  `json:"step,omitzero"`
	Replicas []int32   `json:"replicas,omitempty"`
	// Drivers holds, for each slot, the index of the target that needed the most replicas.
	// Empty means the first target throughout.
	Drivers []int    `json:"drivers,omitempty"`
	Targets []Target `json:"targets,omitempty"`
	// Requests is set where they are applied too.
	Requests *Requests `json:"requests,omitempty"`
}

// A Warning is a note with the reason of its Event.
type Warning struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Warn adds a warning, and its note.
func (s *Schedule) Warn(reason, message string) {
	s.Notes, s.Warnings = append(s.Notes, message), append(s.Warnings, Warning{reason, message})
}

// A Target is one measure that a schedule was sized for. Amounts are per replica, in cores,
// bytes, bytes a second, or a named query's own unit.
type Target struct {
	Name string `json:"name"`
	// Amount is the usage aimed at, and Request is what the upper bound has to fit in.
	Amount  float64 `json:"amount"`
	Request float64 `json:"request"`
	// FixedPart is what a pod uses whatever the load.
	FixedPart float64 `json:"fixedPart,omitempty"`
	// Quietest is the lowest usage per pod in recent history, which the fixed part cannot exceed.
	Quietest *float64 `json:"quietest,omitempty"`
	// LeftOut means that the fixed part nearly fills the target, so that it sized nothing.
	LeftOut bool `json:"leftOut,omitempty"`
	// Guessed means that no fall of the count has tested the fixed part yet.
	Guessed bool `json:"guessed,omitempty"`

	Model  string     `json:"model,omitempty"`
	Cycles []Duration `json:"cycles,omitempty"`
	// MAPE and WAPE are validation errors, and Coverage is the share of slot peaks that the upper
	// bound held. All are fractions.
	MAPE     float64 `json:"mape"`
	WAPE     float64 `json:"wape"`
	Coverage float64 `json:"coverage"`
	// Discount is the share of the margin from Expected to Upper that the slots leave out, because
	// pods bought for it would not have paid.
	Discount float64 `json:"discount,omitempty"`
	// Auto is set where the headroom was chosen for a service level. It then sizes the slots in place of Amount.
	Auto *Auto `json:"auto,omitempty"`
	// Guard is set on an automatic target that has one.
	Guard *Guard `json:"guard,omitempty"`
	// Backlog is set on a target whose work may wait.
	Backlog *Backlog `json:"backlog,omitempty"`
	// Weights are the forecaster's own, for the plans of the next hours. Their form is not stable.
	Weights json.RawMessage `json:"weights,omitempty"`
	// Expected and Upper are the total load forecast for each slot, without the fixed part.
	// They are for display, and a stored schedule may hold only the first slots.
	Expected []float64 `json:"expected,omitempty"`
	Upper    []float64 `json:"upper,omitempty"`
}

// Validated is false where there was no forecast, or too little history to test one on.
func (t Target) Validated() bool { return t.Coverage > 0 || t.WAPE > 0 }

// End returns the time at which the last slot ends.
func (s *Schedule) End() time.Time {
	return s.SlotStart(len(s.Replicas))
}

// SlotStart returns the time at which slot i begins.
func (s *Schedule) SlotStart(i int) time.Time {
	return s.Start.Add(time.Duration(i) * s.Step.Duration)
}

// Expired reports whether the schedule had slots, and all of them are past.
func (s *Schedule) Expired(now time.Time) bool {
	return len(s.Replicas) > 0 && !now.Before(s.End())
}

// Slot returns the index of the slot that holds t, and false if none does.
func (s *Schedule) Slot(t time.Time) (int, bool) {
	if len(s.Replicas) == 0 || t.Before(s.Start) || s.Expired(t) {
		return 0, false
	}
	return int(t.Sub(s.Start) / s.Step.Duration), true
}

// Peak returns the highest count of the slots that [from, to] touches, and false if it touches none.
func (s *Schedule) Peak(from, to time.Time) (int32, bool) {
	if len(s.Replicas) == 0 || s.Expired(from) || to.Before(s.Start) || to.Before(from) {
		return 0, false
	}
	first, _ := s.Slot(from)
	last, ok := s.Slot(to)
	if !ok {
		last = len(s.Replicas) - 1
	}
	return slices.Max(s.Replicas[first : last+1]), true
}

// Target returns the target of that name, and false if the schedule was not sized for it.
func (s *Schedule) Target(name string) (Target, bool) {
	for _, target := range s.Targets {
		if target.Name == name {
			return target, true
		}
	}
	return Target{}, false
}

// A Change is a slot whose count differs from the one before.
type Change struct {
	At       time.Time
	Replicas int32
	// Target names the measure that needed this many.
	Target string
}

// Changes returns the first slot, and each later one that changes the count.
func (s *Schedule) Changes() []Change {
	var changes []Change
	for i, replicas := range s.Replicas {
		if i == 0 || replicas != s.Replicas[i-1] {
			changes = append(changes, Change{At: s.SlotStart(i), Replicas: replicas, Target: s.driver(i)})
		}
	}
	return changes
}

func (s *Schedule) driver(slot int) string {
	switch {
	case slot < len(s.Drivers):
		return s.Targets[s.Drivers[slot]].Name
	case len(s.Targets) > 0:
		return s.Targets[0].Name
	}
	return ""
}
