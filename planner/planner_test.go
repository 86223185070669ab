package planner

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

func TestPeakKeepsItsHourOnTheDayAfterTheClocksChange(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, nine := range []time.Time{time.Date(2026, time.March, 30, 9, 0, 0, 0, berlin), time.Date(2026, time.October, 26, 9, 0, 0, 0, berlin)} {
		// One plan is made before the change, and one after it.
		for _, before := range []time.Duration{40 * time.Hour, 3 * time.Hour} {
			in := office(berlin).input(nine.Add(-before), 21*day, 0.02)
			in.Forecast.Location = berlin
			s := mustPlan(t, in)
			wantCount(t, s, nine.Add(-30*time.Minute), 2)
			wantCount(t, s, nine, 10)
			wantCount(t, s, nine.Add(7*time.Hour+30*time.Minute), 10)
		}
	}
}

func TestHolidayIsPlannedLikeADayOff(t *testing.T) {
	in := load(func(at time.Time) float64 {
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			return 1.1
		}
		return office(time.UTC)(at)
	}).input(monday, 21*day, 0.02)
	wantCount(t, mustPlan(t, in), monday.Add(12*time.Hour), 10)

	in.Forecast.Holiday = func(date time.Time) string { return map[int]string{monday.YearDay(): "feast"}[date.YearDay()] }
	s := mustPlan(t, in)
	wantCount(t, s, monday.Add(12*time.Hour), 2)
	wantCount(t, s, monday.Add(36*time.Hour), 10)
}

func TestIgnoredLoadTestIsNotPlannedFor(t *testing.T) {
	test := forecast.Interval{From: monday.Add(-4 * day), To: monday}
	in := office(time.UTC).during(test.From, test.To, flat(30)).input(monday, 14*day, 0.02)
	if got := mustPlan(t, in).Replicas[0]; got < 30 {
		t.Errorf("the load test left a count of %d", got)
	}
	in.Forecast.Ignore = []forecast.Interval{test}
	s := mustPlan(t, in)
	wantCount(t, s, monday.Add(3*time.Hour), 2)
	wantCount(t, s, monday.Add(12*time.Hour), 10)
}

func TestJobShorterThanASlotFitsInTheRequests(t *testing.T) {
	start := 9*time.Hour + 3*time.Minute
	history := pulse(day, start, start+time.Minute, 1, 20).sampled(monday, 14*day, time.Minute, 0.03)
	s := mustPlan(t, Input{Now: monday, Targets: []Target{cpu(history)}})
	if got, _ := s.Peak(monday.Add(start), monday.Add(start)); got < 20 || got > 26 {
		t.Errorf("a job that fills 20 requests gets %d replicas", got)
	}
	wantCount(t, s, monday.Add(8*time.Hour), 2)
}

func TestMarginIsLeftOutOnlyWhereItDoesNotPay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Reacting catches most of a burst that builds up, and no bound can say when one will.
	var age, height float64
	bursts := load(func(time.Time) float64 {
		age++
		if age > 8 && random.Float64() < 0.03 {
			age, height = 0, 10+30*random.Float64()
		}
		return 2 + height*math.Exp(-(age-3)*(age-3)/3)
	})
	s := mustPlan(t, bursts.input(monday, 14*day, 0.02))
	if s.Targets[0].Discount != 1 || len(s.Notes) != 1 || slices.Max(s.Replicas[24:]) > 5 {
		t.Errorf("random bursts: the discount is %g, the peak %d and the notes %q", s.Targets[0].Discount, slices.Max(s.Replicas[24:]), s.Notes)
	}
	for name, in := range map[string]Input{
		"noise":       flat(10).input(monday, 14*day, 0.4),
		"smooth load": sine(day, 2, 20).input(monday, 14*day, 0.02),
		"a daily job": pulse(day, time.Hour, 2*time.Hour, 1, 20).input(monday, 14*day, 0.3),
	} {
		if s := mustPlan(t, in); s.Targets[0].Discount != 0 || len(s.Notes) > 0 {
			t.Errorf("%s: the discount is %g, with the notes %q", name, s.Targets[0].Discount, s.Notes)
		}
	}
}

func TestLearntDelayBridgesOnlyWhatComesBack(t *testing.T) {
	delay := func(l load, span time.Duration) time.Duration {
		in := Input{Now: monday, TimeToStart: 2 * time.Minute, LearnDelay: true, Targets: []Target{cpu(l.sampled(monday, span, time.Minute, 0))}}
		return mustPlan(t, in).ScaleDownDelay.Duration
	}
	random, left := rand.New(rand.NewPCG(3, 4)), 0
	// For two hours at a time, bursts follow each other within 8 minutes.
	volleys := load(func(time.Time) float64 {
		if left > 0 {
			left--
		} else if random.IntN(400) == 0 {
			left = 120
		}
		if left > 0 && (left%8 == 0 || random.IntN(8) == 0) {
			return 20
		}
		return 1
	})
	if got := delay(volleys, 7*day); got != 10*time.Minute {
		t.Errorf("volleys got a delay of %s", got)
	}
	if got := delay(office(time.UTC), 7*day); got <= 0 || got > time.Minute {
		t.Errorf("office hours got a delay of %s", got)
	}
	if got := delay(office(time.UTC), 6*time.Hour); got != 0 {
		t.Errorf("6 hours of history got a delay of %s", got)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Input){
		"target cpu leaves no room":       func(in *Input) { in.Targets[0].FixedPart = 0.7 },
		"request (NaN) must be finite":    func(in *Input) { in.Targets[0].Request = math.NaN() },
		"forecast cpu: there is no model": func(in *Input) { in.Forecast.Model = "lstm" },
	} {
		in := flat(1).input(monday, day, 0)
		spoil(&in)
		if _, err := Plan(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// BenchmarkPlan times a plan that learns its weights, as one in six hours does, and one that reuses them.
func BenchmarkPlan(b *testing.B) {
	history := sine(day, 2, 20).sampled(monday, 28*day, time.Minute, 0.2)
	fixed := Input{Now: monday, TimeToStart: 3 * time.Minute, Targets: []Target{cpu(history)}}
	auto := automatic(Input{Now: monday, TimeToStart: 3 * time.Minute, Targets: []Target{cpu(history)}}, 0.999)
	for _, c := range []struct {
		name string
		in   Input
	}{{"fixed", fixed}, {"auto", auto}} {
		measure := func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustPlan(b, c.in)
			}
		}
		b.Run(c.name+"/learning", measure)
		c.in.Previous = new(mustPlan(b, c.in))
		c.in.Targets[0].Weights = c.in.Previous.Targets[0].Weights
		b.Run(c.name+"/reusing", measure)
	}
}
