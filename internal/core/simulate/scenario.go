// Package simulate runs Tidetable and the HPA in a closed loop, on pods that can fail. Tidetable sees, plans and
// decides with the code that runs in a cluster, and learns from what these pods used.
package simulate

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// A Scenario is one workload's life. Times are counted from Start.
type Scenario struct {
	Start  time.Time
	Length time.Duration
	// Load is the cores that traffic asks for. The named query work shows it too.
	Load func(time.Duration) float64
	Pods Nature
	// Lag is how many ticks old a sample is, up to 3. Jitter is the most that one is off, as a share, drawn from Seed.
	Lag    int
	Jitter float64
	Seed   uint64

	// HPA scales until OptIn, and with KeepHPA after it too.
	HPA     Autoscaler
	OptIn   time.Duration
	KeepHPA bool
	// Settings are the annotations at opt-in, without their prefix.
	Settings map[string]string

	Faults []Fault
	Acts   []Act
}

// A Nature is how pods behave when nothing is wrong. Amounts are in cores.
type Nature struct {
	// Limit is zero where there is none.
	Request, Limit float64
	// FixedPart is used whatever the load, and StartUpCPU on top for a container's first minute.
	FixedPart, StartUpCPU float64
	StartTime             time.Duration
}

// A Fault lasts from one time up to another.
type Fault struct {
	Kind     FaultKind
	From, To time.Duration
	// Share is the part of the pods that it strikes: at least one, and never all.
	Share float64
	// Size multiplies the request and the limit, in a rollout or a boost.
	Size float64
}

// A FaultKind is what goes wrong.
type FaultKind string

// The faults.
const (
	Slow         FaultKind = "new pods take four times as long"
	Pending      FaultKind = "new pods stay Pending"
	Evicted      FaultKind = "pods are evicted, and new ones stay Pending"
	CrashLooping FaultKind = "pods crash-loop"
	Flapping     FaultKind = "pods are unready for 15 s every 5 minutes"
	Unready      FaultKind = "pods stay unready"
	Boosted      FaultKind = "new pods are of another size until 5 minutes after they are Ready"
	Stalled      FaultKind = "a rollout's pods stay Pending"
	Broken       FaultKind = "a rollout's pods crash-loop"
	Canary       FaultKind = "a rollout is paused"
	Blind        FaultKind = "Prometheus is down"
	Blinking     FaultKind = "Prometheus fails for 15 s every 5 minutes"
	Unscraped    FaultKind = "pods are not scraped"
)

// An Act is something that a person does.
type Act struct {
	At            time.Duration
	Pause, Resume bool
	// Restart makes the applier lose its memory.
	Restart bool
	// Scale is a count for kubectl scale, or zero.
	Scale int32
	// Key and Value change a setting. An empty value removes it.
	Key, Value string
}

// A Moment is the truth at one tick, and what was done about it.
type Moment struct {
	At time.Duration
	// Found is the count before the autoscalers' turn, and Replicas the count after it.
	Found, Replicas int32
	// Failing counts the pods that a fault keeps from serving.
	Ready, Failing int32
	// Used and Requested are the Ready pods' totals, without start-up work.
	Load, Used, Requested float64
	Throttled             bool
	// Decision is Tidetable's, once it is opted in.
	Decision decide.Decision
}

// faults are those in force at a tick.
type faults []Fault

func (sc Scenario) faultsAt(at time.Duration) (active faults) {
	for _, f := range sc.Faults {
		if at >= f.From && at < f.To {
			active = append(active, f)
		}
	}
	return active
}

// find returns the first fault of any of some kinds, or the zero Fault.
func (active faults) find(kinds ...FaultKind) Fault {
	for _, f := range active {
		if slices.Contains(kinds, f.Kind) {
			return f
		}
	}
	return Fault{}
}

func (active faults) has(kinds ...FaultKind) bool { return active.find(kinds...).Kind != "" }

// strikes returns how many of some pods a fault takes.
func (f Fault) strikes(pods int) int {
	if f.Kind == "" {
		return 0
	}
	return max(0, min(max(1, int(f.Share*float64(pods))), pods-1))
}
