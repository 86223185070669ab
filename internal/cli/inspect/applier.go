package inspect

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

// clockSlack allows for a laptop's clock being ahead of the cluster's.
const clockSlack = 30 * time.Second

// An ApplierState is what the Lease says of the applier.
type ApplierState string

// The states. The zero Applier is in none of them, and is taken for Unknown.
const (
	Running ApplierState = "Running"
	Absent  ApplierState = "Absent"
	// Unknown means that the Lease could not be found or read.
	Unknown ApplierState = "Unknown"
)

// An Applier is the one that serves a workload.
type Applier struct {
	State ApplierState `json:"state"`
	// Namespace holds the Lease.
	Namespace string    `json:"namespace,omitempty"`
	LastSeen  time.Time `json:"lastSeen,omitzero"`
	// Unserved is the workload's namespace, where every install is limited to others.
	Unserved string `json:"unserved,omitempty"`
}

// ReadLease says whether an applier leads. A nil Lease is one that no applier has ever taken.
func ReadLease(now time.Time, namespace string, lease *coordinationv1.Lease) Applier {
	a := Applier{State: Absent, Namespace: namespace}
	if lease == nil || lease.Spec.RenewTime == nil {
		return a
	}
	spec := lease.Spec
	a.LastSeen = spec.RenewTime.UTC().Truncate(time.Second)
	held := spec.HolderIdentity != nil && *spec.HolderIdentity != "" && spec.LeaseDurationSeconds != nil
	if held && now.Sub(a.LastSeen) <= time.Duration(*spec.LeaseDurationSeconds)*time.Second+clockSlack {
		a.State = Running
	}
	return a
}

// Absence says, of an applier that is absent, since when.
func (a Applier) Absence(now time.Time) string {
	if a.Unserved != "" {
		return "no install serves namespace " + a.Unserved
	}
	if a.LastSeen.IsZero() {
		return fmt.Sprintf("no applier has ever run in namespace %s", a.Namespace)
	}
	return fmt.Sprintf("no applier is running in namespace %s (last seen %s ago)", a.Namespace, Between(a.LastSeen, now))
}

// Between writes the time from one moment to another as kubectl writes an age.
func Between(from, to time.Time) string { return duration.HumanDuration(max(to.Sub(from), 0)) }
