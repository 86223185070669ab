package planner

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

var trusted = &schedule.Schedule{Trusted: true}

func TestTrust(t *testing.T) {
	daily := sine(day, 2, 20)
	with := func(in Input, change func(*Input)) Input {
		change(&in)
		return in
	}
	week := daily.input(monday, 7*day, 0.1)
	surge := daily.during(monday.Add(-3*time.Hour), monday, func(at time.Time) float64 { return 60 * math.Exp(at.Sub(monday).Hours()) })
	for name, c := range map[string]struct {
		in              Input
		trusted, outrun bool
		why             string
	}{
		"two days":           {daily.input(monday, 2*day, 0.1), true, false, "with 2 days of history"},
		"one day":            {daily.input(monday, day, 0.1), false, false, "a forecast needs 2 days"},
		"no history":         {daily.input(monday, 0, 0), false, false, "no history yet"},
		"only gaps":          {flat(math.NaN()).input(monday, day, 0), false, false, "no history yet"},
		"no target":          {Input{Now: monday}, false, false, "no target"},
		"stale history":      {with(week, func(in *Input) { in.Now = monday.Add(4 * time.Hour) }), false, false, "the history ends 4h5m ago"},
		"within confidence":  {with(week, func(in *Input) { in.Confidence = 0.15 }), true, false, "the upper bound held"},
		"outside confidence": {with(week, func(in *Input) { in.Confidence = 0.05 }), false, false, "not below the confidence of 5%"},
		"a surge":            {with(surge.input(monday, 14*day, 0.05), func(in *Input) { in.Previous = trusted }), false, true, "load outran the forecast"},
		"one target of two is new": {with(week, func(in *Input) {
			in.Targets = []Target{in.Targets[0], {Name: "rps", Amount: 7, Request: 10, History: daily.sampled(monday, day, 5*time.Minute, 0)}}
		}), false, false, "rps: the history covers"},
	} {
		if s := mustPlan(t, c.in); s.Trusted != c.trusted || s.Outrun != c.outrun || !strings.Contains(s.Why, c.why) {
			t.Errorf("%s: trusted is %t and outrun %t, because %s", name, s.Trusted, s.Outrun, s.Why)
		}
	}
}

func TestLoadWithNoNoiseIsTrusted(t *testing.T) {
	for now := monday; now.Before(monday.Add(day)); now = now.Add(97 * time.Minute) {
		history := sine(day, 1, 5).sampled(now, 3*day-2*time.Minute, time.Minute, 0)
		if s := mustPlan(t, Input{Now: now, Targets: []Target{cpu(history)}}); !s.Trusted {
			t.Errorf("at %s: %s", now.Format(time.TimeOnly), s.Why)
		}
	}
}

func TestTrustIsHarderToGainThanToKeep(t *testing.T) {
	for _, c := range []struct {
		held       float64
		gain, keep bool
	}{{0.75, true, true}, {0.6, false, true}, {0.45, false, false}} {
		fit := fitted{Target: cpu(flat(1).sampled(monday, day, time.Minute, 0)), forecast: forecast.Forecast{
			Expected: []float64{1}, Validation: forecast.Validation{Observed: 7 * day, Needed: 2 * day, Coverage: 0.95, RecentCoverage: c.held},
		}}
		gain, keep := fit.judge(Input{Now: monday}).trusted, fit.judge(Input{Now: monday, Previous: trusted}).trusted
		if gain != c.gain || keep != c.keep {
			t.Errorf("with %g of the latest peaks held, trust is gained: %t, and kept: %t", c.held, gain, keep)
		}
	}
}

// throughRateWindow is what rate() over 20 s shows of samples that are 5 s apart.
func throughRateWindow(history []forecast.Sample) []forecast.Sample {
	var rates []forecast.Sample
	for i := 3; i < len(history); i++ {
		rate := forecast.Sample{Time: history[i].Time}
		for _, s := range history[i-3 : i+1] {
			rate.Value += s.Value / 4
		}
		rates = append(rates, rate)
	}
	return rates
}

func TestPapersWaveIsTrustedFromItsFourthPeriodOn(t *testing.T) {
	const period = 300 * time.Second
	for name, wave := range map[string]load{"sine": sine(period, 0.55, 2.75), "square": pulse(period, 0, period/2, 0.55, 2.75)} {
		for _, idle := range []time.Duration{0, 3 * time.Minute, time.Hour} {
			for offset := time.Duration(0); offset < period; offset += 110 * time.Second {
				t.Run(fmt.Sprintf("%s from %s after %s idle", name, offset, idle), func(t *testing.T) {
					start := monday.Add(offset)
					rates := wave.during(time.Time{}, start, flat(0.01)).sampled(start.Add(10*period), 10*period+idle, 5*time.Second, 0.15)
					in := Input{TimeToStart: 10 * time.Second, Targets: []Target{cpu(throughRateWindow(rates))}}
					for in.Now = start.Add(4 * period); in.Now.Before(start.Add(10 * period)); in.Now = in.Now.Add(time.Minute) {
						s := mustPlan(t, in)
						if !s.Trusted || s.Step.Duration != 5*time.Second {
							t.Fatalf("after %s, with a step of %s and cycles %v: %s", in.Now.Sub(start), s.Step, s.Targets[0].Cycles, s.Why)
						}
						next := in.Now.Truncate(period).Add(period)
						low, high := next.Add(-10*time.Second), next.Add(140*time.Second)
						peak, _ := s.Peak(high, high)
						trough, _ := s.Peak(low, low)
						if name == "square" {
							trough, _ = s.Peak(next.Add(180*time.Second), next.Add(280*time.Second))
						}
						if peak < 4 || peak > 5 || trough > 2 {
							t.Fatalf("after %s the peak has %d replicas and the trough %d", in.Now.Sub(start), peak, trough)
						}
						in.Previous = &s
					}
				})
			}
		}
	}
}
