package forecast

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAccuracy(t *testing.T) {
	daily, ago := sine(day), func(d time.Duration) time.Time { return monday.Add(-d) }
	growing := load(func(t time.Time) float64 { return daily(t) * (2 + t.Sub(monday).Hours()/24/28) })
	for _, tc := range []struct {
		name         string
		past, future load
		span         time.Duration
		limit        float64
	}{
		{"two days are enough", daily, daily, 2 * day, 0.04},
		{"four weeks are better", daily, daily, 4 * week, 0.015},
		{"working days", office(time.UTC), office(time.UTC), 3 * week, 0.03},
		{"a weekly job", daily.plus(job(week, 5*day, 60)), daily.plus(job(week, 5*day, 60)), 4 * week, 0.04},
		{"growth", growing, growing, 4 * week, 0.04},
		{"no cycle", flat(40), flat(40), week, 0.01},
		{"idle but for a daily job", job(day, time.Hour, 80), job(day, time.Hour, 80), week, 0.04},
		{"an incident is not replayed", daily.during(ago(14*time.Hour), ago(11*time.Hour), flat(500)), daily, 2 * week, 0.03},
		{"a level shift", flat(10).during(ago(day), monday, flat(40)), flat(40), 2 * week, 0.1},
		{"a gap of days", daily.during(ago(5*day), ago(time.Hour), flat(math.NaN())), daily, 2 * week, 0.03},
		{"an outage in progress", daily.during(ago(3*time.Hour), monday, flat(0.2)), daily, 2 * week, 0.03},
		{"an outage just over", daily.during(ago(4*time.Hour), ago(5*time.Minute), flat(0)), daily, 2 * week, 0.04},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := mustFit(t, tc.past.sampled(monday, tc.span, 5*time.Minute, 0.05), Options{})
			wantError(t, f, tc.future, day, tc.limit)
			wantError(t, f, tc.future, time.Hour, 3*tc.limit)
		})
	}
}

func TestNamesTheModelAndCycles(t *testing.T) {
	f := mustFit(t, office(time.UTC).sampled(monday, 3*week, 5*time.Minute, 0.05), Options{})
	if f.Model != "profile" || !slices.Equal(f.Cycles, []time.Duration{day, week}) {
		t.Errorf("office hours gave model %s with cycles %v", f.Model, f.Cycles)
	}
	f = mustFit(t, sine(day).sampled(monday, 3*week, 5*time.Minute, 0.05), Options{})
	if f.Model != "profile" || !slices.Equal(f.Cycles, []time.Duration{day}) {
		t.Errorf("a daily wave gave model %s with cycles %v", f.Model, f.Cycles)
	}
	f = mustFit(t, flat(5).sampled(monday, 3*week, 5*time.Minute, 0.05), Options{})
	if f.Model != "level" || len(f.Cycles) > 0 {
		t.Errorf("noise gave model %s with cycles %v", f.Model, f.Cycles)
	}
}

func TestRecentErrorCorrectsTheNextHoursAndFades(t *testing.T) {
	random, drift := rand.New(rand.NewPCG(1, 2)), 0.0
	drifting := load(func(at time.Time) float64 {
		drift = 0.95*drift + random.NormFloat64()
		if monday.Sub(at) <= 30*time.Minute {
			drift = 10
		}
		return 50 + sine(day)(at) + drift
	})
	f := mustFit(t, drifting.sampled(monday, 3*week, 5*time.Minute, 0), Options{})
	excess := func(i int) float64 { return f.Expected[i] - 50 - sine(day)(f.slotTime(i)) }
	wantNear(t, "the correction after 5 minutes", excess(0), 9, 2)
	wantNear(t, "the correction after 12 hours", excess(144), 0, 2.5)
}

func TestOneOddSampleDoesNotBendConstantLoad(t *testing.T) {
	f := mustFit(t, flat(50).during(monday.Add(-5*time.Minute), monday, flat(75)).sampled(monday, 3*day, 5*time.Minute, 0), Options{})
	wantNear(t, "the highest expected load", slices.Max(f.Expected), 50, 0.1)
	wantNear(t, "the highest bound", slices.Max(f.Upper), 50, 1)

	f = mustFit(t, flat(50).during(monday.Add(-time.Hour), monday, flat(75)).sampled(monday, 3*day, 5*time.Minute, 0), Options{})
	wantNear(t, "the next slot after an hour of it", f.Expected[0], 75, 5)
}

