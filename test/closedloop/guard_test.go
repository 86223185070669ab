package closedloop

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

// keepsItsGuard gives load a plan and a quarter of an hour to be answered, of the time in which nothing keeps Tidetable from that.
func (t trial) keepsItsGuard() error {
	var slowFor time.Duration
	allowed := settings.DefaultPlannerPeriod + 15*time.Minute
	if t.Settings["train-evaluate-period"] != "" {
		allowed += time.Hour
	}
	for _, m := range t.ours {
		hindered := slices.ContainsFunc(t.faultsAt(m.At), func(f Fault) bool { return f.Kind != MovedKnee })
		slowFor += Tick
		if !m.Slow || hindered || m.Paused || m.Invalid || m.Capped || m.Pin > 0 || m.Replicas >= m.Decision.Max {
			slowFor = 0
		}
		if slowFor > allowed && t.Settings["guard"] != "" {
			return fmt.Errorf("load has broken its guard for %s: %+v", slowFor, m)
		}
	}
	return nil
}

func guarded(sc Scenario, knee float64) Scenario {
	sc.Settings["targets"], sc.Settings["guard"], sc.Pods.Knee = "cpu=auto", "latency<0.25", knee
	return sc
}

// slowAndPods returns the share of demand that load made slow, and the mean count, from a time on.
func slowAndPods(run []Moment, from time.Duration) (slow, pods float64) {
	var all float64
	for _, m := range run[from/Tick:] {
		all, pods = all+m.Load, pods+float64(m.Replicas)
		if m.Slow {
			slow += m.Load
		}
	}
	return slow / all, pods / float64(len(run[from/Tick:]))
}

func TestAGuardIsKeptWithFewPods(t *testing.T) {
	skipIfShort(t)
	const cores = 18
	moved := func(by float64) []Fault { return []Fault{{Kind: MovedKnee, From: faultAt, To: endless, Size: by}} }
	for name, c := range map[string]struct {
		knee   float64
		faults []Fault
		from   time.Duration
		// least and most bound how full its pods run.
		least, most float64
	}{
		"a limit under today's load is found":      {0.5, nil, optIn + time.Hour, 0.38, 0.5},
		"a lower bound is passed a little":         {1.1, nil, optIn + time.Hour, 0.66, 0.78},
		"a blip buys nothing":                      {1.1, []Fault{{Kind: SlowBackend, From: faultAt, To: faultAt + time.Minute}}, faultAt, 0.66, 0.78},
		"nor does a slow dependency":               {1.1, []Fault{{Kind: SlowBackend, From: faultAt, To: faultAt + 5*time.Hour}}, faultAt, 0.66, 0.78},
		"a release that lowers the limit is found": {0.8, moved(0.7), faultAt + 2*time.Hour, 0.42, 0.56},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := guarded(healthy(flat(cores)), c.knee)
			sc.Faults = c.faults
			slow, pods := slowAndPods(Run(sc).moments, c.from)
			if full := cores / pods; slow > 0.01 || full < c.least || full > c.most {
				t.Errorf("%.1f%% of demand was slow, with pods at %.2f of their request, want %g to %g", 100*slow, full, c.least, c.most)
			}
		})
	}
}

func TestAnAutomaticTargetSavesUnderAnHPAThatIsItsBackstop(t *testing.T) {
	skipIfShort(t)
	// The cost is of a whole day, from one low to the next. An HPA's tolerance holds pods only while the load falls.
	const low, stopped = optIn + 12*time.Hour, optIn + 36*time.Hour
	for name, knee := range map[string]float64{"alone": 0, "with a guard": 0.6} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := healthy(func(at time.Duration) float64 { return 30 + 20*math.Sin(2*math.Pi*float64(at)/float64(day)) })
			sc.Length, sc.Settings["targets"], sc.HPA.Targets = stopped+12*time.Hour, "cpu=auto", []settings.Target{{Name: settings.CPU, Share: 0.9}}
			if knee > 0 {
				sc = guarded(sc, knee)
			}
			_, alone := slowAndPods(Run(sc).moments[:stopped/Tick], low)
			sc.KeepHPA, sc.Faults = true, []Fault{{Kind: Down, From: stopped, To: endless}}
			run := Run(sc).moments
			slow, pods := slowAndPods(run[:stopped/Tick], low)
			t.Logf("%.2f pods, and %.2f without the HPA", pods, alone)
			if pods > 1.03*alone || knee > 0 && slow > 0.01 {
				t.Errorf("it runs %.1f pods, and %.1f without the HPA; %.1f%% was slow", pods, alone, 100*slow)
			}
			// The load grows fivefold while Tidetable is stopped.
			if i := slices.IndexFunc(run[stopped/Tick:], func(m Moment) bool { return m.Load > 1.02*m.Requested }); i >= 0 {
				t.Errorf("the HPA did not carry on: %+v", run[stopped/Tick:][i])
			}
		})
	}
}
