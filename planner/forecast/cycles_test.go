package forecast

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const paperPeriod = 300 * time.Second

func TestAutoStep(t *testing.T) {
	daily := sine(day)
	for _, tc := range []struct {
		name          string
		load          load
		span, spacing time.Duration
		seasonalities []time.Duration
		want          time.Duration
	}{
		{"daily load", daily, week, time.Minute, nil, 5 * time.Minute},
		{"coarse samples", daily, week, 30 * time.Minute, nil, 30 * time.Minute},
		{"no cycle", flat(10), 3 * time.Hour, 5 * time.Second, nil, 5 * time.Minute},
		{"a job every 15 minutes", daily.plus(job(15*time.Minute, 2*time.Minute, 40)), week, time.Minute, nil, time.Minute},
		{"a job too small to matter", daily.plus(job(15*time.Minute, 2*time.Minute, 2)), week, time.Minute, nil, 5 * time.Minute},
		{"a 5-minute job on a larger daily wave", daily.times(3).plus(job(paperPeriod, time.Minute, 60)), week, time.Minute, nil, time.Minute},
		{"the paper's wave", sine(paperPeriod), 20 * time.Minute, 5 * time.Second, nil, 5 * time.Second},
		{"the paper's wave, seen in minutes", square(paperPeriod), 3 * day, time.Minute, nil, 5 * time.Second},
		{"a given cycle", flat(10), time.Hour, time.Second, []time.Duration{30 * time.Second}, time.Second},
		{"given calendar cycles", daily, week, time.Minute, []time.Duration{day, week}, 5 * time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			history := tc.load.sampled(monday, tc.span, tc.spacing, 0.03)
			if got := AutoStep(history, Options{Seasonalities: tc.seasonalities}); got != tc.want {
				t.Errorf("step is %s, want %s", got, tc.want)
			}
			if got := mustFit(t, history, Options{Seasonalities: tc.seasonalities}).Step; got != max(tc.want, tc.spacing) {
				t.Errorf("Fit's step is %s, want %s", got, max(tc.want, tc.spacing))
			}
		})
	}
}

func TestShortCycleIsLearntInFourPeriods(t *testing.T) {
	for name, wave := range map[string]load{"sine": sine(paperPeriod), "square": square(paperPeriod)} {
		for _, idle := range []time.Duration{0, 2 * time.Minute, 20 * time.Minute, 4 * time.Hour} {
			for offset := time.Duration(0); offset < paperPeriod; offset += 65 * time.Second {
				t.Run(fmt.Sprintf("%s after %s idle, ending at %s", name, idle, offset), func(t *testing.T) {
					end := monday.Add(offset)
					history := wave.during(time.Time{}, end.Add(-4*paperPeriod), flat(0.1)).sampled(end, 4*paperPeriod+idle, 5*time.Second, 0.05)
					history = slices.Delete(history, len(history)-100, len(history)-97)
					f := mustFit(t, history, Options{})
					if !slices.Equal(f.Cycles, []time.Duration{paperPeriod}) || f.Step != 5*time.Second || len(f.Expected) != autoSlots {
						t.Fatalf("got cycles %v and %d slots of %s", f.Cycles, len(f.Expected), f.Step)
					}
					if v := f.Validation; v.Observed < v.Needed || v.RecentCoverage < 0.75 {
						t.Errorf("validation gives no ground for trust: %+v", v)
					}
					wantError(t, f, wave, time.Hour, 0.06)
					// The bound may allow for an edge that comes one slot early or late, and no more.
					for i, upper := range f.Upper[:120] {
						truth := wave(f.slotTime(i))
						if upper < 0.9*truth || upper > 1.2*max(truth, wave(f.slotTime(i-1)), wave(f.slotTime(i+1)))+5 {
							t.Fatalf("slot %d has the bound %.1f for a load of %.1f", i, upper, truth)
						}
					}
				})
			}
		}
	}
}

func TestPeriodBetweenSlotsIsMeasuredPrecisely(t *testing.T) {
	for _, period := range []time.Duration{307 * time.Second, 433 * time.Second} {
		for _, wave := range []load{sine(period), square(period)} {
			f := mustFit(t, wave.sampled(monday, 2*time.Hour, 5*time.Second, 0.05), Options{})
			if !slices.Equal(f.Cycles, []time.Duration{period}) {
				t.Errorf("cycles are %v, want %s", f.Cycles, period)
			}
			wantError(t, f, wave, time.Hour, 0.05)
		}
	}
}

func TestNewCycleReplacesTheOld(t *testing.T) {
	wave := square(paperPeriod)
	history := wave.during(time.Time{}, monday.Add(-5*paperPeriod), sine(paperPeriod)).sampled(monday, time.Hour, 5*time.Second, 0.05)
	wantError(t, mustFit(t, history, Options{}), wave, time.Hour, 0.06)
}

func TestGivenShortCycle(t *testing.T) {
	const period = 30 * time.Second
	for _, step := range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second} {
		for _, span := range []time.Duration{4 * period, time.Hour} {
			truth := flat(10).plus(job(period, 10*time.Second, 40))
			f := mustFit(t, truth.sampled(monday, span, time.Second, 0.02), Options{Step: step, Horizon: time.Hour, Seasonalities: []time.Duration{period}})
			wantError(t, f, truth, time.Hour, 0.03)
			if f.Validation.Needed != 3*period {
				t.Errorf("it needs %s of history, want three periods", f.Validation.Needed)
			}
		}
	}
}

func TestCyclesBesideTheDay(t *testing.T) {
	for _, tc := range []struct {
		period time.Duration
		load   load
	}{
		{15 * time.Minute, job(15*time.Minute, 2*time.Minute, 40)},
		{50 * time.Minute, job(50*time.Minute, 10*time.Minute, 40)},
		{7 * time.Hour, job(7*time.Hour, time.Hour, 60)},
		{3 * day, job(3*day, 6*time.Hour, 200)},
	} {
		t.Run(tc.period.String(), func(t *testing.T) {
			truth := sine(day).plus(tc.load)
			f := mustFit(t, truth.sampled(monday, 3*week, time.Minute, 0.05), Options{Horizon: 3 * day})
			if !slices.Contains(f.Cycles, tc.period) {
				t.Errorf("cycles are %v", f.Cycles)
			}
			wantError(t, f, truth, 2*day, 0.05)
		})
	}
}

func TestWanderingLoadHasNoShortCycle(t *testing.T) {
	for seed := range uint64(100) {
		random, level := rand.New(rand.NewPCG(seed, 0)), 30.0
		wander := load(func(time.Time) float64 {
			level += 0.05*(30-level) + 3*random.NormFloat64()
			return level
		})
		if step := AutoStep(wander.sampled(monday, time.Hour, 5*time.Second, 0), Options{}); step != dailyStep {
			t.Errorf("seed %d: the step is %s", seed, step)
		}
	}
}

func TestMissedScrapesDoNotShortenALongHistoryOfAShortCycle(t *testing.T) {
	history := flat(10).sampled(monday, 10*time.Minute, 5*time.Second, 0.03)
	history = slices.Delete(history, len(history)-12, len(history)-6)
	v := mustFit(t, history, Options{Seasonalities: []time.Duration{time.Minute}}).Validation
	if v.Observed < v.Needed {
		t.Errorf("of 10 minutes less 30 s it learnt from %s, and needs %s", v.Observed, v.Needed)
	}
}