func TestLastingCollapseIsTheNewLevel(t *testing.T) {
	history := flat(50).during(monday.Add(-12*time.Hour), monday, flat(2)).sampled(monday, 2*week, 5*time.Minute, 0.05)
	wantNear(t, "the next slot", mustFit(t, history, Options{}).Expected[0], 2, 2)
}

func TestBoundsHoldTheirShareAtEveryLevel(t *testing.T) {
	for _, coverage := range []float64{0.8, 0.95} {
		var slots, aboveLower float64
		var held, counts [2]float64
		for origin := range 4 {
			all := sine(day).sampled(monday.AddDate(0, 0, origin), 3*week, time.Minute, 0.15)
			history, future := all[:len(all)-2*1440], all[len(all)-2*1440:]
			f := mustFit(t, history, Options{Coverage: coverage})
			wantNear(t, "the validation's coverage", f.Validation.Coverage, coverage, 0.02)
			for i, upper := range f.Upper {
				var peak, sum float64
				for _, s := range future[5*i : 5*i+5] {
					peak, sum = max(peak, s.Value), sum+s.Value
				}
				level := min(int(f.Expected[i]/30), 1)
				slots, counts[level] = slots+1, counts[level]+1
				if peak <= upper {
					held[level]++
				}
				if sum/5 >= f.Lower[i] {
					aboveLower++
				}
			}
		}
		wantNear(t, "the share of low peaks held", held[0]/counts[0], coverage, 0.05)
		wantNear(t, "the share of high peaks held", held[1]/counts[1], coverage, 0.05)
		wantNear(t, "the share of means above the lower bound", aboveLower/slots, coverage, 0.04)
	}
}

func TestBoundRisesWhereBurstsAreUsual(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	bursty := load(func(at time.Time) float64 {
		if at.Hour() >= 12 && at.Hour() < 16 && random.Float64() < 0.25 {
			return 100
		}
		return 10
	})
	f := mustFit(t, bursty.sampled(monday, 3*week, 5*time.Minute, 0.02), Options{})
	wantNear(t, "the bound at 06:00", f.Upper[6*12], 10, 3)
	wantNear(t, "the bound at 14:00", f.Upper[14*12], 105, 30)
}

func TestSlots(t *testing.T) {
	history := sine(day).sampled(monday.Add(2*time.Minute), 3*day, time.Minute, 0)
	for _, tc := range []struct {
		name        string
		opts        Options
		start, step time.Duration
		slots       int
	}{
		{"defaults", Options{}, 5 * time.Minute, 5 * time.Minute, 576},
		{"a horizon between steps", Options{Step: time.Hour, Horizon: 90 * time.Minute}, time.Hour, time.Hour, 2},
		{"a step finer than the samples", Options{Step: time.Second, Horizon: time.Hour}, 2 * time.Minute, time.Minute, 60},
		{"from the slot in progress", Options{From: monday.Add(2 * time.Minute)}, 0, 5 * time.Minute, 576},
		{"from later", Options{From: monday.Add(61 * time.Minute)}, time.Hour, 5 * time.Minute, 576},
		{"from earlier", Options{From: monday.Add(-time.Hour)}, -time.Hour, 5 * time.Minute, 576},
	} {
		f := mustFit(t, history, tc.opts)
		if !f.Start.Equal(monday.Add(tc.start)) || f.Step != tc.step || len(f.Expected) != tc.slots {
			t.Errorf("%s: got %d slots of %s from %s", tc.name, len(f.Expected), f.Step, f.Start)
		}
		wantError(t, f, sine(day), time.Hour, 0.1)
	}
}

func TestJitteredSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	history := sine(day).sampled(monday, week, 5*time.Minute, 0.03)
	for i := range history {
		history[i].Time = history[i].Time.Add(time.Duration(random.NormFloat64() * float64(4*time.Second)))
	}
	f := mustFit(t, history, Options{})
	if f.Step != 5*time.Minute {
		t.Errorf("the step is %s", f.Step)
	}
	wantError(t, f, sine(day), day, 0.03)
}

func TestProphetIsValidatedAndNotCorrected(t *testing.T) {
	truth := sine(day)
	history := truth.during(monday.Add(-15*time.Minute), monday, flat(30)).sampled(monday, week, 5*time.Minute, 0.05)
	f := mustFit(t, history, Options{Model: "prophet"})
	wantError(t, f, truth, time.Hour, 0.1)
	wantNear(t, "MAPE", f.Validation.MAPE, 0.045, 0.015)

	// Four terms a day cannot draw a sharp job, and the validation has to say so.
	f = mustFit(t, flat(1).plus(job(day, time.Hour, 100)).sampled(monday, week, 5*time.Minute, 0), Options{Model: "prophet"})
	if f.Validation.MAPE < 1 {
		t.Errorf("MAPE on a sharp job is %.2f", f.Validation.MAPE)
	}

	f = mustFit(t, sine(paperPeriod).sampled(monday, time.Hour, 5*time.Second, 0.05), Options{Model: "prophet", Seasonalities: []time.Duration{paperPeriod}})
	wantError(t, f, sine(paperPeriod), 10*time.Minute, 0.05)
}

