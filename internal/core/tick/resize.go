package tick

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/schedule"
)

// resize chooses the requests, and brings running pods to those that are stored, so that a hand-back can always undo them.
// A new choice thus waits for the next tick, whose count is decided for it.
func (t *tick) resize() {
	set, sizing := &t.Policy.Settings, &t.next.Sizing
	if set.Enabled && set.Resize && !t.Install.Resize {
		t.problems.Add(problem.FeatureOff.WithFix("requests: auto has no effect in this install", "have the chart's requests.enabled set").About("requests"))
	}
	if !t.next.Active {
		if len(t.Workload.Marks.Sizes) > 0 && !t.wrote(ResizePods, "") {
			t.restoreSizes()
		}
		return
	}
	if len(sizing.Sizes)+len(sizing.Before) == 0 && !set.Resize {
		t.markSizes(nil)
		return
	}
	observed := t.observePods()
	if set.Enabled && !set.Observe && !t.Policy.Paused {
		t.chooseSizes(observed)
	}
	t.markSizes(sizing.Given(observed))
	if len(sizing.Sizes) > 0 && slices.ContainsFunc(observed.Pods, func(p requests.Pod) bool { return p.Stuck }) {
		t.problems.Add(problem.ResizePending.WithFix("a pod's node has no room for its new size, so the count goes by its old one", "free room there, or delete that pod").About("room"))
	}
	d := t.next.Decision
	// One round an interval leaves time to see what it did.
	if !d.Write || t.now.Sub(t.memory.resizedAt) < t.Install.Interval {
		return
	}
	d.Write = slices.Equal(sizing.Sizes, t.ConfigMap.Status.Sizing.Sizes) && slices.Equal(sizing.Sizes, t.Status.Sizing.Sizes) && !t.refuses(Scale, "")
	if due := sizing.Due(observed, d); len(due) > 0 && t.write(Write{Kind: ResizePods, Resizes: due}) {
		t.memory.resizedAt = t.now
	}
}

func (t *tick) observePods() requests.Observation {
	w, patience := &t.Workload, 2*t.Install.Interval
	return requests.Observation{
		Now: t.now, Advice: t.advice(), Pods: w.Pods, Template: w.TemplateRequest, RollingOut: w.RollingOut || w.Unobserved, KilledAt: w.KilledAt, Usage: t.seen.Usage,
		PodsRefused: t.lacksPods(patience) || w.Refusal != "", OverQuota: w.OverQuota, ResizeRefused: t.isRefusedByAdmission(ResizePods), Patience: patience,
		MayShrink: requests.MayShrink(t.now, t.Policy, t.next.Decision) && !t.seen.GuardBroken, GuardBroken: t.seen.GuardBroken,
	}
}

// lacksPods is for a StatefulSet, which has no condition to say that its pods are refused. It may be waiting for the last one to be Ready.
func (t *tick) lacksPods(patience time.Duration) bool {
	w, rules := &t.Workload, &t.Policy.ScaleRules
	waits := rules.InTurn && slices.ContainsFunc(w.Pods, func(p requests.Pod) bool { return !p.Ready })
	if !rules.Numbered || waits || w.LivePods+w.Terminating >= w.Replicas {
		t.memory.lacksPodsSince = time.Time{}
		return false
	}
	t.memory.lacksPodsSince = cmp.Or(t.memory.lacksPodsSince, t.now)
	return t.now.Sub(t.memory.lacksPodsSince) >= patience+rules.Pause
}

