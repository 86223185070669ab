package decide

import (
	"slices"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// leaving is true from an opt-out, or a change to observe, until the hand-back has been made.
func (p *Policy) leaving() bool { return p.Owed && (!p.Settings.Enabled || p.Settings.Observe) }

// HandBackWaits is true while a pause puts off a hand-back.
func (p *Policy) HandBackWaits() bool { return p.leaving() && p.Paused }

// Unattended holds the counts that a workload needs once Tidetable no longer scales it.
// They are stored, since the annotations that they come from may be gone by then.
type Unattended struct {
	DefaultReplicas int32 `json:"defaultReplicas"`
	// PeakReplicas is what the last week's peak needed, within the bounds. It is zero where that is unknown.
	PeakReplicas int32 `json:"peakReplicas,omitempty"`
}

// Under returns the counts under the present settings and the newest schedule, which may be nil.
func (u Unattended) Under(s settings.Settings, newest *schedule.Schedule) Unattended {
	if s.LeftOut.Cause != "" {
		// Its count was never Tidetable's to choose.
		u.PeakReplicas = 0
	}
	if !s.Enabled {
		return u
	}
	u.DefaultReplicas = min(max(s.DefaultReplicas, s.ChosenMin()), s.MaxReplicas)
	switch {
	case newest == nil || s.LeftOut.SleepOnly:
	case newest.PeakReplicas > 0:
		u.PeakReplicas = newest.PeakReplicas
	case newest.Trusted:
		u.PeakReplicas = slices.Max(newest.Replicas)
	}
	u.PeakReplicas = min(u.PeakReplicas, s.MaxReplicas)
	return u
}

// Count returns the least to leave a workload with. Under an HPA that is left to meet the peak.
func (u Unattended) Count(underHPA bool) int32 {
	if underHPA {
		return max(1, u.DefaultReplicas)
	}
	return max(1, u.DefaultReplicas, u.PeakReplicas)
}

// HandBack returns the count to leave a workload with: never the night's low one, though a 0 set by hand stays.
func (r ScaleRules) HandBack(current, least int32, asleep bool) int32 {
	switch {
	case current == 0 && asleep:
		return least
	case current == 0 || r.NoWrite != "":
		return current
	}
	return max(current, least)
}

// countToWakeWith is for a paused workload, which Tidetable will not raise for the day's peak.
func (t *tick) countToWakeWith(decided int32) int32 {
	if t.Pin > 0 && !t.PinIsFloor {
		return max(1, decided)
	}
	return min(max(decided, t.Unattended.Count(t.HPA != nil)), t.Max)
}
