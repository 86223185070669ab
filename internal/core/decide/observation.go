package decide

import (
	"github.com/tidetable/tidetable/internal/core/load"
)

// An Observation is the state of a workload at one tick.
type Observation struct {
	// Replicas is spec.replicas.
	Replicas int32
	// Applied is set when a manifest wrote Replicas, rather than the scale subresource.
	Applied bool
	// Writer last set Replicas or, under an HPA, its minimum.
	Writer Writer
	load.Seen
	// CPU is the pods' usage where min-replicas is 0 and CPU is no target. It shows work in progress.
	CPU *load.Usage
	// Backlog has the waiting work as its Total, where there is such a setting.
	Backlog load.Usage
	// Unread is set in the moment between a start and the first reading of usage.
	Unread     bool
	RollingOut bool
	// GuardBroken is set while the guard's query is past its limit.
	GuardBroken bool
	// HPA is set when one scales the workload. The decision is then its minReplicas.
	HPA *HPA
}

// An HPA is the part of a HorizontalPodAutoscaler that matters here.
type HPA struct {
	// Min is its owner's minimum, and Floor its minReplicas now.
	Min, Floor, Max int32
	// Exported is set where another controller owns it, so that Floor is only a metric.
	Exported bool
	// WentToZero is set where the count is 0 by the HPA's own doing.
	WentToZero bool
}
