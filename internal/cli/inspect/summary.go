package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// NoDecision stands in for the reason while no applier is deciding.
const NoDecision decide.Reason = "Unknown"

// A Summary is a row of the status command.
type Summary struct {
	Namespace string        `json:"namespace"`
	Kind      string        `json:"kind"`
	Name      string        `json:"name"`
	Replicas  int32         `json:"replicas"`
	Ready     int32         `json:"ready"`
	Reason    decide.Reason `json:"reason"`
	Applier   Applier       `json:"applier"`
	// Decision is the last one stored, at DecidedAt. It is stale where Reason is NoDecision.
	Decision  decide.Decision `json:"decision,omitzero"`
	DecidedAt time.Time       `json:"decidedAt,omitzero"`
	HPA       string          `json:"hpa,omitempty"`
	TimeZone  string          `json:"timeZone"`
	// Schedule is the one in force.
	Schedule  *Revision          `json:"schedule,omitempty"`
	Next      *Change            `json:"next,omitempty"`
	Overrides []Override         `json:"overrides,omitempty"`
	Problems  problem.List       `json:"problems,omitempty"`
	LeftOut   settings.Exclusion `json:"leftOut,omitzero"`
}

// An OverrideState says whether a control has an effect.
type OverrideState string

// The states. A pending control is one that the applier has not taken up.
const (
	InForce OverrideState = "InForce"
	Pending OverrideState = "Pending"
	Expired OverrideState = "Expired"
	Invalid OverrideState = "Invalid"
)

// An Override is a control that is set.
type Override struct {
	// Control is the annotation's key without its prefix, and Value its text.
	Control string        `json:"control"`
	Value   string        `json:"value"`
	State   OverrideState `json:"state"`
	Since   time.Time     `json:"since,omitzero"`
	Until   time.Time     `json:"until,omitzero"`
	Problem string        `json:"problem,omitempty"`
	// Effect says what it does, for a person, and Brief does so in a word or two.
	Effect string `json:"-"`
	Brief  string `json:"-"`
}

// Summary sums the subject up.
func (s *Subject) Summary() Summary {
	sum := Summary{
		Namespace: s.Namespace, Kind: s.Kind.Kind, Name: s.Name, Replicas: s.Replicas, Ready: s.Ready,
		Reason: s.Reason(), Applier: s.Applier, Decision: s.Status.Decision, DecidedAt: s.Status.At.UTC(), HPA: s.Status.HPA,
		TimeZone: s.Zone().String(), Overrides: s.Overrides(), Problems: s.Status.Problems, LeftOut: s.Policy.Settings.LeftOut,
	}
	if s.Policy.Schedule != nil {
		sum.Schedule = new(s.Describe(s.Policy.Schedule))
	}
	if s.Policy.Settings.Enabled && !s.Policy.Paused && (sum.Replicas > 0 || s.Status.Sleep.Asleep) && s.ScaleRules.NoWrite == "" && s.Applier.State != Absent {
		sum.Next = s.Next()
	}
	if s.RecordErr != nil {
		sum.Problems = append(sum.Problems, problem.ScheduleNotStored.From(s.RecordErr.Error()))
	}
	return sum
}

// Reason returns why the count is what it is.
func (s *Subject) Reason() decide.Reason {
	switch {
	case !s.Managed():
		return s.Policy.NotOptedIn()
	case !s.Decided():
		return NoDecision
	}
	return s.Status.Decision.Reason
}

// Overrides returns the controls that are set, by precedence.
func (s *Subject) Overrides() []Override {
	var overrides []Override
	set, taken := s.Controls.Each(), s.Status.Controls.Each()
	for _, key := range append([]string{control.PausedKey, control.PinKey, control.RollbackKey}, slices.Sorted(maps.Keys(s.Controls.Unknown))...) {
		written, ok := set[key]
		if !ok {
			continue
		}
		o := Override{Control: strings.TrimPrefix(key, settings.Prefix), Value: written.Text, State: InForce, Since: written.Since, Problem: written.Problem}
		if taken[key].Text != written.Text {
			o.State, o.Since = Pending, time.Time{}
		}
		name := strings.TrimSuffix(o.Control, "-to")
		switch {
		case written.Problem != "":
			o.State, o.Brief, o.Effect = Invalid, name+" invalid", fmt.Sprintf("%s has no effect: %s", o.Control, written.Problem)
		case written.Expired:
			o.State, o.Brief, o.Effect = Expired, name+" expired", fmt.Sprintf("%s=%s has expired, and has no effect", o.Control, written.Text)
		default:
			s.describeControl(key, &o)
		}
		overrides = append(overrides, o)
	}
	return overrides
}

func (s *Subject) describeControl(key string, o *Override) {
	o.Brief, o.Effect = "paused", s.Controls.Describe(key, s.Clock)
	switch pin := s.Controls.Pin; {
	case key == control.PausedKey:
		if o.Until = s.Controls.Paused.Until; !o.Until.IsZero() {
			o.Brief = fmt.Sprintf("paused (%s)", Between(s.Now, o.Until))
		}
	case key == control.PinKey:
		o.Until, o.Brief = pin.Until, fmt.Sprintf("pin %s (%s)", strings.Replace(pin.Describe(), "at least ", ">=", 1), Between(s.Now, pin.Until))
	case key == control.RollbackKey && s.Controls.Rollback.Revision == 0:
		o.Brief = "rollback default"
	case key == control.RollbackKey:
		o.Brief = fmt.Sprintf("rollback %d", s.Controls.Rollback.Revision)
		if revision := s.Policy.Schedule; revision != nil && len(revision.Replicas) > 0 {
			o.Until = revision.End().UTC()
			o.Effect += ", which runs out " + s.Clock(o.Until)
		}
	}
}
