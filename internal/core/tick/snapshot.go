package tick

import (
	"encoding/json"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/schedule"
)

// A Snapshot is all that has been read and measured of one workload.
type Snapshot struct {
	Install  Install
	Workload Workload
	// HPAs are in order of their names. The minimum that moves is the first one's.
	HPAs []HPA
	InForce
	Measured     Measured
	Placeholders Placeholders
}

// An Install is the one that decides.
type Install struct {
	// Namespace tells it from another, and may be "".
	Namespace string
	Interval  time.Duration
	// Resize and Placeholders are set where the chart has turned those on.
	Resize, Placeholders bool
}

// A Workload is a Deployment or the like, and its pods.
type Workload struct {
	// Arg names it to a command, and Claimant names what its count belongs to.
	Namespace, Arg, Claimant string
	Replicas                 int32
	// BeforeOptIn is the count that it ran until the apply that opted it in, or zero.
	BeforeOptIn int32
	Marks       Marks
	Writer      decide.Writer
	// Unobserved is set until its controller has seen its last edit, which may start a rollout.
	RollingOut, Unobserved bool
	// Refusal says why the API server will not create its pods. OverQuota is set where that is only for what they request.
	Refusal               string
	OverQuota             bool
	NamespaceUnread       bool
	LivePods, Terminating int32
	// These are needed only where pods are or were resized. KilledAt is when one last ran out of memory, or was evicted for it.
	KilledAt        time.Time
	Pods            []requests.Pod
	TemplateRequest func(container, resource string) float64
}

// Marks are what the workload itself shows of what it is owed, so that losing the ConfigMap strands nothing.
type Marks struct {
	// WakeReplicas is the count to wake with, or zero for a 0 that is not Tidetable's.
	WakeReplicas int32
	// Lookahead is how early to wake, as no pod is left to show it.
	Lookahead time.Duration
	// Sizes are the requests that its pods may have in place of the template's.
	Sizes []schedule.Request
}

// An HPA is one that scales the workload.
type HPA struct {
	decide.HPA
	Name string
	// Controller names an owner that would undo a write.
	Controller string
	// Writer last set its minimum.
	Writer decide.Writer
	// Marked is set while it holds a saved minimum, Raised while that is not in force, and Spent once it is of no more use.
	Marked, Raised, Spent bool
	// MayEcho is set where its tool's sync can put back a minimum that Tidetable set earlier, and Echoed where one has.
	MayEcho, Echoed bool
	// ByUtilization lists the resources whose request it divides by.
	ByUtilization []string
	// Spec is as its owner wrote it.
	Spec json.RawMessage
	// FloorAdvice says how a floor can reach it if it has a Controller.
	FloorAdvice string
	// CPUShare is its target as a share of the request, or zero.
	CPUShare float64
}

// Measured is what the pods and their samples show.
type Measured struct {
	// Seen has the usage of each target, then of CPU where only that shows work in progress, and last of a backlog.
	load.Seen
	// Unread is set in the moment between a start and the first reading.
	Unread bool
	// Guard is the value of the guard's query, or nil. NoGuard then says why, once it has been asked for.
	Guard   *float64
	NoGuard string
	// Problems are what is wrong with the readings.
	Problems problem.List
}

// Placeholders are the workload's.
type Placeholders struct {
	// Name is the one that their ReplicaSet has or would have, with its namespace.
	Name   string
	Exists bool
	// Made counts those that admission has not refused.
	Made int32
	// Allowance is nil where none are wanted, or it could not be read.
	Allowance *Allowance
}

// An Allowance is the most placeholders that a workload may have. Why says so with its fix.
type Allowance struct {
	Most int32
	Why  string
}

// Asleep is true of a count of 0 that is Tidetable's own.
func (s *Snapshot) Asleep() bool { return s.Status.Sleep.Asleep && s.Workload.Replicas == 0 }

// WatchesGuard reports whether the guard's query is to be read.
func (s *Snapshot) WatchesGuard() bool {
	set := &s.Policy.Settings
	return set.Enabled && set.Guard.Query != "" && (set.IsAuto() || set.Resize) && !s.Asleep()
}

// hpa returns the one whose minimum moves, or nil.
func (s *Snapshot) hpa() *HPA {
	if len(s.HPAs) == 0 {
		return nil
	}
	return &s.HPAs[0]
}

// bounds is hpa as a decision takes it.
func (s *Snapshot) bounds() *decide.HPA {
	if len(s.HPAs) == 0 {
		return nil
	}
	return new(s.HPAs[0].HPA)
}
