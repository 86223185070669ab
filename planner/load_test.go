package planner

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

const day = 24 * time.Hour

var monday = time.Date(2026, time.February, 2, 0, 0, 0, 0, time.UTC)

// A load gives the true value at any time, in requests.
type load func(time.Time) float64

// sampled returns the load over span up to end, each sample off by a seeded share of about noise.
func (l load) sampled(end time.Time, span, spacing time.Duration, noise float64) []forecast.Sample {
	random := rand.New(rand.NewPCG(uint64(end.Unix()), uint64(span)))
	var history []forecast.Sample
	for at := end.Add(-span); at.Before(end); at = at.Add(spacing) {
		history = append(history, forecast.Sample{Time: at, Value: l(at) * (1 + noise*random.NormFloat64())})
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

func flat(value float64) load { return func(time.Time) float64 { return value } }

func sine(period time.Duration, low, high float64) load {
	return func(t time.Time) float64 {
		phase := float64(t.UnixNano()%int64(period)) / float64(period)
		return low + (high-low)*(1-math.Cos(2*math.Pi*phase))/2
	}
}

// pulse is high from the offset from until to in each period.
func pulse(period, from, to time.Duration, low, high float64) load {
	return func(t time.Time) float64 {
		if offset := time.Duration(t.UnixNano()) % period; offset >= from && offset < to {
			return high
		}
		return low
	}
}

// office needs 10 replicas from 09:00 to 17:00 on the zone's clock, and 2 otherwise.
func office(zone *time.Location) load {
	return func(t time.Time) float64 {
		if hour := t.In(zone).Hour(); hour >= 9 && hour < 17 {
			return 6.7
		}
		return 1.1
	}
}

func cpu(history []forecast.Sample) Target {
	return Target{Name: "cpu", Amount: 0.7, Request: 1, History: history}
}

// input has a span of the load, every 5 minutes up to now.
func (l load) input(now time.Time, span time.Duration, noise float64) Input {
	return Input{Now: now, TimeToStart: 3 * time.Minute, Targets: []Target{cpu(l.sampled(now, span, 5*time.Minute, noise))}}
}

func mustPlan(tb testing.TB, in Input) schedule.Schedule {
	tb.Helper()
	s, err := Plan(in)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func wantCount(t *testing.T, s schedule.Schedule, at time.Time, want int32) {
	t.Helper()
	if got, ok := s.Peak(at, at); !ok || got != want {
		t.Errorf("at %s the count is %d, want %d", at.Format(time.RFC3339), got, want)
	}
}
