package closedloop

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
)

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

func TestAWorkerSleepsBetweenShiftsAndWakesForWork(t *testing.T) {
	for _, underHPA := range []bool{false, true} {
		const unforeseen = 2*day + 11*time.Hour
		sc := mayIdle(healthy(nil), unforeseen)
		sc.KeepHPA, sc.Pods.FixedPart = underHPA, 0.02
		run := Run(sc).moments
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
	run := Run(sc).moments
	for _, at := range []time.Duration{morning, morning + day, 6*day + 22*time.Hour} {
		if m := run[at/Tick]; m.Ready < 10 || m.Decision.Planned < 10 {
			t.Errorf("10 pods should be planned and Ready: %+v", m)
		}
	}
}
