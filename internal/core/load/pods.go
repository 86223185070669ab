package load

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// toService is the time that a Ready pod is given to reach its Service's endpoints.
const toService = 5 * time.Second

// A Pod is what Kubernetes says of one that has not ended.
type Pod struct {
	Name string
	// Template differs between the pods of a rollout.
	Template string
	// Started is when its youngest container began to run, or else Created.
	Created, Started time.Time
	Pending, Ready   bool
	// Since is when Ready last changed.
	Since time.Time
	// Restarted is set once a container has ended, and Down while one is not running.
	Restarted, Down bool
}

// Pods are a workload's live ones.
type Pods []Pod

// lapsed is true of a pod that was Ready since its containers last started. In any other, the condition is older than they are.
func (p Pod) lapsed() bool {
	return !p.Ready && !p.Pending && !p.Down && p.Since.Sub(p.Started) > 10*time.Second
}

// serves is also true of a pod that lost its readiness, as overloaded ones do.
func (p Pod) serves() bool { return p.Ready || p.lapsed() }

// servesSince is when traffic began to reach it.
func (p Pod) servesSince() time.Time {
	if p.Ready {
		return p.Since
	}
	return p.Started
}

// Serving returns the pods whose usage is load.
func (pods Pods) Serving() Pods {
	return slices.DeleteFunc(slices.Clone(pods), func(p Pod) bool { return !p.serves() })
}

// UnreadySince returns when each pod that runs but is not Ready became so.
func (pods Pods) UnreadySince() (times []time.Time) {
	for _, p := range pods {
		if !p.Ready && !p.Pending {
			times = append(times, p.Since)
		}
	}
	return times
}

// Failing counts the pods that have crashed, lost their readiness, or are long overdue. Pending pods count only in a
// rollout that is stuck on them, as on a bad image. Any others lack room, which a spare would lack too.
func (pods Pods) Failing(now time.Time, lookahead time.Duration) (failing int32) {
	overdue := func(p Pod) bool { return now.Sub(p.Started) > max(settings.MaxLearntTimeToStart, 2*lookahead) }
	starts, waited := map[string]bool{}, map[string]bool{}
	for _, p := range pods {
		if !p.Pending {
			starts[p.Template] = true
		} else if overdue(p) {
			waited[p.Template] = true
		}
	}
	for _, p := range pods {
		stuck := len(starts) > 0 && !starts[p.Template] && waited[p.Template]
		if stuck || !p.Ready && !p.Pending && (p.Restarted || p.lapsed() || overdue(p)) {
			failing++
		}
	}
	return failing
}

func (pods Pods) ready() (ready int32) {
	for _, p := range pods {
		if p.Ready {
			ready++
		}
	}
	return ready
}

// lost returns how many of a count have a failing pod. Where every new pod fails, replacing them all would never end,
// so it is at most as many as are Ready.
func (pods Pods) lost(replicas, failing int32) int32 {
	// A rollout's surge is beyond the count.
	return max(0, min(failing, pods.ready(), replicas-(int32(len(pods))-failing)))
}

// TimeToStart returns the 90th percentile of creation to Ready, or zero if no pod shows one.
func (pods Pods) TimeToStart() time.Duration {
	var times []time.Duration
	for _, p := range pods {
		// After a restart or a lapse, the condition no longer dates from the start.
		if p.Ready && !p.Restarted && p.Since.Sub(p.Started) <= 2*settings.MaxLearntTimeToStart {
			times = append(times, max(0, p.Since.Sub(p.Created)))
		}
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return min(times[(len(times)*9-1)/10]+toService, settings.MaxLearntTimeToStart)
}

// Oldest returns when the oldest pod was made, or the zero time. A release is no older.
func (pods Pods) Oldest() time.Time {
	if len(pods) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(pods, func(a, b Pod) int { return a.Created.Compare(b.Created) }).Created
}
