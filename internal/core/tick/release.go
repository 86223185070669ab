package tick

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
)

// Owed returns the status by which a workload is handed back from outside the applier. It is Active if anything is owed.
func (f *InForce) Owed() Status {
	status, set := f.Status, f.Policy.Settings
	if !status.OptedIn && !status.Active {
		status.Active, status.Unattended = set.Scaled() && !set.Observe, status.Under(set.OptedInWith(0), f.Newest)
	} else if status.PeakReplicas == 0 && status.Decision.Max > 0 {
		// No applier has seen a schedule with a peak. The status has the maximum that the install's defaults gave.
		status.PeakReplicas = min(f.Policy.Unattended.PeakReplicas, status.Decision.Max)
	}
	return status
}

// Release returns the writes that hand a workload back, paused or not, and says what they leave. It is for
// the release command and for an uninstall, which have no Memory and no next tick.
func Release(now time.Time, s Snapshot) (writes []Write, outcomes []string) {
	s.Status = s.Owed()
	s.Policy.Unattended = s.Status.Unattended
	t := tick{Snapshot: s, now: now, next: s.Status}
	outcome, _ := t.leaveSafe(t.giveBackForGood)
	outcomes = []string{outcome}
	for _, hpa := range t.HPAs[min(1, len(t.HPAs)):] {
		if hpa.Marked {
			t.giveBackForGood(&hpa)
			outcomes = append(outcomes, hpa.givenBack())
		}
	}
	t.next.Install, t.next.Active, t.next.Decision, t.next.Problems = "", false, decide.Decision{Reason: decide.HandedBack}, nil
	t.next.Sleep, t.next.Sizing = t.next.Sleep.Woken(now), requests.Sizing{}
	t.next.Format = StatusFormat
	t.markSleep()
	if s.ConfigMap.Exists {
		t.write(Write{Kind: StoreStatus, Status: &t.next})
	}
	return t.writes, outcomes
}
