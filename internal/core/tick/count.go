package tick

import (
	"fmt"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// count decides the count, or an HPA's minimum, and writes it.
func (t *tick) count() {
	unstored := t.memory.unstored || t.refuses(StoreStatus, "")
	t.Policy.HandBackUnstored = unstored && !t.ConfigMap.Status.Active
	t.Policy.MustStayAwake = !t.Asleep() && (unstored || t.refuses(MarkAsleep, ""))
	d, state := decide.Step(t.now, t.Policy, t.memory.state, t.seen)
	t.next.Decision = d

	done := true
	switch {
	case d.Write:
		t.storeWhatIsOwed()
		done = t.writeCount()
	case d.Wake:
		done = t.scale(d.Replicas)
	case d.HandBack:
		done = t.handBack()
	}
	if done {
		t.memory.state = state
	}
	if woken := t.wrote(Scale, "") && !d.Sleep; woken || done && !t.next.Active && !d.Write {
		t.next.Sleep = t.next.Sleep.Woken(t.now)
	} else if done || t.Workload.Replicas > 0 {
		t.next.Sleep = t.Policy.SleepAfter(t.now, t.Workload.Replicas, d)
	}
	// These have happened, even if the status is then refused.
	t.memory.status.Active, t.memory.status.Sleep = t.next.Active, t.next.Sleep
}

// storeWhatIsOwed comes before the first scale and before a 0, so that a restarted applier still hands back and wakes.
func (t *tick) storeWhatIsOwed() {
	stored, fallsAsleep := &t.ConfigMap.Status, t.next.Decision.Sleep && !t.Asleep()
	t.next.Active = true
	if fallsAsleep {
		t.next.Sleep = t.Policy.SleepAfter(t.now, t.Workload.Replicas, t.next.Decision)
		t.markSleep()
	}
	if !stored.Active || stored.Install != t.Install.Namespace || fallsAsleep && !stored.Sleep.Asleep {
		t.store(false)
	}
}

// writeCount returns false if a write is refused.
func (t *tick) writeCount() bool {
	d, hpa := &t.next.Decision, t.hpa()
	if d.Reason == decide.Contested {
		return true
	}
	if hpa != nil && hpa.Exported && !t.Asleep() {
		return t.closeGapToFloor()
	}
	// The count comes first, so that a minimum that is refused keeps nothing asleep.
	if count, due := d.Count(t.Workload.Replicas, hpa != nil, t.Policy.Sleep.Asleep); due && !t.scale(count) {
		return false
	}
	if hpa == nil || hpa.Exported || d.Sleep || d.Replicas == hpa.Floor {
		return true
	}
	return t.change(Write{Kind: MoveMinimum, HPA: hpa.Name, Replicas: d.Replicas}, "Moved the minimum of HPA "+hpa.Name, hpa.Floor)
}

// closeGapToFloor adds the pods that an HPA would not, since it ignores a metric within its tolerance. That is done
// once for each floor, so that an HPA which does not follow the metric is not fought.
func (t *tick) closeGapToFloor() bool {
	const hpaTolerance = 1.1
	floor, count := t.next.Decision.Replicas, t.Workload.Replicas
	if floor != t.memory.closedTo {
		t.memory.closedTo = 0
	}
	if count >= floor || float64(floor) > hpaTolerance*float64(count)+1e-9 || t.memory.closedTo == floor {
		return true
	}
	done := t.scale(floor)
	if done {
		t.memory.closedTo = floor
	}
	return done
}

func (t *tick) scale(count int32) bool {
	if count == t.Workload.Replicas {
		return t.write(Write{Kind: Scale, Replicas: count})
	}
	return t.change(Write{Kind: Scale, Replicas: count}, "Scaled", t.Workload.Replicas)
}

func (t *tick) change(w Write, what string, from int32) bool {
	d := &t.next.Decision
	w.Reason = string(d.Reason)
	if !t.write(w) {
		return false
	}
	why := d.Reason.Meaning()
	if d.Wake {
		why = "its sleep has ended, and nothing more is changed while it is paused"
	}
	t.announce(w.Reason, fmt.Sprintf("%s from %d to %d: %s (%s)", what, from, w.Replicas, why, describeTerms(d.Terms)))
	return true
}

// markSleep has the workload show whether its 0 is Tidetable's, and the count that a lost status would have woken it with.
func (t *tick) markSleep() {
	var count int32
	switch {
	case !t.next.Sleep.Asleep:
	case t.wrote(Scale, ""):
		// A mark is set only on the workload as it was read.
		return
	case t.Policy.Settings.LeftOut.SleepOnly:
		count = t.next.DefaultReplicas
	default:
		count = max(1, t.next.DefaultReplicas, t.next.OptInReplicas)
	}
	if count != t.Workload.Marks.WakeReplicas && t.write(Write{Kind: MarkAsleep, Replicas: count, Lookahead: t.next.Sleep.Lookahead.Duration}) {
		t.Workload.Marks.WakeReplicas = count
	}
}

// floor is the minimum that Tidetable keeps for an HPA, or zero. A pause freezes it.
func (t *tick) floor() int32 {
	switch d := &t.next.Decision; {
	case t.seen.HPA == nil || !t.next.Active || d.Reason == decide.ScaledToZero:
		return 0
	case d.Write:
		return d.Replicas
	}
	return t.seen.HPA.Floor
}

func describeTerms(terms decide.Terms) string {
	text := fmt.Sprintf("planned %d", terms.Planned)
	if terms.PlannedBy == decide.DefaultReplicas {
		text = fmt.Sprintf("default %d", terms.Planned)
	}
	if terms.LiveTarget != "" {
		text += fmt.Sprintf(", live %d for %s", terms.Live, terms.LiveTarget)
	}
	if terms.Window > 0 {
		text += fmt.Sprintf(", window %d", terms.Window)
	}
	if terms.Spare > 0 {
		text += fmt.Sprintf(", and %d for failing pods", terms.Spare)
	}
	return text
}