func TestBadInput(t *testing.T) {
	good := flat(1).sampled(monday, day, time.Hour, 0)
	for want, opts := range map[string]Options{
		"whole seconds":   {Step: time.Millisecond},
		"horizon is -1h":  {Horizon: -time.Hour},
		"shorten it":      {Step: time.Second, Horizon: 52 * week},
		"coverage is 95":  {Coverage: 95},
		`no model "lstm"`: {Model: "lstm"},
		"seasonality is":  {Seasonalities: []time.Duration{0}},
	} {
		if _, err := Fit(good, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", opts, err, want)
		}
	}
	if _, err := Fit([]Sample{good[1], good[0]}, Options{}); err == nil || errors.Is(err, ErrShortHistory) {
		t.Errorf("unsorted samples: got %v", err)
	}
	for _, history := range [][]Sample{nil, good[:1], flat(math.NaN()).sampled(monday, day, time.Hour, 0)} {
		if _, err := Fit(history, Options{}); !errors.Is(err, ErrShortHistory) {
			t.Errorf("%d unusable samples: got %v", len(history), err)
		}
	}
}

// randomCase returns a history and options drawn from the awkward corners of both.
func randomCase(random *rand.Rand) ([]Sample, Options) {
	pick := func(from ...time.Duration) time.Duration { return from[random.IntN(len(from))] }
	spacing := pick(time.Second, 5*time.Second, time.Minute, 5*time.Minute, 7*time.Minute, time.Hour, day, 3*day)
	shape := []load{flat(0), flat(3), sine(day), square(20 * spacing), job(day, time.Hour, 1e12), flat(1e-200)}[random.IntN(6)]
	oddities, oddness := []float64{0, -5, math.NaN(), math.Inf(1), 1e300, 1e9}, random.Float64()*float64(random.IntN(2))
	var history []Sample
	at := monday.Add(time.Duration(random.Int64N(int64(52 * week))))
	for range 1 << random.IntN(11) {
		s := Sample{at, shape(at)}
		at = at.Add(spacing)
		if random.Float64() < oddness {
			s.Value = oddities[random.IntN(len(oddities))]
		}
		if random.IntN(100) == 0 {
			at = at.Add(pick(-spacing, 50*spacing, week))
		}
		history = append(history, s)
	}
	opts := Options{Step: pick(0, 0, 5*time.Second, 11*time.Minute, day), Horizon: pick(time.Second, time.Hour), Model: Models()[random.IntN(len(Models()))]}
	for range random.IntN(3) {
		opts.Seasonalities = append(opts.Seasonalities, pick(time.Second, 30*time.Second, 12*time.Hour, day, week, 52*week))
	}
	if random.IntN(2) == 0 {
		opts.From = at.Add(pick(-3*spacing, -spacing, 0, time.Hour))
		opts.Location, _ = time.LoadLocation("America/Santiago")
		opts.Holiday = func(day time.Time) string { return []string{"", "", "feast"}[day.YearDay()%3] }
	}
	return history, opts
}

func TestAnyHistoryGivesASoundRepeatableForecast(t *testing.T) {
	for seed := range uint64(300) {
		history, opts := randomCase(rand.New(rand.NewPCG(seed, 7)))
		f, err := Fit(history, opts)
		if errors.Is(err, ErrShortHistory) {
			continue
		}
		if err != nil || len(f.Expected) == 0 {
			t.Fatalf("seed %d: %d slots, error %v", seed, len(f.Expected), err)
		}
		for i, expected := range f.Expected {
			if !(0 <= f.Lower[i] && f.Lower[i] <= expected && expected <= f.Upper[i]) || math.IsInf(f.Upper[i], 0) {
				t.Fatalf("seed %d: slot %d is %g, between %g and %g", seed, i, expected, f.Lower[i], f.Upper[i])
			}
		}
		if v := f.Validation; !known(0 * (v.MAPE + v.WAPE + v.Coverage + v.RecentCoverage)) {
			t.Fatalf("seed %d: validation is %+v", seed, v)
		}
		if again, _ := Fit(history, opts); !reflect.DeepEqual(f, again) {
			t.Fatalf("seed %d: a second fit differs", seed)
		}
	}
}
