package settings

import (
	"cmp"
	"slices"
)

// Traits are the facts about a workload that limit what an opt-in does to it.
type Traits struct {
	// Tidetable is set for a part of any install, and Prometheus for the one that this install reads.
	Tidetable, Prometheus bool
	// Owner is the kind and name of the controller that owns it, or "".
	Owner string
	// Stateful says why its pods may hold data, or is "".
	Stateful string
	// Single says why its one pod cannot have a twin, or is "".
	Single string
	// Replicas is the count that its owner gave it.
	Replicas int32
}

// An Exclusion says why an opt-in leaves a workload out. The zero Exclusion leaves nothing out.
type Exclusion struct {
	Cause string `json:"cause"`
	// Final is set where the workload's own annotation does not opt it in either.
	Final bool `json:"final,omitempty"`
	// SleepOnly is set where a window of "at most 0" still applies. The workload wakes with the count that it had.
	SleepOnly bool `json:"sleepOnly,omitempty"`
}

// Exclusion returns what an opt-in leaves out. own is set where that was asked of this very workload.
func (t Traits) Exclusion(own bool) Exclusion {
	switch {
	case t.Tidetable:
		return Exclusion{Cause: "it is a part of Tidetable", Final: true}
	case t.Prometheus:
		return Exclusion{Cause: "it is the Prometheus that Tidetable reads", Final: true}
	case own:
	case t.Owner != "":
		return Exclusion{Cause: t.Owner + " owns it"}
	case t.Stateful != "" || t.Single != "":
		return Exclusion{Cause: cmp.Or(t.Single, t.Stateful), SleepOnly: true}
	}
	return Exclusion{}
}

// LimitedBy returns the settings of a workload that an opt-in may not cover.
func (s Settings) LimitedBy(t Traits) Settings {
	own := s.SourceOf(KeyEnabled) == FromWorkload
	leftOut := t.Exclusion(own)
	if !s.Enabled || leftOut.Cause == "" {
		return s
	}
	s.LeftOut = leftOut
	s.LeftOut.SleepOnly = leftOut.SleepOnly && s.sleepsByTheClock()
	if own {
		s.Problems = append(slices.Clone(s.Problems), warningAt(KeyEnabled, "it has no effect, as "+s.LeftOut.Cause+"; remove it"))
	}
	s.Enabled = s.LeftOut.SleepOnly
	if s.LeftOut.SleepOnly {
		count := max(1, t.Replicas)
		s.DefaultReplicas, s.MinReplicas, s.MaxReplicas, s.MinIsDefault = count, count, count, false
		s.Targets, s.MayIdle, s.Resize, s.NodeTimeToStart = nil, false, false, 0
	}
	return s
}

// Scaled reports whether the count is to follow the load, in either mode.
func (s Settings) Scaled() bool { return s.Enabled && !s.LeftOut.SleepOnly }

// OptedInWith fills in the values that depend on the count at opt-in.
func (s Settings) OptedInWith(replicas int32) Settings {
	if s.LeftOut.SleepOnly {
		return s
	}
	replicas = min(replicas, MaxCount)
	if !s.Annotates(KeyDefaultReplicas) {
		s.DefaultReplicas = max(s.leastDefault, replicas)
	}
	if s.text[keyMaxReplicas] == "" {
		s.MaxReplicas = max(100, 4*s.DefaultReplicas, 4*replicas, s.chosenMin)
	}
	s.MinIsDefault = s.text[keyMinReplicas] == ""
	if s.MinIsDefault {
		// A second pod serves while the first is replaced.
		s.MinReplicas = max(1, min(max(2, s.install.Drainable), replicas, s.MaxReplicas))
	}
	return s
}

// ChosenMin returns a min-replicas that someone has set, or zero.
func (s Settings) ChosenMin() int32 { return s.chosenMin }

// SetsBounds reports whether anyone has bounded the count.
func (s Settings) SetsBounds() bool {
	return s.SourceOf(keyMinReplicas) != "" || s.SourceOf(keyMaxReplicas) != ""
}
