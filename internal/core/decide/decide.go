// Package decide turns time, settings, a schedule and an observation into a replica count.
package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// A Decision is a replica count and its cause.
type Decision struct {
	Replicas int32  `json:"replicas"`
	Reason   Reason `json:"reason"`
	// Write is false when Replicas only reports what would be done.
	Write bool `json:"write"`
	// Sleep is set where Replicas is 0 and is the count itself, even under an HPA.
	Sleep bool `json:"-"`
	// Wake is set where a sleeping workload is to get Replicas although it is paused.
	Wake bool `json:"-"`
	// HandBack is set for the one tick at which the workload is to be handed back.
	HandBack bool `json:"-"`
	// Hold is what keeps the count from falling, if anything does.
	Hold Reason `json:"hold,omitempty"`
	Terms
}

// Count returns what to write to the workload's own count, and false if there is nothing to write.
// Under an HPA that is only a 0 and the way back from one, which an HPA cannot be relied on for.
func (d Decision) Count(replicas int32, underHPA, wasAsleep bool) (int32, bool) {
	switch {
	case d.Sleep:
		return 0, replicas > 0
	case replicas == 0:
		return max(1, d.Replicas), wasAsleep || d.Replicas > 0
	case underHPA || d.Replicas == replicas:
		// Writing the same count fails if a cache does not show the 0 yet, which would then pass for one set by hand.
		return replicas, wasAsleep
	}
	return d.Replicas, true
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
	// Spare is added to the largest of those, in place of failing pods.
	Spare int32 `json:"spare,omitempty"`
	// Ceiling applies if Capped is set, and may then be zero.
	Ceiling int32 `json:"ceiling,omitempty"`
	Capped  bool  `json:"capped,omitempty"`
	Min     int32 `json:"min"`
	Max     int32 `json:"max"`
	// MinIsDefault is set where a pin and a ceiling outrank Min.
	MinIsDefault bool `json:"minIsDefault,omitempty"`
}

// State is what Step remembers between ticks. The zero State allows no scale-down, so a restart is safe.
type State struct {
	Parts   load.FixedParts
	Broke   Break
	guard   guardState
	backlog backlogState
	swing   swing
	// count is what the last tick left running, and idle is set if it wrote nothing.
	count int32
	idle  bool
	holds holds
	// planned is the last tick's term, and plannedFellAt when that last fell.
	planned       int32
	plannedFellAt time.Time
	// busyAt is when it last had work, or was woken.
	busyAt time.Time
	// needs are the recent needs that no later one reached, and moves the counts before recent changes.
	needs, moves []countAt
	contest      contest
}

// Resume returns the State of a restart that knows which count it left running, or zero, and what SeenLive was.
func Resume(count int32, seenLive map[string]float64) State {
	return State{count: count, Parts: load.Recall(seenLive)}
}

// A tick is what the rules go by.
type tick struct {
	*Policy
	Observation
	Terms
	now   time.Time
	state State
	// found is the count that is written, and current the one to go on from, which differs if an apply has lowered it.
	found, current int32
	overloaded     bool
	// doubt is why the need is not to be believed.
	doubt Reason
	// aimed is Usage as an automatic target has it now.
	aimed []load.Usage
	// swinging names a target that behaves as a backlog, and stepped stands for its need.
	swinging string
	stepped  int32
}

// Step decides one tick. It changes none of its arguments.
func Step(now time.Time, p Policy, s State, o Observation) (Decision, State) {
	handsOff := p.handsOff(&o)
	t := tick{Policy: &p, Observation: o, now: now, state: s}
	t.begin()
	need, reason := t.weigh()
	t.remember(need, handsOff == "")
	d, leaving := t.decision(need, reason), p.leaving()
	if d.Reason == LeftOut {
		handsOff, leaving = cmp.Or(handsOff, LeftOut), p.Owed
	} else if d.Replicas > 0 && d.Reason != AtCeiling {
		d.Hold = t.hold(need)
	}
	d.Write, d.HandBack = handsOff == "", leaving && !p.Paused
	if p.Paused && p.Sleep.Asleep && o.Replicas == 0 && p.ScaleRules.NoWrite == "" && (leaving || !d.Sleep) {
		d.Wake, d.Replicas = true, t.countToWakeWith(d.Replicas)
	}

	s = t.state
	s.holds.report(now, d)
	s.Parts = s.Parts.Learn(p.Schedule, t.aimed, o.Replicas)
	if s.idle = !d.Write; s.idle {
		d.Reason, s.count, s.contest = handsOff, 0, contest{}
		return d, s
	}
	s.count, s.contest = d.Replicas, s.contest.see(t.found, t.Live, o.Writer)
	switch {
	case d.Replicas == t.found:
	case s.contest.backsOff(&t, d.Replicas):
		d.Reason = Contested
	default:
		s.contest = s.contest.answer(now, d.Replicas)
	}
	s.moves = rememberMove(now, &p, s.moves, t.current, d.Replicas)
	return d, s
}