func (t *tick) chooseSizes(observed requests.Observation) {
	was := t.next.Sizing.Dated(t.now)
	next, why := was.Next(observed)
	switch trial := next.Trial(observed); {
	case why != "":
		// Going back to earlier sizes needs no trial and no new mark.
		t.pendingEvents = append(t.pendingEvents, Write{Kind: Warn, Problem: problem.RequestsReverted.Because(fmt.Sprintf(
			"Took back the requests, as %s; they are not tried again before %s: %s", why, next.HeldUntil.Format("2 Jan 15:04 MST"), describeSizes(next.Sizes)))})
	case next.ChangedAt.Equal(was.ChangedAt):
	// The webhook gives new pods the sizes as soon as they are stored, so both of these come first.
	case len(trial) > 0 && !t.write(Write{Kind: TryResize, Resizes: trial}):
		if t.isRefusedByAdmission(TryResize) {
			t.next.Sizing = was.Refused(t.now)
		}
		return
	case !slices.Equal(next.Sizes, next.Restored()) && !t.markSizes(next.Given(observed)):
		return
	default:
		t.pendingEvents = append(t.pendingEvents, announcement("Resizing", "Pods now get "+describeSizes(next.Sizes)))
	}
	t.next.Sizing = next
}

// markSizes returns false if that is refused.
func (t *tick) markSizes(sizes []schedule.Request) bool {
	if slices.Equal(sizes, t.Workload.Marks.Sizes) {
		return true
	}
	done := t.write(Write{Kind: MarkSizes, Sizes: sizes})
	if done {
		t.Workload.Marks.Sizes = sizes
	}
	return done
}

// advice is nil where the template's sizes are wanted.
func (t *tick) advice() *schedule.Requests {
	inForce := t.Policy.Schedule
	switch {
	case !t.Policy.Settings.Resize || !t.Install.Resize:
		return nil
	case inForce == nil && !t.Controls.RolledBack():
		// A ConfigMap that was deleted is no reason to resize.
		return &schedule.Requests{Sizes: t.next.Sizing.Sizes}
	case inForce == nil || inForce.Requests == nil:
		return nil
	}
	advice := *inForce.Requests
	for _, why := range advice.LeftAlone {
		t.problems.Add(problem.RequestsLeftAlone.From(why).About(why))
	}
	// An HPA may have come since the advice.
	advice.Sizes = slices.DeleteFunc(slices.Clone(advice.Sizes), func(size schedule.Request) bool {
		return slices.ContainsFunc(t.HPAs, func(hpa HPA) bool { return slices.Contains(hpa.ByUtilization, size.Resource) })
	})
	return &advice
}

// restoreSizes gives all pods the template's requests at once. Where the cluster cannot, they get them as they are replaced.
// The mark stays until all have them and the webhook gives no others, so that this is tried again after the hand-back.
func (t *tick) restoreSizes() {
	owed, stored := t.Status.Sizing, t.ConfigMap.Status.Sizing
	stamped := !slices.Equal(stored.Restored(), stored.Sizes)
	if stamped && len(owed.Sizes) > 0 {
		// The webhook must not size the pods that the hand-back adds. After a crash, Before says which sizes are still to be undone.
		t.next.Sizing.Sizes, t.next.Sizing.Before = owed.Restored(), slices.Concat(owed.Sizes, owed.Before)
		t.store(false)
		stamped = t.memory.unstored
	}
	w := &t.Workload
	observed := requests.Observation{Pods: w.Pods, Template: w.TemplateRequest, RollingOut: w.RollingOut || w.Unobserved}
	back := requests.Sizing{Before: slices.Concat(owed.Sizes, owed.Before, w.Marks.Sizes)}
	// Undoing a rollout to a size that Tidetable gave would leave the old pods with it.
	undoable := slices.ContainsFunc(back.Given(observed), func(size schedule.Request) bool { return w.TemplateRequest(size.Container, size.Resource) == size.To })
	if due := back.Due(observed, decide.Decision{}); (len(due) == 0 || t.write(Write{Kind: ResizePods, Resizes: due})) && !stamped && !undoable {
		t.markSizes(nil)
	}
}

func describeSizes(sizes []schedule.Request) string {
	var texts []string
	for _, size := range sizes {
		texts = append(texts, size.String())
	}
	return strings.Join(texts, "; ")
}
