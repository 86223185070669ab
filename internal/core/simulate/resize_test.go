package simulate

import (
	"errors"
	"fmt"
	"slices"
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

func checkResizing(t *testing.T, s story) {
	s.Acts = slices.DeleteFunc(s.Acts, func(a Act) bool { return a.Key == "min-replicas" })
	s.Scenario = oversized(s.Scenario)
	s.Acts = append(s.Acts, Act{At: s.Length - time.Hour, Key: "requests", Value: "keep"})
	run := Run(s.Scenario)
	err := s.everyFallIsSafe(run)
	for i := int(s.OptIn / Tick); i < len(run); i++ {
		before, m := run[i-1], run[i]
		shrank := m.Ready >= before.Ready && m.Requested < before.Requested-1e-9 && len(s.faultsAt(m.At)) == 0
		if shrank && !slices.ContainsFunc(run[i-s.Lag-1:i+1], func(recent Moment) bool { return recent.Used <= slack*target*m.Requested }) {
			err = errors.Join(err, fmt.Errorf("a resize left too little for the load: %+v", m))
		}
		if m.Decision.Hold == decide.RequestsChanged && len(s.faultsAt(m.At)) == 0 && m.At < s.Faults[0].From && len(s.Faults) == 1 {
			err = errors.Join(err, fmt.Errorf("its own resize caused a hold: %+v", m))
		}
	}
	if last := run[len(run)-1]; len(s.faultsAt(last.At)) == 0 && last.Requested != s.Pods.Request*float64(last.Ready) {
		err = errors.Join(err, fmt.Errorf("the template's size did not come back: %+v", last))
	}
	if err != nil {
		t.Errorf("%.2000v\n%s", err, s)
	}
}

func TestOversizedPodsShrinkAndFollowTheirSchedule(t *testing.T) {
	sc := oversized(healthy(stairs(13.5, 2*time.Hour)))
	sc.Pods.FixedPart = 0.05
	run := Run(sc)
	var before, after float64
	for i := int(optIn/Tick) + 1; i < len(run); i++ {
		m := run[i]
		if before, after = before+run[i-int(day/Tick)].Requested, after+m.Requested; m.Used > m.Requested || m.Decision.Hold == decide.RequestsChanged {
			t.Fatalf("it was short or held: %+v", m)
		}
	}
	if last := run[len(run)-1]; after > 0.3*before || last.Decision.PlannedBy != decide.Scheduled {
		t.Errorf("it reserved %.2f of the day before, and ends as %+v", after/before, last)
	}
}