func (t *tick) begin() {
	p, s, o := t.Policy, &t.state, &t.Observation
	t.found, t.current = o.Replicas, o.Replicas
	t.setBounds()
	t.doubt = t.findDoubt()
	t.aimed = o.Usage
	if p.Settings.IsAuto() {
		t.watchGuard()
		t.aimed = make([]load.Usage, len(o.Usage))
		for i, u := range o.Usage {
			t.aimed[i] = t.withBacklog(p.Aim(t.now, t.state.Broke, u))
		}
	}
	t.watchBacklog()
	if o.HPA != nil {
		t.found, t.current = o.HPA.Floor, o.HPA.Floor
		if p.Sleep.Asleep {
			// An HPA leaves a 0 alone, so its minimum says nothing of the count.
			t.found, t.current = o.Replicas, o.Replicas
		}
		return
	}
	if o.Applied && t.found > 0 {
		t.current = max(t.found, s.count)
	}
	if !p.Settings.MaxIsChosen() {
		t.Max = max(t.Max, t.current)
	}
	t.swinging, t.stepped = t.watchSwing()
	t.overloaded = slices.ContainsFunc(t.aimed, func(u load.Usage) bool { return s.Parts.Overloaded(p.Schedule, u) }) && s.backlog.most == 0
}

func (t *tick) setBounds() {
	t.Min, t.Max, t.MinIsDefault = t.Settings.MinReplicas, t.Settings.MaxReplicas, t.Settings.MinIsDefault
	if t.HPA != nil {
		t.Min, t.Max, t.MinIsDefault = min(max(t.Settings.ChosenMin(), t.HPA.Min), t.HPA.Max), t.HPA.Max, false
	}
}

// decision puts the need through the rules.
func (t *tick) decision(need int32, reason Reason) Decision {
	d := Decision{Terms: t.Terms}
	d.Replicas, d.Reason = t.overrule(need, reason)
	d.Sleep = d.Reason == Asleep || d.Reason == Idle
	if t.Settings.LeftOut.SleepOnly && !d.Sleep {
		// Outside its window, it is its owner's again.
		d.Replicas, d.Reason = t.Settings.DefaultReplicas, LeftOut
	}
	return d
}

// weigh fills in the terms, and returns the count that they need.
func (t *tick) weigh() (int32, Reason) {
	t.Planned, t.PlannedBy = t.planned(t.now)
	if t.swinging != "" && t.PlannedBy == Scheduled && len(t.aimed) == 1 {
		// A forecast of past swings would repeat them.
		t.Planned = min(t.Planned, t.stepped)
	}
	if t.Planned < t.state.planned {
		t.state.plannedFellAt = t.now
	}
	t.state.planned, t.Window = t.Planned, t.window(t.now)
	t.Ceiling, t.Capped = t.ceiling(t.now)
	// An HPA takes failing pods for idle ones, and knows nothing of headroom, a guard or a backlog, so it would miss a rise.
	if t.HPA == nil || t.Failing || t.Settings.IsAuto() {
		t.Live, t.LiveBy, t.LiveTarget = t.live()
	}
	if t.HPA != nil && t.HPA.Min == 0 && t.Planned == 1 && !t.Settings.MayIdle {
		// A forecast never asks for less than one pod, so one is no reason to keep an HPA from reaching 0.
		t.Planned = 0
	}
	need, reason := t.largest()
	if most := max(t.state.backlog.most, t.Window); t.state.backlog.most > 0 && need > most {
		need, reason = most, Saturated
	}
	if t.Lost <= 0 || t.Lost >= t.Replicas {
		return need, reason
	}
	t.Spare = t.Lost
	if !t.ScaleRules.Numbered {
		// Failing pods are the first to go, so a fall leaves fewer to make up for.
		t.Spare = min(t.Lost, RoundUp(float64(t.Lost)*float64(need)/float64(t.Replicas-t.Lost)))
	}
	return min(need, math.MaxInt32-t.Spare) + t.Spare, PodsFailing
}

// remember takes the tick into the holds and the scale-down window.
func (t *tick) remember(need int32, writing bool) {
	s := &t.state
	// Nothing is known of what a count was set for while others had it.
	fresh := !s.holds.started || s.idle && writing
	if fresh {
		s.holds = holds{started: true}
	}
	s.holds.see(t)
	if fresh || t.Sleep.Asleep && t.Replicas == 0 || t.Settings.MayIdle && !t.idle() {
		s.busyAt = t.now
	}
	raisedByHand := s.count > 0 && t.current > s.count
	if fresh || raisedByHand || t.overloaded {
		need = max(need, t.current)
	}
	s.needs = rememberNeed(t.now, t.Policy, s.needs, need)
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
