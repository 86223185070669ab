package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// toService is the time that a Ready pod is given to reach its Service's endpoints.
const toService = 5 * time.Second

const (
	// leastPatience is how long any pod may take before it counts as failing.
	leastPatience = 15 * time.Minute
	// A pod that turned Ready later than this may have lost its readiness and regained it, which its status does not show.
	surelyAStart = 30 * time.Minute
)

// A Pod is what Kubernetes says of one that has not ended.
type Pod struct {
	Name string
	// Template differs between the pods of a rollout.
	Template string
	// Started is when its youngest container began to run, or else Created.
	Created, Started time.Time
	// Scheduled is when it got a node, or zero if that is not known.
	Scheduled      time.Time
	Pending, Ready bool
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
	// Pods that may have been slow to start are not yet a lookahead, but a new one gets as long.
	patience := max(leastPatience, 2*lookahead)
	if started := pods.started(); len(started) > 0 {
		patience = max(patience, 2*started[0].took())
	}
	overdue := func(p Pod) bool { return now.Sub(p.Started) > patience }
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

// took is the time from having a node to being Ready.
func (p Pod) took() time.Duration { return max(0, p.Since.Sub(cmp.Or(p.Scheduled, p.Created))) }

// started returns the pods whose readiness may date from their start, the fastest first.
func (pods Pods) started() Pods {
	started := make(Pods, 0, len(pods))
	for _, p := range pods {
		if p.Ready && !p.Restarted && p.took() <= settings.MaxTimeToStart {
			started = append(started, p)
		}
	}
	slices.SortFunc(started, func(a, b Pod) int { return cmp.Compare(a.took(), b.took()) })
	return started
}

// TimeToStart returns the 90th percentile of the pods' starts, or zero if none shows one.
// A long one counts where no pod was much faster, and they did not all turn Ready together, as after an outage.
func (pods Pods) TimeToStart() time.Duration {
	started := pods.started()
	if len(started) == 0 {
		return 0
	}
	fastest, longest := started[0], leastPatience
	if fastest.took() <= surelyAStart || slices.ContainsFunc(started, func(p Pod) bool {
		return p.took() <= 5*fastest.took()/4 && p.Since.Sub(fastest.Since).Abs() > leastPatience
	}) {
		longest = max(longest, 2*fastest.took())
	}
	started = slices.DeleteFunc(started, func(p Pod) bool { return p.took() > longest })
	if len(started) == 0 {
		return 0
	}
	return min(started[(len(started)*9-1)/10].took()+toService, settings.MaxTimeToStart)
}

// Oldest returns when the oldest pod was made, or the zero time. A release is no older.
func (pods Pods) Oldest() time.Time {
	if len(pods) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(pods, func(a, b Pod) int { return a.Created.Compare(b.Created) }).Created
}
