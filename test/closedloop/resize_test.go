package closedloop

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// oversized gives pods five times the request that their load needs, and a minimum that they idle at.
func oversized(sc Scenario) Scenario {
	sc.Pods.Request, sc.Pods.Limit, sc.KeepHPA = 5, 8*sc.Pods.Limit, false
	var peak float64
	for at := time.Duration(0); at < day; at += time.Hour {
		peak = max(peak, sc.Load(at))
	}
	sc.HPA.Min = max(2, int32(peak/target))
	sc.Settings["requests"], sc.Settings["history"], sc.Settings["min-replicas"] = "auto", "4d", fmt.Sprint(sc.HPA.Min)
	return sc
}

func TestOversizedPodsShrinkAndFollowTheirSchedule(t *testing.T) {
	sc := oversized(healthy(stairs(13.5, 2*time.Hour)))
	sc.Pods.FixedPart = 0.05
	run := Run(sc).moments
	var before, after float64
	for i := int(optIn/Tick) + 1; i < len(run); i++ {
		m := run[i]
		before, after = before+run[i-int(day/Tick)].Requested, after+m.Requested
		if m.Used > m.Requested || m.Decision.Hold == decide.RequestsChanged {
			t.Fatalf("it was short or held: %+v", m)
		}
	}
	if last := run[len(run)-1]; after > 0.3*before || last.Decision.PlannedBy != decide.Scheduled {
		t.Errorf("it reserved %.2f of the day before, and ends as %+v", after/before, last)
	}
}
