package tick

import (
	"fmt"
	"slices"
	"strings"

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
	if (set.Resize || len(sizing.Sizes) > 0) && set.Enabled && !set.Observe && !t.Policy.Paused && !t.Policy.Unreadable {
		t.chooseSizes()
	}
	t.markSizes(sizing.Sizes)
	pods := t.Workload.Pods
	if len(sizing.Sizes) == 0 || t.Workload.RollingOut || !slices.Equal(sizing.Sizes, t.ConfigMap.Status.Sizing.Sizes) || !slices.Equal(sizing.Sizes, t.Status.Sizing.Sizes) {
		return
	}
	if slices.ContainsFunc(pods, func(p requests.Pod) bool { return p.Stuck }) {
		t.problems.Add(problem.ResizePending.WithFix("a pod's node has no room for its new size, so the count goes by its old one", "free room there, or delete that pod").About("room"))
	}
	// One round an interval leaves time to see what it did.
	if t.now.Sub(t.memory.resizedAt) < t.Install.Interval || t.refuses(Scale, "") {
		return
	}
	if due := sizing.Due(pods, t.next.Decision); len(due) > 0 && t.write(Write{Kind: ResizePods, Pods: due, Sizes: sizing.Sizes}) {
		t.memory.resizedAt = t.now
	}
}

func (t *tick) chooseSizes() {
	was := t.next.Sizing
	next, why := was.Next(requests.Signs{
		Now: t.now, Advice: t.advice(), Pods: t.Workload.Pods, Template: t.Workload.TemplateRequest, Usage: t.seen.Usage,
		Calm: requests.Calm(t.now, t.Policy, t.next.Decision) && !t.seen.GuardBroken, GuardBroken: t.seen.GuardBroken,
	})
	// The webhook gives new pods the sizes as soon as they are stored. Going back to earlier ones needs no new mark.
	if why == "" && !t.markSizes(next.Sizes) {
		return
	}
	switch {
	case why != "":
		t.news = append(t.news, Write{Kind: Warn, Problem: problem.RequestsReverted.Because(fmt.Sprintf(
			"Took back the last change of requests, as %s; none is lowered before %s: %s", why, next.HeldUntil.Format("2 Jan 15:04 MST"), describeSizes(next.Sizes)))})
	case !next.ChangedAt.Equal(was.ChangedAt):
		t.news = append(t.news, announcement("Resizing", "Pods now get "+describeSizes(next.Sizes)))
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
		// The webhook must not size the pods that the hand-back adds.
		t.next.Sizing.Sizes = owed.Restored()
		t.store(false)
		stamped = t.memory.unstored
	}
	if len(owed.Sizes) == 0 {
		owed.Sizes = t.Workload.Marks.Sizes
	}
	w := Write{Kind: ResizePods, Sizes: slices.DeleteFunc(owed.Restored(), func(size schedule.Request) bool {
		return t.Workload.TemplateRequest(size.Container, size.Resource) != size.From
	})}
	for i := 0; len(w.Sizes) > 0 && i < int(t.Workload.LivePods); i++ {
		w.Pods = append(w.Pods, i)
	}
	if (len(w.Pods) == 0 || t.write(w)) && !stamped {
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
