package forecast

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// monday is when the generated histories end, unless a test says otherwise.
var monday = time.Date(2026, time.February, 2, 0, 0, 0, 0, time.UTC)

// A load gives the true value at any time.
type load func(time.Time) float64

// sampled returns the load over span up to end, each sample off by a seeded share of about noise.
func (l load) sampled(end time.Time, span, spacing time.Duration, noise float64) []Sample {
	random := rand.New(rand.NewPCG(uint64(end.Unix()), uint64(span)))
	var history []Sample
	for at := end.Add(-span); at.Before(end); at = at.Add(spacing) {
		history = append(history, Sample{at, l(at) * (1 + noise*random.NormFloat64())})
	}
	return history
}

// during replaces the load in [from, to).
func (l load) during(from, to time.Time, other load) load {
	return func(t time.Time) float64 {
		if !t.Before(from) && t.Before(to) {
			return other(t)
		}
		return l(t)
	}
}

func (l load) plus(other load) load { return func(t time.Time) float64 { return l(t) + other(t) } }

func (l load) times(factor float64) load { return func(t time.Time) float64 { return factor * l(t) } }

func flat(value float64) load { return func(time.Time) float64 { return value } }

func phase(t time.Time, period time.Duration) float64 {
	return float64(t.UnixNano()%int64(period)) / float64(period)
}

// sine and square swing between 10 and 50, as the paper's load does.
func sine(period time.Duration) load {
	return func(t time.Time) float64 { return 30 - 20*math.Cos(2*math.Pi*phase(t, period)) }
}

func square(period time.Duration) load { return flat(10).plus(job(period, period/2, 40)) }

func job(period, length time.Duration, height float64) load {
	return func(t time.Time) float64 {
		if time.Duration(t.UnixNano())%period < length {
			return height
		}
		return 0
	}
}

// office is 100 from 09:00 to 17:00 on the zone's working days, and 20 otherwise.
func office(zone *time.Location) load {
	return func(t time.Time) float64 {
		t = t.In(zone)
		if t.Hour() < 9 || t.Hour() >= 17 || t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
			return 20
		}
		return 100
	}
}

func mustFit(t *testing.T, history []Sample, opts Options) Forecast {
	t.Helper()
	f, err := Fit(history, opts)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f Forecast) slotTime(i int) time.Time { return f.Start.Add(time.Duration(i) * f.Step) }

func (f Forecast) expectedAt(t time.Time) float64 { return f.Expected[t.Sub(f.Start)/f.Step] }

// wantError fails unless the forecast's WAPE against the truth, over the first span, is within limit.
func wantError(t *testing.T, f Forecast, truth load, span time.Duration, limit float64) {
	t.Helper()
	var miss, total float64
	for i := range int(span / f.Step) {
		miss += math.Abs(f.Expected[i] - truth(f.slotTime(i)))
		total += truth(f.slotTime(i))
	}
	if !(miss/total <= limit) {
		t.Errorf("WAPE over %s is %.3f, want at most %.3f (model %s, cycles %v)", span, miss/total, limit, f.Model, f.Cycles)
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.3f, want %.3f ± %g", what, got, want, tolerance)
	}
}
