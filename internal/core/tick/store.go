package tick

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// storeIfDue stores at once a change that matters, and later what moves with live usage at every tick.
func (t *tick) storeIfDue() {
	was, is := &t.Status, &t.next
	is.Lookahead.Duration, is.Delay.Duration, is.Floor = t.Policy.Lookahead(), t.Policy.Delay(), 0
	if is.HPAController != "" {
		is.Floor = t.floor()
	}
	d, problems := is.Decision, is.Problems
	if t.Measured.Unread {
		// In the moment before the first reading, the hold is no news.
		d.Reason, d.Hold, problems = was.Decision.Reason, was.Decision.Hold, was.Problems
	}
	adopts := t.ConfigMap.Orphan && t.Policy.Settings.Enabled
	urgent := was.Format == 0 || adopts || !sameFacts(was, is) || !slices.EqualFunc(was.Problems, problems, sameWords)
	age := t.now.Sub(was.At)
	switch {
	case urgent || was.Decision != d && withoutLiveUsage(was.Decision) != withoutLiveUsage(d):
	case age >= 4*t.Install.Interval && (was.Decision.Reason != d.Reason || was.Decision.Replicas != d.Replicas):
	case age >= 20*t.Install.Interval && (was.Decision.Terms != d.Terms || was.Lookahead != is.Lookahead || was.Delay != is.Delay):
	default:
		return
	}
	if t.Policy.Settings.Enabled {
		t.noteUsage()
	}
	t.store(!urgent)
}

// sameFacts compares all that does not follow from live usage. A time that was read back differs in memory from
// the clock's, and each write that == caused would bring the next.
func sameFacts(a, b *Status) bool {
	return a.Install == b.Install && a.Answered == b.Answered && a.OptedIn == b.OptedIn && a.OptedInAt.Equal(b.OptedInAt) && a.OptInReplicas == b.OptInReplicas &&
		a.LeftOut == b.LeftOut && a.Active == b.Active && a.Unattended == b.Unattended && maps.Equal(a.Settings, b.Settings) &&
		a.HPA == b.HPA && a.HPAController == b.HPAController && a.Floor == b.Floor && bytes.Equal(a.ReplacedHPA, b.ReplacedHPA) &&
		a.Controls.Equal(b.Controls) && a.Broke.Equal(b.Broke) && a.Sleep.Equal(b.Sleep) && a.Sizing.Equal(b.Sizing) &&
		a.Placeholders.Count == b.Placeholders.Count &&
		// These creep with usage, and what matters is which targets have one.
		maps.EqualFunc(a.SeenLive, b.SeenLive, func(_, _ float64) bool { return true })
}

func sameWords(a, b problem.Problem) bool { return a.Code == b.Code && a.Message == b.Message }

func withoutLiveUsage(d decide.Decision) decide.Decision {
	kept := decide.Decision{Write: d.Write, Hold: d.Hold, Terms: decide.Terms{PlannedBy: d.PlannedBy, Window: d.Window, Min: d.Min, Max: d.Max, MinIsDefault: d.MinIsDefault}}
	if d.Write {
		kept.Replicas = d.Replicas
	}
	if !d.Reason.IsRoutine() {
		kept.Reason = d.Reason
	}
	return kept
}

func (t *tick) noteUsage() {
	t.next.Usage = nil
	if !t.Policy.Settings.Scaled() || !t.hasOwnPods() {
		return
	}
	for _, u := range t.seen.Usage {
		u = t.Policy.Aim(t.now, t.memory.state.Broke, u)
		status := StatusOf(u)
		if fixed, leftOut := t.memory.state.Parts.LeftOut(t.Policy.Schedule, u); leftOut {
			status.LeftOutAt = fixed
		}
		t.next.Usage = append(t.next.Usage, status)
	}
}

// store keeps in memory a status that cannot be written.
func (t *tick) store(canWait bool) {
	t.next.At, t.next.Format = t.now.UTC().Truncate(time.Second), StatusFormat
	t.next.Changes = t.next.withChange(t.now)
	// No ConfigMap is made for a workload that has opted out.
	storable := t.ConfigMap.Exists || t.Policy.Settings.Enabled
	t.memory.unstored = !storable || !t.write(Write{Kind: StoreStatus, Status: new(t.next), Annotations: t.ControlAnnotations, CanWait: canWait})
	t.announceChanges()
	t.writes, t.pendingEvents = append(t.writes, t.pendingEvents...), nil
	t.Status, t.memory.status = t.next, t.next
}
