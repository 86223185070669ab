// Package decide turns time, settings, a schedule and an observation into a replica count.
// The applier and the backtest both call Step, so they decide alike.
package decide

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A Policy is what people and the planner have asked for.
type Policy struct {
	// Settings must have been through OptedInWith.
	Settings settings.Settings
	// Schedule is the one in force, after any rollback, or nil.
	Schedule *schedule.Schedule
	// Unreadable is set while the stored schedule makes no sense, and BadControl while a control does.
	Unreadable, BadControl bool
	Paused                 bool
	// Pin is an exact count, or zero.
	Pin int32
	// TimeToStart is how long the live pods took to start, for when the schedule does not say.
	TimeToStart time.Duration
}

// An Observation is the state of a Deployment at one tick.
type Observation struct {
	// Replicas is spec.replicas.
	Replicas int32
	// Applied is set when a manifest wrote Replicas, rather than the scale subresource.
	Applied bool
	// Usage has an entry for each target.
	Usage               []Usage
	Failing, RollingOut bool
	// HPA is set when one scales the Deployment. The decision is then its minReplicas.
	HPA *HPA
}

// Usage is one target's live measure. Amount, Request and Limit are per pod.
type Usage struct {
	Target string
	// Amount and Request are what settings.Target.Size returns. Limit is where CPU is throttled, or zero.
	Amount, Request, Limit float64
	// Total is what the serving pods use, without start-up work, and Pods is how many those are.
	Total, Pods float64
	// Unshown counts pods that came or went so lately that Total may lack their share.
	Unshown float64
	// Known is false for missing, stale or partial usage. Total is then a lower bound, which may be zero.
	Known bool
	// Missing counts the pods whose usage is not whole.
	Missing int
}

// An HPA is the part of a HorizontalPodAutoscaler that matters here.
type HPA struct {
	// Min is its owner's minimum, and Floor its minReplicas now.
	Min, Floor, Max int32
}

// A Decision is a replica count and its cause.
type Decision struct {
	Replicas int32  `json:"replicas"`
	Reason   Reason `json:"reason"`
	// Write is false when Replicas only reports what would be done.
	Write bool `json:"write"`
	// Hold is what keeps the count from falling, if anything does.
	Hold Reason `json:"hold,omitempty"`
	Terms
}

// Terms are the counts that a decision weighed. Zero means that one did not apply.
type Terms struct {
	// Planned is the schedule's peak within the lookahead, or default-replicas, as PlannedBy says.
	Planned   int32  `json:"planned"`
	PlannedBy Reason `json:"plannedBy"`
	// Live is what LiveTarget's usage needs, after tolerance and the up limit, as LiveBy says.
	Live       int32  `json:"live"`
	LiveBy     Reason `json:"liveBy,omitempty"`
	LiveTarget string `json:"liveTarget,omitempty"`
	Window     int32  `json:"window,omitempty"`
	Min        int32  `json:"min"`
	Max        int32  `json:"max"`
}

// State is what Step remembers between ticks. The zero State allows no scale-down, so a restart is safe.
type State struct {
	// count is what the last tick left running.
	count int32
	// heldAt is the last time that a hold had a cause.
	heldAt time.Time
	// planned is the last tick's term, and plannedFellAt when that last fell.
	planned       int32
	plannedFellAt time.Time
	// needs are the recent needs that no later one reached, and moves the counts before recent changes.
	needs, moves []mark
	parts        []fixedPart
}

// Resume returns the State of a restart that knows which count it left running.
func Resume(count int32) State { return State{count: count} }

// Step decides one tick. It changes none of its arguments.
func Step(now time.Time, p Policy, s State, o Observation) (Decision, State) {
	current, d := o.Replicas, Decision{Terms: Terms{Min: p.Settings.MinReplicas, Max: p.Settings.MaxReplicas}}
	restored := o.HPA == nil && o.Applied && current > 0 && current < s.count
	switch {
	case o.HPA != nil:
		current, d.Min, d.Max = o.HPA.Floor, o.HPA.Min, o.HPA.Max
	case restored:
		current = s.count
	}

	d.Planned, d.PlannedBy = p.planned(now)
	if d.Planned < s.planned {
		s.plannedFellAt = now
	}
	s.planned, d.Window = d.Planned, p.window(now)
	if o.HPA == nil {
		d.Live, d.LiveBy, d.LiveTarget = live(now, p, s, o, current, d.Terms)
	}
	d.Replicas, d.Reason = d.largest()

	d.Hold, s.heldAt = hold(now, p, s, o)
	s.needs = rememberNeed(now, p, s, current, d.Replicas)
	d.Replicas, d.Reason = damp(now, p, s, current, d, mayNeed(p, s, o))
	if restored && d.Replicas == current {
		d.Reason = Restored
	}
	if p.Pin > 0 {
		d.Replicas, d.Reason = p.Pin, Pinned
	}
	switch {
	case d.Replicas > d.Max:
		d.Replicas, d.Reason = d.Max, AtMaximum
	case d.Replicas < d.Min:
		d.Replicas, d.Reason = d.Min, AtMinimum
	}

	s.parts = learnFixedParts(p, s.parts, o)
	if reason := p.handsOff(o); reason != "" {
		d.Reason, s.count = reason, 0
		return d, s
	}
	d.Write, s.count = true, d.Replicas
	s.moves = rememberMove(now, p, s.moves, current, d.Replicas)
	return d, s
}

func (t Terms) largest() (int32, Reason) {
	replicas, reason := t.Planned, t.PlannedBy
	if t.Window > replicas {
		replicas, reason = t.Window, Window
	}
	if t.Live > replicas {
		replicas, reason = t.Live, t.LiveBy
	}
	return replicas, reason
}

func (p Policy) handsOff(o Observation) Reason {
	switch {
	case !p.Settings.Enabled:
		return NotOptedIn
	case p.Settings.Observe:
		return Observing
	case o.Replicas <= 0:
		return ScaledToZero
	case p.Paused:
		return Paused
	}
	return ""
}

// Lookahead returns how early a rise begins.
func (p Policy) Lookahead() time.Duration {
	learnt := p.TimeToStart
	if p.Schedule != nil {
		learnt = cmp.Or(p.Schedule.TimeToStart.Duration, learnt)
	}
	return p.Settings.Lookahead(learnt)
}

// Delay returns the scale-down window.
func (p Policy) Delay() time.Duration {
	var learnt time.Duration
	if p.Schedule != nil {
		learnt = p.Schedule.ScaleDownDelay.Duration
	}
	return p.Settings.Delay(learnt)
}

// HandBack returns the count to leave a Deployment with: never the night's low one, though a 0 stays.
func HandBack(current, defaultReplicas int32) int32 {
	if current == 0 {
		return 0
	}
	return max(current, defaultReplicas)
}
