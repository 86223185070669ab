package tick

import (
	"fmt"
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
)

// HandedBack begins the Event of a hand-back.
const HandedBack = "Tidetable no longer scales it: "

// handBack returns false if a write that it needs is refused.
func (t *tick) handBack() bool {
	outcome, done := t.leaveSafe(t.giveBack)
	if !done {
		return false
	}
	t.announce(string(decide.HandedBack), HandedBack+outcome)
	t.next.Active, t.next.Decision.HandBack = false, false
	t.next.Sizing, t.memory.status.Sizing = requests.Sizing{}, requests.Sizing{}
	if !t.Policy.Settings.Enabled {
		t.next.Decision = decide.Decision{Reason: decide.HandedBack}
	}
	return true
}

// leaveSafe makes the writes that leave a workload safe without Tidetable, and says what they leave. It is harmless to repeat.
func (t *tick) leaveSafe(giveBack func(*HPA) bool) (outcome string, done bool) {
	t.restoreSizes()
	current, hpa, needs := t.Workload.Replicas, t.hpa(), t.Policy.Unattended
	left := t.Policy.ScaleRules.HandBack(current, needs.Count(hpa != nil), t.Status.Sleep.Asleep)
	switch {
	case hpa != nil && (current > 0 || left == 0):
		left, outcome = current, hpa.givenBack()
	case hpa != nil:
		left = min(max(left, hpa.Min), hpa.Max)
		outcome = fmt.Sprintf("woken to %d replicas, and %s", left, hpa.givenBack())
	case left == current:
		outcome = fmt.Sprintf("left at %d replicas", left)
	case current == 0 && t.Policy.Settings.LeftOut.SleepOnly:
		outcome = fmt.Sprintf("woken to the %d replicas that it had", left)
	case left > needs.DefaultReplicas && left == needs.PeakReplicas:
		outcome = fmt.Sprintf("scaled from %d to the %d replicas that the last week's peak needed, as nothing else scales it", current, left)
	default:
		outcome = fmt.Sprintf("scaled from %d to the default of %d replicas", current, left)
	}
	// The count comes first, so that a minimum that is refused keeps nothing asleep.
	if left != current && !t.write(Write{Kind: Scale, Replicas: left}) {
		return "", false
	}
	return outcome, hpa == nil || !hpa.Marked || giveBack(hpa)
}

// giveBack leaves the marks for as long as an echo may come. The sync that opts a workload out may have read the raised
// minimum, and with no marks that would pass for the owner's for good.
func (t *tick) giveBack(hpa *HPA) bool {
	if !hpa.awaitsEcho() {
		return t.giveBackForGood(hpa)
	}
	return hpa.Floor == hpa.Min && !hpa.Raised || t.write(Write{Kind: MoveMinimum, HPA: hpa.Name, Replicas: hpa.Min})
}

func (t *tick) giveBackForGood(hpa *HPA) bool { return t.write(Write{Kind: GiveBack, HPA: hpa.Name}) }

func (h *HPA) awaitsEcho() bool { return h.Marked && h.MayEcho && !h.Spent }

func (h *HPA) givenBack() string { return GivenBack(h.Name, h.Min) }

// GivenBack says what a GiveBack leaves.
func GivenBack(hpa string, minimum int32) string {
	return fmt.Sprintf("HPA %s has its own minimum of %d", hpa, minimum)
}

// giveBackUnused restores every minimum but the one that is being moved. It also drops what was saved before the
// owner's last edit, which would otherwise pass for current once the two values met again.
func (t *tick) giveBackUnused() {
	set := &t.Policy.Settings
	for i := range t.HPAs {
		hpa := &t.HPAs[i]
		moved := i == 0 && !hpa.Exported && t.Policy.ScaleRules.NoWrite == "" && (t.next.Active || set.Scaled() && !set.Observe)
		switch {
		case t.wrote(MoveMinimum, hpa.Name) || t.wrote(GiveBack, hpa.Name):
		case hpa.Marked && (!moved || hpa.Spent):
			if t.giveBack(hpa) && hpa.Floor != hpa.Min {
				t.announce(string(decide.HandedBack), hpa.givenBack()+" again")
			}
		case hpa.Echoed:
			// Once it is old, an echo that is left standing would pass for the owner's.
			t.write(Write{Kind: MoveMinimum, HPA: hpa.Name, Replicas: hpa.Floor})
		case hpa.Writer.IsOurs():
			// A crash came between the two patches of a minimum, or release 0.1 made only the first.
			t.write(Write{Kind: Disown, HPA: hpa.Name})
		}
	}
}

// leave is the tick of a workload that is not opted in and is owed nothing, and returns true if it is the last. Its
// ConfigMap stays, so that an opt-in that a rollout undo dropped comes back to its schedule and its controls.
func (t *tick) leave() bool {
	t.giveBackUnused()
	t.syncPlaceholders()
	t.resize()
	// A mistyped opt-in would otherwise be silent.
	t.problems.Add(DiagnoseSettings(t.Policy.Settings)...)
	t.warnOfProblems()
	was := &t.Status
	t.next = Status{
		Controls: was.Controls, Revision: was.Revision, Sleep: was.Sleep.Woken(t.now),
		LeftOut: t.Policy.Settings.LeftOut.Cause != "", Decision: decide.Decision{Reason: t.Policy.NotOptedIn()},
	}
	if was.OptedIn || t.ConfigMap.Status.OptedIn {
		t.store(false)
	}
	t.markSleep()
	return len(t.problems) == 0 && len(t.Workload.Marks.Sizes) == 0 && !slices.ContainsFunc(t.HPAs, func(h HPA) bool { return h.awaitsEcho() })
}
