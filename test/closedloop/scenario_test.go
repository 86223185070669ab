// Package closedloop runs Tidetable and the HPA in a closed loop, on pods that can fail. Tidetable sees, plans and
// decides with the code that runs in a cluster, its writes are performed on a model of one, and it learns from what these pods used.
package closedloop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// Tick is the time between decisions.
const Tick = simulate.Tick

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
	HPA     simulate.Autoscaler
	OptIn   time.Duration
	KeepHPA bool
	// Settings are the annotations at opt-in, without their prefix.
	Settings map[string]string

	Faults []Fault
	Acts   []Act
	// Wrong, if set, spoils what Tidetable has done at a tick.
	Wrong func(*cluster, Moment)
	// WrongWrites, if set, spoils the writes before they are performed.
	WrongWrites func([]tick.Write, tick.Report) []tick.Write
}

// A Nature is how pods behave when nothing is wrong. Amounts are in cores.
type Nature struct {
	// Limit is zero where there is none.
	Request, Limit float64
	// FixedPart is used whatever the load, and StartUpCPU on top for a container's first minute.
	FixedPart, StartUpCPU float64
	StartTime             time.Duration
	// Heap is the share of its memory request that a pod uses at rest.
	Heap float64
	// Knee is the share of the CPU request past which latency breaks the guard.
	Knee float64
	// Job makes it a worker, whose pods each do one job of that length at a time. Only so many as Partitions get any, if that is set.
	Job        time.Duration
	Partitions int32
}

// A Fault lasts from one time up to another.
type Fault struct {
	Kind     FaultKind
	From, To time.Duration
	// Share is the part of the pods that it strikes: at least one, and never all.
	Share float64
	// Size multiplies the request and the limit, in a rollout or a boost, or else the knee. Of a quota, it is the cores.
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
	Quota        FaultKind = "a quota allows only a few more pods"
	SlowBackend  FaultKind = "latency is high whatever the load"
	NoLatency    FaultKind = "the guard's query has no value"
	MovedKnee    FaultKind = "a release moves the load at which the guard breaks"
	Reverting    FaultKind = "a GitOps tool applies its manifest every 3 minutes"
	Echoing      FaultKind = "a GitOps tool applies the HPA's minimum that it last read, every minute"
	Down         FaultKind = "the autoscaler does not run"
	NoConfigMaps FaultKind = "ConfigMaps are refused"
	NoScales     FaultKind = "the count is refused"
	NoMinimums   FaultKind = "the HPA's minimum is refused"
	NoMarks      FaultKind = "the workload's marks are refused"
	NoResizes    FaultKind = "resizes are refused"
	OneSize      FaultKind = "a policy refuses new pods that are not of the template's size"
	SmallNodes   FaultKind = "no node holds a pod that is larger than the template's"
	LowMemory    FaultKind = "pods nearly fill the template's memory, and every 5 minutes one that is above its request is evicted"
)

// An Act is something that a person does, or that happens once.
type Act struct {
	At            time.Duration
	Pause, Resume bool
	// Pin lasts until a Resume.
	Pin int32
	// Scale is a count for kubectl scale, or zero.
	Scale int32
	// Key and Value change a setting. An empty value removes it.
	Key, Value string
	// Restart makes the applier lose its memory now, and CrashAfter once it has made so many more writes.
	Restart    bool
	CrashAfter int
	// LoseConfigMap deletes it.
	LoseConfigMap bool
	Leave         WayOut
}

// A WayOut ends Tidetable's part.
type WayOut string

// The ways out.
const (
	OptOut    WayOut = "all annotations are removed"
	Observe   WayOut = "mode becomes observe"
	Release   WayOut = "it is released"
	Uninstall WayOut = "Tidetable is uninstalled"
)

// A Moment is the truth at one tick, and what was done about it.
type Moment struct {
	At time.Duration
	// Found is the count before the autoscalers' turn, and Replicas the count after it.
	Found, Replicas int32
	// Floor is the minimum of an HPA, or zero.
	Floor int32
	// Failing counts the pods that a fault keeps from serving.
	Ready, Failing int32
	// Used and Requested are the Ready pods' totals, without start-up work. Size is the request of a new pod.
	Load, Used, Requested, Size float64
	Throttled                   bool
	// Started counts a worker's jobs, and Late those that had waited for too long.
	Started, Late int
	// Slow is set where load breaks the guard.
	Slow bool
	// These are what people have asked for. Invalid is set while a setting is mistyped, and Ceiling applies if Capped is.
	Paused, Invalid, Capped, Left bool
	Pin, Ceiling                  int32
	// Decision is Tidetable's, if it made one.
	Decision decide.Decision
	// Headroom is the cores that cpu=auto keeps free for its service level.
	Headroom float64
	// KeptAway is set while a pod is refused or Pending for its size alone, and Evicted where one has just been evicted for it.
	KeptAway, Evicted bool
	// Restless is set where its writes kept bringing more.
	Restless bool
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

func (sc Scenario) kneeAt(at time.Duration) float64 {
	return sc.Pods.Knee * cmp.Or(sc.faultsAt(at).find(MovedKnee).Size, 1)
}

// strikes returns how many of some pods a fault takes.
func (f Fault) strikes(pods int) int {
	if f.Kind == "" {
		return 0
	}
	return max(0, min(max(1, int(f.Share*float64(pods))), pods-1))
}

// String leaves out the fields that are not set.
func (a Act) String() string {
	type plain Act
	return strings.Join(slices.DeleteFunc(strings.Fields(strings.Trim(fmt.Sprintf("%+v", plain(a)), "{}")), func(field string) bool {
		return strings.HasSuffix(field, ":") || strings.HasSuffix(field, ":0") || strings.HasSuffix(field, ":false")
	}), ",")
}

// hits spreads a fault over pods of all ages, so that adding a pod strikes none that was sound. The oldest is 0.
func (f Fault) hits(age int) bool {
	return f.Kind != "" && (age == 1 || int(float64(age+1)*f.Share) > int(float64(age)*f.Share))
}
