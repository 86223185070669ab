package closedloop

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/tick"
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

// undersized gives a fixed count of pods half the request that their load needs.
func undersized(sc Scenario) Scenario {
	sc = oversized(sc)
	sc.Pods.Request, sc.Pods.Limit, sc.Pods.FixedPart, sc.HPA.Max = 0.35, 0, 0, sc.HPA.Min
	sc.Settings["max-replicas"] = fmt.Sprint(sc.HPA.Max)
	return sc
}

// drained loses some pods while a fault that a size can bring on is in force.
func drained(size func(Scenario) Scenario, kind FaultKind) Scenario {
	const from = optIn + 2*time.Hour
	sc := size(healthy(flat(6.8)))
	sc.Pods.Heap, sc.Length, sc.Settings["train-evaluate-period"] = 0.3, from+2*time.Hour, "1h"
	sc.Faults = []Fault{{Kind: kind, From: from, To: endless, Size: float64(sc.HPA.Min) * sc.Pods.Request * 1.25}, {Kind: Evicted, From: from + delay, To: from + delay + Tick, Share: 0.3}}
	return sc
}

func TestASizeThatKeepsPodsFromRunningIsTakenBack(t *testing.T) {
	skipIfShort(t)
	for kind, size := range map[FaultKind]func(Scenario) Scenario{Quota: undersized, SmallNodes: undersized, OneSize: oversized, LowMemory: oversized} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			sc := drained(size, kind)
			right := try(sc)
			last := right.ours[len(right.ours)-1]
			if !slices.ContainsFunc(right.ours, func(m Moment) bool { return m.KeptAway || m.Evicted }) || last.Size != sc.Pods.Request || last.Ready != last.Replicas {
				t.Errorf("the size did no harm, or it ends as %+v", last)
			}
			if err := right.resizesSafely(); err != nil {
				t.Error(err)
			}
			sc.WrongWrites = func(writes []tick.Write, r tick.Report) []tick.Write {
				if r.Status.Sizing.Reverts > 0 {
					return nil
				}
				return writes
			}
			if try(sc).resizesSafely() == nil {
				t.Error("the check passes a policy that takes nothing back")
			}
		})
	}
}

func TestASurgeIsNotCappedByTheMaximumForLargePods(t *testing.T) {
	skipIfShort(t)
	const surge = optIn + 2*time.Hour
	sc := oversized(healthy(surging(flat(13.5), surge, 10)))
	sc.Length = surge + surgeLasts
	if last := Run(sc).moments[sc.Length/Tick-1]; last.Replicas <= 100 || last.Used > last.Requested {
		t.Errorf("the surge ends as %+v", last)
	}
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
