package backtest

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
)

var approximately = cmp.Options{cmpopts.EquateApprox(0, 1e-9), cmpopts.EquateNaNs()}

func TestDemandIsInterpolatedAndGapsAreUnknown(t *testing.T) {
	var m Measure
	for i, seconds := range []time.Duration{0, 30, 60, 90, 195, 225} {
		m.Samples = append(m.Samples, forecast.Sample{Time: monday.Add(seconds * time.Second), Value: float64(2 * i)})
	}
	gap := math.NaN()
	want := []float64{0, 1, 2, 3, 4, 5, 6, gap, gap, gap, gap, gap, gap, gap, 9, 10, gap}
	if diff := cmp.Diff(want, m.demand(span{start: monday, ticks: len(want)}), approximately); diff != "" {
		t.Error(diff)
	}
	m.Window = 30 * time.Second
	if diff := cmp.Diff([]float64{gap, 0, 1, 2}, m.demand(span{start: monday, ticks: 4}), approximately); diff != "" {
		t.Errorf("a mean belongs in the middle of its window: %s", diff)
	}
}

func TestAMeanIsNotKnownUntilItsWindowEnds(t *testing.T) {
	m := Measure{Samples: samples(time.Hour, time.Minute, flat)}
	now := monday.Add(10 * time.Minute)
	if got := len(m.known(monday, now)); got != 11 {
		t.Errorf("%d readings are known, want 11", got)
	}
	m.Window = time.Minute
	if got := len(m.known(monday.Add(2*time.Minute), now)); got != 8 {
		t.Errorf("%d means are known, want those of minutes 2 to 9", got)
	}
}

func TestPodsStartLateAndPoliciesSeeCappedUsage(t *testing.T) {
	load := slices.Repeat([]float64{6}, 10)
	w := &world{
		span: span{start: monday, ticks: 10}, measures: []Measure{{Limit: 1.5, FixedPart: 0.1}},
		load: [][]float64{load}, need: load, timeToStart: 30 * time.Second, initial: 2,
	}
	script := []int32{2, 8, 8, 8, 8, 8, 8, 8, 5, 5}
	var seen []float64
	r := w.replay(func(v view) int32 {
		seen = append(seen, v.usage[0])
		return script[len(seen)-1]
	})
	if want := []int32{2, 2, 2, 2, 8, 8, 8, 8, 8, 5}; !slices.Equal(r.Ready, want) {
		t.Errorf("Ready pods are %v, want %v", r.Ready, want)
	}
	// Two pods are capped at 3, and eight use 6.8.
	if diff := cmp.Diff([]float64{math.NaN(), 3, 3, 3, 3, 3.95, 4.9, 5.85, 6.8, 6.8}, seen, approximately); diff != "" {
		t.Error(diff)
	}
	want := Figures{PodHours: 68 * Tick.Hours(), MeanPods: 6.8, PeakPods: 8, FewestPods: 2, Demand: 60 * Tick.Hours(), Unserved: 17.0 / 60, MinutesShort: 1.25, Changes: 2}
	if diff := cmp.Diff(want, w.score(r), approximately); diff != "" {
		t.Error(diff)
	}
}

func TestUnservedAtACost(t *testing.T) {
	trial := func(podHours, unserved float64) Trial {
		return Trial{Figures: Figures{PodHours: podHours, Unserved: unserved - negligible}}
	}
	trials := []Trial{trial(300, 0.02), trial(100, 0.1), trial(200, 0.001)}
	for podHours, want := range map[float64]float64{100: 0.1, 150: 0.01, 250: 0.001, 900: 0.001} {
		if got, ok := unservedAt(trials, podHours); !ok || math.Abs(got+negligible-want) > 1e-9 {
			t.Errorf("at %v pod-hours: %v, %v; want %v", podHours, got+negligible, ok, want)
		}
	}
	if _, ok := unservedAt(trials, 99); ok {
		t.Error("a cost below every trial's was matched")
	}
}

func TestTheScoredSpan(t *testing.T) {
	for _, test := range []struct {
		history, last time.Duration
		want          string
	}{
		{30 * day, 0, "7d"},
		{14*day - 5*time.Minute, 0, "7d"},
		{9 * day, 0, "4d"},
		{5 * time.Hour, 0, "2h"},
		{30 * time.Minute, 0, "15m"},
		{9 * day, 36 * time.Hour, "1d12h"},
		{5 * time.Minute, 0, "too little history: it covers 5m"},
		{5 * day, 7 * day, "too little history: it covers 5d, so --last 7d leaves none to learn from; try --last 2d"},
	} {
		s, err := Scenario{Last: test.last, Measures: []Measure{{Samples: samples(test.history, 5*time.Minute, flat)}}}.span()
		got := calendar.Brief(time.Duration(s.ticks-s.warmUp) * Tick)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("the last %s of %s: got %q, want %q", test.last, test.history, got, test.want)
		}
	}
}
