package planner

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

func automatic(in Input, level float64) Input {
	in.Targets = slices.Clone(in.Targets)
	in.ScaleDownDelay, in.Targets[0].Auto = 5*time.Minute, &Auto{ServiceLevel: level, Utilization: 0.9}
	return in
}

func chosen(t *testing.T, in Input) *schedule.Auto {
	t.Helper()
	s := mustPlan(t, in)
	if s.Targets[0].Auto == nil {
		t.Fatalf("no headroom was chosen: %s", s.Why)
	}
	return s.Targets[0].Auto
}

func TestSmoothLoadRunsAtMaxUtilizationOnceItIsTrusted(t *testing.T) {
	s := mustPlan(t, automatic(flat(17).input(monday, 7*day, 0.01), 0.999))
	wantCount(t, s, monday.Add(time.Hour), 19)
	if s.Targets[0].Amount != 0.7 || !strings.Contains(s.Targets[0].Choice(), "proxy for latency") {
		t.Errorf("the schedule says:\n%.900s", s.Text())
	}
	if s = mustPlan(t, automatic(flat(17).input(monday, day, 0.01), 0.999)); s.Targets[0].Auto != nil {
		t.Errorf("a day of history has chosen %+v", s.Targets[0].Auto)
	}
}

func TestHeadroomFollowsTheLevelAndWhatReallyWentUnserved(t *testing.T) {
	rough := sine(day, 8, 20).input(monday, 14*day, 0.2)
	loose, usual, strict := chosen(t, automatic(rough, 0.99)), chosen(t, automatic(rough, 0.999)), chosen(t, automatic(rough, 0.9999))
	if loose.Scale >= usual.Scale || usual.Scale >= strict.Scale || usual.Replayed.Served < 0.999 {
		t.Errorf("the scales are %g, %g and %g, and the second serves %g", loose.Scale, usual.Scale, strict.Scale, usual.Replayed.Served)
	}
	if len(usual.Levels) != 3 || usual.Levels[1].Replicas != strict.Replayed.Replicas || usual.Levels[2].Replicas != loose.Replayed.Replicas {
		t.Errorf("the other levels are said to take %+v, and take %g and %g", usual.Levels, strict.Replayed.Replicas, loose.Replayed.Replicas)
	}
	let := automatic(rough, 0.999)
	let.Targets[0].Auto.Short = 0.004 * 14 * (7 * day).Seconds()
	if corrected := chosen(t, let); corrected.Scale <= usual.Scale {
		t.Errorf("with %g really unserved, the scale is still %g", corrected.Unserved, corrected.Scale)
	}
}

func TestHeadroomGrowsAtOnceAndShrinksSlowly(t *testing.T) {
	in := automatic(sine(day, 8, 20).input(monday, 14*day, 0.2), 0.999)
	wanted := chosen(t, in).Scale
	after := func(scale float64, age time.Duration) float64 {
		in.Previous = &schedule.Schedule{PlannedAt: monday.Add(-age), Targets: []schedule.Target{{Name: "cpu", Auto: &schedule.Auto{ServiceLevel: 0.999, Scale: scale}}}}
		return chosen(t, in).Scale
	}
	if grown, soon, later := after(0, time.Minute), after(3, 15*time.Minute), after(3, 3*day); grown != wanted || soon < 2.9 || later != wanted {
		t.Errorf("for a wanted scale of %g, it grows to %g, and shrinks from 3 to %g and then %g", wanted, grown, soon, later)
	}
}

// bursting is a daily wave with a burst of 10 minutes on most nights, at any time from 01:00 to 04:00.
func bursting(height float64) load {
	random, l := rand.New(rand.NewPCG(7, 8)), sine(day, 5, 20)
	for night := range 21 {
		at := monday.AddDate(0, 0, -1-night).Add(time.Hour + time.Duration(random.IntN(36))*5*time.Minute)
		if night%4 != 1 {
			l = l.during(at, at.Add(10*time.Minute), flat(height))
		}
	}
	return l
}

func TestBurstsAtShiftingTimesGetAFloor(t *testing.T) {
	s := mustPlan(t, automatic(bursting(18).input(monday, 21*day, 0.01), 0.9999))
	night, _ := s.Peak(monday.Add(150*time.Minute), monday.Add(150*time.Minute))
	evening, _ := s.Peak(monday.Add(22*time.Hour), monday.Add(22*time.Hour))
	if auto := s.Targets[0].Auto; auto.FloorShare == 0 || !auto.InReach() || night < 18 || evening > 14 {
		t.Errorf("there are %d replicas at night and %d in the evening: %s", night, evening, s.Targets[0].Choice())
	}
}

func TestALevelOutOfReachIsSaidSo(t *testing.T) {
	spike := monday.Add(-50 * time.Hour)
	s := mustPlan(t, automatic(flat(4).during(spike, spike.Add(10*time.Minute), flat(30)).input(monday, 14*day, 0.05), 0.999))
	if text := s.Targets[0].Choice(); !strings.Contains(text, "99.9% cannot be kept") || !strings.Contains(text, "A level of 99% would take") || s.Replicas[0] > 8 {
		t.Errorf("it plans %d replicas: %s", s.Replicas[0], text)
	}
}

func TestHeadroomIsStoredForEverySlot(t *testing.T) {
	in := automatic(sine(day, 8, 20).input(monday, 14*day, 0.2), 0.999)
	in.Forecast.Horizon = 7 * day
	s := mustPlan(t, in)
	data, err := s.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if read, err := schedule.Parse(data); err != nil || read.Targets[0].Auto.HeadroomAt(len(s.Replicas)-1) == 0 {
		t.Errorf("the last slot has no headroom: %v", err)
	}
}

func TestAScheduleFarAboveItsHistoryHasANote(t *testing.T) {
	fits := []fitted{{Target: cpu(flat(7).sampled(monday, day, time.Hour, 0)), record: 7}}
	for peak, want := range map[int32]bool{21: false, 22: true} {
		s := schedule.Schedule{Start: monday, Step: schedule.Duration{Duration: time.Hour}, Replicas: []int32{3, peak}}
		if note := farAboveHistory(&s, fits); strings.HasPrefix(note, schedule.FarAbove) != want {
			t.Errorf("a peak of %d for a load that needed 10 has the note %q", peak, note)
		}
	}
}

func TestAServiceThatIsMeasuredOnlyWhileOpenIsTrustedAtNight(t *testing.T) {
	in := office(time.UTC).input(monday.Add(5*time.Hour), 14*day, 0.02)
	in.Targets[0].History = slices.DeleteFunc(in.Targets[0].History, func(s forecast.Sample) bool { return s.Time.Hour() < 9 || s.Time.Hour() >= 19 })
	s := mustPlan(t, in)
	wantCount(t, s, monday.Add(9*time.Hour), 10)
	if !s.Trusted {
		t.Error(s.Why)
	}
}
