package simulate

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
)

func (sc Scenario) invalidAt(at time.Duration) bool {
	values := sc.settingsAt(at)
	return values["max-replicas"] == "2OOO" || slices.Contains(slices.Collect(maps.Values(values)), "lots")
}

// checkCeiling lays a window over a story's faults and acts, and restarts the applier in it.
func checkCeiling(t *testing.T, s story) {
	d := dice{rand.New(rand.NewPCG(s.Seed, 2))}
	from := d.time(optIn+time.Hour, optIn+6*time.Hour).Truncate(time.Minute)
	to, most := from+d.time(time.Hour, 5*time.Hour).Truncate(time.Minute), oneOf[int32](d, 0, 0, 3)
	s.Settings["windows"] = fmt.Sprintf("daily %s to %s, at most %d", s.Start.Add(from).Format("15:04"), s.Start.Add(to).Format("15:04"), most)
	s.Acts = append(s.Acts, Act{At: d.time(from, to), Restart: true})
	run := Run(s.Scenario)
	err := s.everyFallIsSafe(run)
	for _, m := range run[s.OptIn/Tick:] {
		within, invalid := m.At >= from && m.At < to, s.invalidAt(m.At)
		switch {
		case !m.Decision.Write:
		case m.Replicas == 0 && (!within || most > 0 || invalid):
			err = fmt.Errorf("it was asleep when it should not be: %+v", m)
		case m.Decision.Capped && (!within || invalid):
			err = fmt.Errorf("it was capped outside the window, or by settings in doubt: %+v", m)
		case within && m.At < to-settings.MaxLearntTimeToStart-Tick && !invalid && m.Replicas > most && (most == 0 || !s.KeepHPA):
			err = fmt.Errorf("it was above the ceiling: %+v", m)
		case m.At == to && most == 0 && m.Ready == 0 && run[(to-settings.MaxLearntTimeToStart)/Tick].Decision.Write && !slices.ContainsFunc(s.Faults, delaysStarts):
			err = fmt.Errorf("no pod was Ready when the window ended: %+v", m)
		}
	}
	if err != nil {
		t.Errorf("%v\n%s", err, s)
	}
}

// delaysStarts is also true of a rollout, which may hold the only pod.
func delaysStarts(f Fault) bool {
	return slices.Contains([]FaultKind{Slow, Pending, Evicted, Stalled, Broken}, f.Kind)
}

// shifts has work from 06:00 to 08:00 and from 16:00 on, so the hours after the opt-in are mostly idle.
func shifts(at time.Duration) float64 {
	if hour := at % day / time.Hour; hour >= 6 && hour < 8 || hour >= 16 {
		return 4
	}
	return 0
}

func mayIdle(sc Scenario, unforeseen time.Duration) Scenario {
	sc.Settings["targets"], sc.Settings["min-replicas"] = "work=0.7,cpu=70%", "0"
	sc.Load = func(at time.Duration) float64 {
		if at >= unforeseen && at < unforeseen+surgeLasts {
			return 1
		}
		return shifts(at)
	}
	return sc
}

func checkIdling(t *testing.T, s story) {
	s.Acts = slices.DeleteFunc(s.Acts, func(a Act) bool { return a.Key == "targets" || a.Key == "min-replicas" })
	s.Scenario = mayIdle(s.Scenario, s.surge)
	run := Run(s.Scenario)
	for _, m := range run[s.OptIn/Tick:] {
		if m.Decision.Write && m.Replicas == 0 && (m.Load > 0 || s.faultsAt(m.At).has(Blind) || s.invalidAt(m.At)) {
			t.Fatalf("it slept through work or doubt: %+v\n%s", m, s)
		}
	}
}

func TestAWorkerSleepsBetweenShiftsAndWakesForWork(t *testing.T) {
	for _, underHPA := range []bool{false, true} {
		const unforeseen = 2*day + 11*time.Hour
		sc := mayIdle(healthy(nil), unforeseen)
		sc.KeepHPA, sc.Pods.FixedPart = underHPA, 0.02
		run := Run(sc)
		var err error
		want := func(at time.Duration, holds func(Moment) bool) {
			if m := run[at/Tick]; !holds(m) {
				err = errors.Join(err, fmt.Errorf("%+v", m))
			}
		}
		asleep := func(m Moment) bool { return m.Replicas == 0 && m.Decision.Reason == decide.Idle }
		want(unforeseen-Tick, asleep)
		want(unforeseen, func(m Moment) bool { return m.Replicas > 0 })
		want(2*day+15*time.Hour, asleep)
		want(2*day+16*time.Hour+Tick, func(m Moment) bool { return m.Ready >= 6 })
		if err != nil {
			t.Errorf("under an HPA %t:\n%v", underHPA, err)
		}
	}
}

// The query of this service reads 0 while it sleeps, which would pass for a quiet night.
func TestSleepIsNotLearntAsLowDemand(t *testing.T) {
	const night, morning = 2*day + 20*time.Hour, 3*day + 7*time.Hour
	asleep := func(at time.Duration) bool {
		return at > night && at < 6*day && (at%day >= night%day || at%day < morning%day-2*time.Minute)
	}
	sc := healthy(func(at time.Duration) float64 {
		if asleep(at) {
			return 0
		}
		return 6.8
	})
	sc.Length, sc.Settings["targets"], sc.Settings["windows"] = 7*day, "work=0.7", "daily 20:00 to 07:00, at most 0"
	sc.Acts = []Act{{At: 6 * day, Key: "windows"}}
	run := Run(sc)
	for _, at := range []time.Duration{morning, morning + day, 6*day + 22*time.Hour} {
		if m := run[at/Tick]; m.Ready < 10 || m.Decision.Planned < 10 {
			t.Errorf("10 pods should be planned and Ready: %+v", m)
		}
	}
}
