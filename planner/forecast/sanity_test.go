package forecast

import (
	"bytes"

	"gonum.org/v1/gonum/floats"

	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAWeekThatBeginsQuietlyGivesNoWildBound(t *testing.T) {
	for days := 4; days <= 7; days++ {
		end := monday.AddDate(0, 0, days-2)
		f := mustFit(t, office(time.UTC).sampled(end, time.Duration(days)*day, 15*time.Minute, 0.03), Options{})
		if highest := slices.Max(f.Upper); highest > 125 {
			t.Errorf("after %d days of loads up to 100, the bound reaches %.0f", days, highest)
		}
	}
}

func TestAChangeThatComesEarlyIsNotAddedToTheUsualOne(t *testing.T) {
	tuesday := monday.Add(day)
	for name, c := range map[string]struct {
		usually time.Duration
		to      float64
	}{"a rise": {9 * time.Hour, 100}, "a fall": {17 * time.Hour, 20}} {
		usually := tuesday.Add(c.usually)
		early := office(time.UTC).during(usually.Add(-time.Hour), usually, flat(c.to))
		f := mustFit(t, early.sampled(usually.Add(-10*time.Minute), 15*day, 5*time.Minute, 0.03), Options{})
		wantNear(t, "the load after "+name, f.expectedAt(usually), c.to, 0.1*c.to)
	}
}

func TestAPartialLastBucketSetsNoLevel(t *testing.T) {
	history := load(func(at time.Time) float64 { return 87 + monday.Sub(at).Hours()/24 }).sampled(monday, 2*week, 2*time.Hour, 0.003)
	history[len(history)-1].Value /= 2
	wantNear(t, "the load a day ahead", mustFit(t, history, Options{}).expectedAt(monday.Add(day)), 87, 2)
}

func openingHours(end time.Time) []Sample {
	history := flat(4).plus(job(day, 9*time.Hour, 8)).sampled(end, 2*week, 5*time.Minute, 0.03)
	return slices.DeleteFunc(history, func(s Sample) bool { return s.Time.Hour() < 7 || s.Time.Hour() >= 19 })
}

func TestOpeningHoursAreForecastThroughTheNight(t *testing.T) {
	for _, hour := range []time.Duration{-5, 0, 6} {
		now := monday.Add(hour * time.Hour)
		f := mustFit(t, openingHours(now), Options{From: now})
		wantNear(t, "the load at 07:00", f.expectedAt(monday.Add(7*time.Hour)), 12, 0.6)
		wantNear(t, "the load at 08:00", f.expectedAt(monday.Add(8*time.Hour)), 12, 0.6)
	}
	for hour, want := range map[time.Duration]float64{6: 0, 11: 4} {
		wantNear(t, "the hours overdue", missingFor(openingHours(monday), monday.Add(hour*time.Hour)).Hours(), want, 0.1)
	}
}

func TestTooShortAHistoryHasNoValidation(t *testing.T) {
	if v := mustFit(t, sine(time.Hour).sampled(monday, 15*time.Minute, 5*time.Minute, 0), Options{}).Validation; v.Coverage != 0 || v.WAPE != 0 {
		t.Errorf("three samples have the validation %+v", v)
	}
}

func TestTheLastSamplesMoveDistantSlotsLittleAndNoBoundRunsWild(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	shapes := []load{flat(30), sine(day), square(day), office(time.UTC), sine(day).plus(job(6*time.Hour, time.Hour, 30))}
	for n := range 60 {
		end := monday.Add(time.Duration(random.IntN(7*24)) * time.Hour)
		span, noise := time.Duration(3+random.IntN(18))*day, []float64{0.01, 0.05, 0.2}[random.IntN(3)]
		history := shapes[n%len(shapes)].sampled(end, span, 5*time.Minute, noise)
		before := mustFit(t, history, Options{})
		factor, highest := []float64{0.1, 0.5, 2, 3}[random.IntN(4)], 0.0
		for i := range 1 + random.IntN(3) {
			history[len(history)-1-i].Value *= factor
		}
		for _, sample := range history {
			highest = max(highest, sample.Value)
		}
		after, far := mustFit(t, history, Options{}), 12*12
		expected, upper := mean(after.Expected[far:])/mean(before.Expected[far:]), mean(after.Upper[far:])/mean(before.Upper[far:])
		if max(expected, 1/expected) > 1.05 || max(upper, 1/upper) > 1.15 || slices.Max(after.Upper) > 1.5*highest {
			t.Errorf("case %d, %s of history that ends times %g: distant slots move by %.2f and their bound by %.2f, which reaches %.1f of the highest load",
				n, span, factor, expected, upper, slices.Max(after.Upper)/highest)
		}
	}
}

func TestReusedWeightsGiveNearlyAFreshFit(t *testing.T) {
	for name, l := range map[string]load{"office": office(time.UTC), "level": flat(50), "an hourly job": sine(day).plus(job(time.Hour, 10*time.Minute, 30))} {
		from := monday.Add(10 * time.Hour)
		history := l.during(from.Add(20*time.Minute), from.Add(day), l.times(1.3)).sampled(from.Add(day), 3*week, time.Minute, 0.1)
		weights := mustFit(t, history, Options{From: from}).Weights
		opts := Options{From: from.Add(45 * time.Minute)}
		fresh := mustFit(t, history, opts)
		opts.Weights = weights
		reused := mustFit(t, history, opts)
		if !reused.Reused || reused.Model != fresh.Model {
			t.Fatalf("%s: reused is %t, with the model %s for %s", name, reused.Reused, reused.Model, fresh.Model)
		}
		wantNear(t, name+": the expected load's difference", floats.Distance(reused.Expected, fresh.Expected, 1)/floats.Sum(fresh.Expected), 0, 0.01)
		wantNear(t, name+": the bound's difference", floats.Distance(reused.Upper, fresh.Upper, 1)/floats.Sum(fresh.Upper), 0, 0.02)
		wantNear(t, name+": the recent coverage", reused.Validation.RecentCoverage, fresh.Validation.RecentCoverage, 0.1)

		for why, other := range map[string]Options{
			"in the next period":   {From: from.Add(Relearn), Weights: weights},
			"for another coverage": {From: from, Weights: weights, Coverage: 0.99},
			"after a hand edit":    {From: from, Weights: bytes.Replace(weights, []byte(`"weights":[[`), []byte(`"weights":[[1,`), 1)},
		} {
			if mustFit(t, history, other).Reused {
				t.Errorf("%s: weights are reused %s", name, why)
			}
		}
		if mustFit(t, history[IndexAt(history, from.Add(-3*day)):], opts).Reused {
			t.Errorf("%s: weights are reused on another history", name)
		}
	}
}
