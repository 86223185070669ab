package tick

import (
	"fmt"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// PeakBeforeNodes returns the highest count that is planned before a node that is asked for at the next tick could be there.
func (s *Snapshot) PeakBeforeNodes(now time.Time, hpa *decide.HPA) int32 {
	return s.Policy.PeakBetween(now, now.Add(s.Policy.Settings.NodeTimeToStart+s.Install.Interval), hpa)
}

// syncPlaceholders keeps one for each pod that is planned before a new node could be there, until that pod is asked for.
// The two together never ask for more than the peak, so no node is bought twice.
func (t *tick) syncPlaceholders() {
	set, d, found := &t.Policy.Settings, &t.next.Decision, &t.Placeholders
	wanted := set.Enabled && set.NodeTimeToStart > 0
	if !t.Install.Placeholders {
		if wanted {
			t.problems.Add(problem.FeatureOff.WithFix("node-time-to-start has no effect in this install", "have the chart's placeholders.enabled set").About("placeholders"))
		}
		return
	}
	var count int32
	var toCome bool
	if wanted && d.Write {
		peak, asked := t.PeakBeforeNodes(t.now, t.seen.HPA), t.Workload.Replicas
		if t.wrote(Scale, "") {
			asked = d.Replicas
		}
		// An HPA follows a minimum late, or under KEDA perhaps never. Placeholders wait for it until their lease ends.
		toCome = peak > max(asked, d.Replicas)
		if toCome || found.Exists {
			count = max(0, peak-asked)
		}
	}
	if a := found.Allowance; a != nil && count > a.Most {
		t.problems.Add(problem.PlaceholdersCapped.From(fmt.Sprintf("it gets only %d of %d placeholders, as %s", a.Most, count, a.Why)))
		count = a.Most
	}
	if (count > 0 || found.Exists) && !t.write(Write{Kind: HoldPlaceholders, Replicas: count, Renew: toCome}) {
		return
	}
	was := t.next.Placeholders
	if count > was.Count {
		t.pendingEvents = append(t.pendingEvents, announcement("Placeholders", fmt.Sprintf("Asked for room for %d more pods, with ReplicaSet %s", count, found.Name)))
	}
	if count == was.Count && found.Made < count && t.now.Sub(was.Since) > min(2*t.Install.Interval, time.Minute) {
		t.problems.Add(problem.PlaceholdersCapped.WithFix(fmt.Sprintf("only %d of %d placeholders were admitted", found.Made, count),
			"have the chart's placeholders.limits raised, or see the Events of ReplicaSet "+found.Name))
	}
	t.next.Placeholders = was.Set(t.now, count)
}
