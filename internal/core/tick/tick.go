// Package tick decides everything that one tick does for one workload. The applier performs its writes on a cluster,
// and the backtest and the tests perform them on a model.
package tick

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A tick is one call of Step at work. Its Status is the last that was stored or remembered, and next is what that is to become.
type tick struct {
	Snapshot
	now      time.Time
	memory   Memory
	next     Status
	seen     decide.Observation
	problems problem.List
	writes   []Write
	// pendingEvents must wait until next is stored, so that each is recorded once.
	pendingEvents []Write
}

// A Report is what a tick found and decided.
type Report struct {
	// Status is as of this tick, whether or not it is stored.
	Status Status
	Policy decide.Policy
	// HPA is the one whose minimum is decided, or nil. Floor is the minimum that is kept for it, or zero.
	HPA   *decide.HPA
	Floor int32
	// Decided is false where the workload is not opted in, and where Aside says that another install scales it.
	Decided, Aside bool
	// Overloaded is set while the Ready pods cannot take the load.
	Overloaded bool
	// Done is set once nothing is owed or wrong, so that the Memory can go and no more ticks are needed.
	Done bool
}

// Step decides one tick. The writes are in an order that is safe if the process dies after any of them, and Perform carries them out.
func Step(now time.Time, s Snapshot, m Memory) (Memory, []Write, Report) {
	t := tick{Snapshot: s, now: now, memory: m, next: s.Status}
	t.begin()
	var r Report
	switch {
	case t.standsAside():
		r.Aside = true
	case !t.Managed():
		r.Done = t.leave()
	default:
		t.observe()
		t.count()
		t.markSleep()
		t.giveBackUnused()
		t.resize()
		t.syncPlaceholders()
		t.diagnose()
		t.warnOfProblems()
		t.storeIfDue()
		r.Decided, r.HPA, r.Floor = true, t.seen.HPA, t.floor()
		r.Overloaded = slices.ContainsFunc(t.seen.Usage, func(u load.Usage) bool { return t.Policy.Aim(now, decide.Break{}, u).Short() })
	}
	t.passRefusals()
	r.Status, r.Policy = t.next, t.Policy
	return t.memory, t.writes, r
}

// begin takes up what a restart left, and the count at opt-in, which makes up for a webhook that was down.
func (t *tick) begin() {
	m, was := &t.memory, &t.Status
	m.unstored = m.isAheadOf(&t.ConfigMap)
	m.status, m.controls, m.storedText = *was, t.ControlAnnotations, t.ConfigMap.StatusText
	t.keepRefusals()
	if !m.started && was.HPA == "" {
		var count int32
		if was.Active && was.Decision.Write {
			count = was.Decision.Replicas
		}
		m.state = decide.Resume(count, was.SeenLive)
	}
	if !m.started {
		m.state.Broke = was.Broke
	}
	m.started, t.Policy.Interval = true, t.Install.Interval
	if t.Policy.Settings.Enabled && !was.OptedIn {
		t.optIn()
	}
	t.next.Unattended = t.Policy.Unattended
	if s := &t.Policy.Settings; s.Enabled {
		t.next.Settings, t.next.LeftOut = s.Given, s.LeftOut.SleepOnly
	}
}

func (t *tick) optIn() {
	w := &t.Workload
	replicas := max(w.BeforeOptIn, w.Replicas)
	if ours := w.Writer.IsOurs() || t.hpa() != nil && t.hpa().Raised; ours && t.refuses(StoreStatus, "") {
		// With nothing stored, each restart would take the last surge's count for the one at opt-in.
		replicas = 0
	}
	t.memory.state = decide.Resume(w.BeforeOptIn, nil)
	t.next.OptedIn, t.next.OptedInAt, t.next.OptInReplicas = true, t.now.UTC().Truncate(time.Second), replicas
	t.Policy.Settings = t.Policy.Settings.OptedInWith(replicas)
	t.Policy.Unattended = t.Status.Under(t.Policy.Settings, t.Newest)
}

// observe puts the snapshot as a decision takes it.
func (t *tick) observe() {
	w, set := &t.Workload, &t.Policy.Settings
	t.seen = decide.Observation{
		Replicas: w.Replicas, Applied: !w.Writer.Scaled, Writer: w.Writer, RollingOut: w.RollingOut, HPA: t.bounds(),
		Seen: t.Measured.Seen, Unread: t.Measured.Unread, GuardBroken: t.Measured.Guard != nil && set.Guard.Broken(*t.Measured.Guard),
	}
	if last := len(t.seen.Usage) - 1; set.Backlog.Query != "" && last >= len(set.Targets) {
		t.seen.Usage, t.seen.Backlog = t.seen.Usage[:last], t.seen.Usage[last]
	}
	if usage, own := t.seen.Usage, len(set.Targets); len(usage) > own {
		t.seen.Usage, t.seen.CPU = usage[:own], &usage[own]
	}
	if len(t.Status.Sizing.Sizes) > 0 {
		t.Policy = t.Policy.ForOwnResize(t.seen.Usage)
		if !set.MaxIsChosen() {
			// The default maximum is of pods of the template's size.
			set.MaxReplicas = min(decide.RoundUp(float64(set.MaxReplicas)*t.Status.Sizing.Shrinkage()), settings.MaxCount)
		}
	}
	t.next.Controls, t.next.HPA, t.next.HPAController = t.Controls, "", ""
	if t.Newest != nil {
		t.next.Revision = t.Newest.Revision
	}
	if hpa := t.hpa(); hpa != nil {
		t.next.HPA, t.next.HPAController, t.next.ReplacedHPA = hpa.Name, hpa.Controller, hpa.Spec
		if !t.Status.Sleep.Asleep {
			t.seen.Writer = hpa.Writer
		}
		if floor := t.Status.exportedFloor(); hpa.Exported && t.Status.HPA == hpa.Name && floor > 0 {
			t.seen.HPA.Floor = floor
		}
	}
	// The count that was remembered was of the other kind.
	if m := &t.memory; m.hpa != t.next.HPA {
		m.hpa, m.state = t.next.HPA, decide.State{Broke: m.state.Broke}
	}
}

// UntilNext is the time to the next rise or expiry. It is at most two intervals, which keeps ticks coming while Prometheus is slow.
func (r *Report) UntilNext(now time.Time) time.Duration {
	next := now.Add(2 * r.Policy.Interval)
	if r.Decided && r.Policy.Settings.Enabled {
		next, _ = r.Policy.NextRise(now, next)
	}
	return max(next.Sub(now), time.Millisecond)
}
