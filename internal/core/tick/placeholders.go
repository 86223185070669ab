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

// holdPlaceholders keeps some for the pods that are planned before a new node could be there. It returns true while
// real pods take their place.
func (t *tick) holdPlaceholders() bool {
	set, d, found := &t.Policy.Settings, &t.next.Decision, &t.Placeholders
	wanted := set.Enabled && set.NodeTimeToStart > 0
	if !t.Install.Placeholders {
		if wanted {
			t.problems.Add(problem.FeatureOff.WithFix("node-time-to-start has no effect in this install", "have the chart's placeholders.enabled set").About("placeholders"))
		}
		return false
	}
	var ahead, count int32
	if wanted && d.Write {
		peak := t.PeakBeforeNodes(t.now, t.seen.HPA)
		asked := max(t.Workload.Replicas, d.Replicas)
		ahead = max(0, peak-asked)
		// Those that run stay until the real pods have a node, as some autoscalers remove an empty one at once.
		// Those that still wait go, as the real pods now ask for the same node.
		count = ahead + max(0, min(asked-t.Workload.Placed, found.Running))
	}
	if a := found.Allowance; a != nil && count > a.Most {
		t.problems.Add(problem.PlaceholdersCapped.From(fmt.Sprintf("it gets only %d of %d placeholders, as %s", a.Most, count, a.Why)))
		ahead, count = min(ahead, a.Most), a.Most
	}
	if (count > 0 || found.Exists) && !t.write(Write{Kind: HoldPlaceholders, Replicas: count, Renew: ahead > 0}) {
		return false
	}
	was := t.next.Placeholders
	if count > was.Count {
		t.news = append(t.news, announcement("Placeholders", fmt.Sprintf("Asked for room for %d more pods, with Job %s", count, found.Job)))
	}
	if count == was.Count && found.Made < count && t.now.Sub(was.Since) > min(2*t.Install.Interval, time.Minute) {
		t.problems.Add(problem.PlaceholdersCapped.WithFix(fmt.Sprintf("only %d of %d placeholders were admitted", found.Made, count),
			"have the chart's placeholders.limits raised, or see the Events of Job "+found.Job))
	}
	t.next.Placeholders = was.Set(t.now, count)
	return count > ahead
}
