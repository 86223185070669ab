package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/planner"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

const day = 24 * time.Hour

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func flat(time.Duration) float64 { return 5 }

// surges quadruples the load from 18:00 to 20:00 each day.
func surges(age time.Duration) float64 {
	if hour := age % day / time.Hour; hour >= 18 && hour < 20 {
		return 20
	}
	return 5
}

// samples follows a curve from monday, with 2% of noise.
func samples(length, every time.Duration, curve func(age time.Duration) float64) (all []forecast.Sample) {
	random := rand.New(rand.NewPCG(3, 4))
	for age := time.Duration(0); age <= length; age += every {
		all = append(all, forecast.Sample{Time: monday.Add(age), Value: curve(age) * (1 + 0.02*random.NormFloat64())})
	}
	return all
}

// scenario scores the last 8 hours of 5 days, on pods of one core that take 5 minutes to start.
func scenario(t testing.TB, curve func(time.Duration) float64, pairs ...string) Scenario {
	t.Helper()
	s, err := settings.FromPairs(append([]string{"application-time-to-start=5m", "default-replicas=30", "horizon=6h"}, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return Scenario{Settings: s, Last: 8 * time.Hour, Measures: []Measure{
		{Name: "cpu", Samples: samples(5*day, 5*time.Minute, curve), Request: 1, Limit: 1.25},
	}}
}

func run(t testing.TB, sc Scenario) *Result {
	t.Helper()
	r, err := Run(t.Context(), sc, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestNoPolicySeesTheFuture(t *testing.T) {
	for name, window := range map[string]time.Duration{"readings": 0, "means": 5 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			sc := scenario(t, surges, "train-evaluate-period=5m", "scale-down-delay=auto")
			sc.Last, sc.Measures[0].Window = 3*time.Hour, window
			before := run(t, sc)
			m := &sc.Measures[0]
			cut := len(m.Samples) - 12
			for i := cut; i < len(m.Samples); i++ {
				m.Samples[i].Value *= 30
			}
			after := run(t, sc)

			// Demand begins to differ after the last sample that is the same, and is seen a tick later.
			same := int(m.middle(cut-1).Sub(before.From)/Tick) + 2
			for _, policy := range []Policy{Tidetable, Paper, HPA} {
				was, is := before.Outcome(policy).Replicas, after.Outcome(policy).Replicas
				if !slices.Equal(was[:same], is[:same]) {
					t.Errorf("%s acted on load that had not come", policy)
				}
				if slices.Equal(was, is) {
					t.Errorf("%s never acted on the load", policy)
				}
			}
			for i, plan := range before.Plans {
				taken := !plan.PlannedAt.Before(m.Samples[cut].Time.Add(window))
				if !taken && !cmp.Equal(plan, after.Plans[i]) {
					t.Errorf("the plan of %s used a sample that had not been taken", plan.PlannedAt)
				}
			}
		})
	}
}

func TestPlansMadeSideBySideAreThoseMadeInTurn(t *testing.T) {
	// Trust is first withheld for lack of history, and then shaken by load that grows.
	growing := func(age time.Duration) float64 {
		return surges(age) * max(1, 1+float64(age-60*time.Hour)/float64(4*time.Hour))
	}
	sc := scenario(t, growing)
	sc.Measures[0].Samples, sc.Last = samples(3*day, 15*time.Minute, growing), 48*time.Hour
	plans := run(t, sc).Plans
	w, err := newWorld(sc)
	if err != nil {
		t.Fatal(err)
	}
	var trusted bool
	var flips int
	var previous *schedule.Schedule
	for _, got := range plans {
		in := w.input(sc.Settings, got.PlannedAt)
		in.Previous = previous
		want, err := planner.Plan(in)
		if err != nil {
			t.Fatal(err)
		}
		if got.Trusted != want.Trusted || !slices.Equal(got.Replicas, want.Replicas[:len(got.Replicas)]) {
			t.Fatalf("the plan of %s differs", got.PlannedAt)
		}
		previous = &want
		if want.Trusted != trusted {
			trusted, flips = want.Trusted, flips+1
		}
	}
	if flips == 0 {
		t.Error("trust never changed, so its order was not tested")
	}
}

func TestASweepAgreesWithAFreshRunAtThatTarget(t *testing.T) {
	swept, fresh := run(t, scenario(t, surges)), run(t, scenario(t, surges, "targets=cpu=85%"))
	for policy, trials := range map[Policy][]Trial{Tidetable: swept.TidetableTrials, HPA: swept.HPATrials} {
		i := slices.IndexFunc(trials, func(trial Trial) bool { return trial.Share == 0.85 })
		if diff := cmp.Diff(fresh.Outcome(policy).Figures, trials[i].Figures); diff != "" {
			t.Errorf("%s: %s", policy, diff)
		}
	}
}

func TestThePlannerRunsWhenItIsDue(t *testing.T) {
	for _, test := range []struct {
		pairs   []string
		cronJob time.Duration
		want    int
	}{
		{nil, 0, 36},
		{nil, time.Hour, 9},
		{[]string{"train-evaluate-period=5m"}, 0, 108},
		{[]string{"train-evaluate-period=5m"}, 15 * time.Minute, 36},
		{[]string{"train-evaluate-period=30 */4 * * *"}, 0, 3},
	} {
		sc := scenario(t, flat, test.pairs...)
		sc.PlannerPeriod = test.cronJob
		s, _ := sc.span()
		if times, err := sc.planTimes(s); err != nil || len(times) != test.want {
			t.Errorf("%v under a CronJob of %s: %d plans in 9 hours, %v; want %d", test.pairs, test.cronJob, len(times), err, test.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	oneOff := func(age time.Duration) float64 {
		if age < 4*day {
			return flat(age)
		}
		return surges(age)
	}
	for name, test := range map[string]struct {
		scenario Scenario
		want     []Finding
		says     string
	}{
		"a daily surge":     {scenario(t, surges), []Finding{Helps}, "Prediction helps"},
		"flat load":         {scenario(t, flat), []Finding{NotNeeded}, "will not help"},
		"a one-off surge":   {scenario(t, oneOff), []Finding{NoGain, Worse}, "will not help"},
		"a gate never open": {scenario(t, surges, "confidence=0.1%"), []Finding{Untrusted}, "MAPE"},
	} {
		if v := run(t, test.scenario).Verdict; !slices.Contains(test.want, v.Finding) || !strings.Contains(v.Text, test.says) {
			t.Errorf("%s: got %+v, want %v", name, v, test.want)
		}
	}
}

func TestFullerPodsAreNotAdvisedWithoutEvidence(t *testing.T) {
	if advice := run(t, scenario(t, surges)).Advice; len(advice) != 1 || advice[0] != (Advice{Text: needsAGuard}) {
		t.Errorf("the advice is %+v", advice)
	}
}

func TestTheRecommendedTargetIsAsSafeAndCheaper(t *testing.T) {
	r := run(t, scenario(t, surges, "max-utilization=90%"))
	if len(r.Advice) == 0 || !strings.HasPrefix(r.Advice[0].Set, "targets=cpu=") {
		t.Fatalf("the advice is %+v", r.Advice)
	}
	got, today := run(t, scenario(t, surges, r.Advice[0].Set)).Outcome(Tidetable), r.Outcome(HPA)
	if got.Unserved > today.Unserved || got.PodHours >= today.PodHours {
		t.Errorf("%s gives %+v, and the HPA %+v", r.Advice[0].Set, got.Figures, today.Figures)
	}
}

func TestAnHPAThatWinsIsNamed(t *testing.T) {
	sc, r := scenario(t, flat), &Result{
		Verdict:   Verdict{Finding: Worse},
		Outcomes:  []Outcome{{Policy: Tidetable, Figures: Figures{PodHours: 100, Unserved: 0.05}}},
		HPATrials: []Trial{{0.2, Figures{PodHours: 120}}, {0.3, Figures{PodHours: 95, Unserved: 0.02}}, {0.4, Figures{PodHours: 80, Unserved: 0.04}}},
	}
	if advice, _ := new(world).onSameCost(sc, r); !strings.Contains(advice.Text, "at cpu=30% it leaves 2.00%") {
		t.Errorf("the advice is %+v", advice)
	}
}

func TestAMaximumThatIsTooLowIsNamed(t *testing.T) {
	r := run(t, scenario(t, surges, "default-replicas=10", "max-replicas=12"))
	if len(r.Advice) == 0 || !strings.HasPrefix(r.Advice[0].Set, "max-replicas=2") {
		t.Errorf("the advice is %+v", r.Advice)
	}
	for _, o := range r.Outcomes {
		if o.PeakPods > 12 {
			t.Errorf("%s ran %d pods", o.Policy, o.PeakPods)
		}
	}
}

func TestThePapersGateHoldsTheDefaultCount(t *testing.T) {
	shut, open := run(t, scenario(t, surges, "confidence=0.1%")), run(t, scenario(t, surges, "confidence=500%"))
	if shut, open := shut.Outcome(Paper), open.Outcome(Paper); shut.MeanPods != 30 || open.MeanPods > 25 {
		t.Errorf("the mean count is %.1f behind the gate and %.1f past it", shut.MeanPods, open.MeanPods)
	}
}

func TestUnderAnHPATidetableRaisesItsMinimumWithinItsBounds(t *testing.T) {
	sc := scenario(t, surges)
	sc.HPA = new(simulate.NewAutoscaler(12, 25, []settings.Target{{Name: "cpu", Share: 0.9}}))
	r := run(t, sc)
	ours, theirs := r.Outcome(Tidetable), r.Outcome(HPA)
	if slices.Min(ours.Replicas) != 12 || ours.PeakPods != 25 || slices.Min(theirs.Replicas) != 12 {
		t.Errorf("Tidetable ran %d to %d pods, and the HPA at least %d", slices.Min(ours.Replicas), ours.PeakPods, slices.Min(theirs.Replicas))
	}
	if ours.Unserved > theirs.Unserved/2 {
		t.Errorf("unserved: %v with Tidetable, %v without", ours.Unserved, theirs.Unserved)
	}
}

func TestMemoryThatIsAllFixedIsLeftOut(t *testing.T) {
	sc := scenario(t, surges, "targets=memory=70%,cpu=70%")
	heap := Measure{Name: "memory", Samples: samples(5*day, 5*time.Minute, func(time.Duration) float64 { return 0 }), Request: 100, FixedPart: 80}
	heap.Quietest = &heap.FixedPart
	sc.Measures = append(sc.Measures, heap)
	if diff := cmp.Diff(run(t, scenario(t, surges)).Outcome(Tidetable).Figures, run(t, sc).Outcome(Tidetable).Figures); diff != "" {
		t.Errorf("it changed what CPU alone gives: %s", diff)
	}
}

func TestAGapIsNotScoredAndScalesNothingDown(t *testing.T) {
	sc := scenario(t, surges)
	from := monday.Add(4*day + 19*time.Hour)
	sc.Measures[0].Samples = slices.DeleteFunc(sc.Measures[0].Samples, func(s forecast.Sample) bool {
		return s.Time.After(from) && s.Time.Before(from.Add(2*time.Hour))
	})
	r := run(t, sc)
	if got := r.Outcome(Static).PodHours; math.Abs(r.Gaps-0.25) > 1e-9 || math.Abs(got-30*6) > 1e-9 {
		t.Errorf("gaps are %v of the span, and 30 pods cost %v pod-hours", r.Gaps, got)
	}
	first := int(from.Sub(r.From)/Tick) + 2
	for _, policy := range []Policy{Tidetable, HPA} {
		if during := r.Outcome(policy).Replicas[first:][:478]; !slices.IsSorted(during) {
			t.Errorf("%s scaled down in the gap", policy)
		}
	}
}

func TestRunRefuses(t *testing.T) {
	noRequest := scenario(t, flat)
	noRequest.Measures[0].Request = 0
	tooOften := scenario(t, flat, "train-evaluate-period=15s")
	tooOften.Last = 4 * day
	for want, sc := range map[string]Scenario{
		"no cpu request":       noRequest,
		"no history of memory": scenario(t, flat, "targets=memory=70%"),
		"only gaps or zeros":   scenario(t, func(time.Duration) float64 { return 0 }),
		"limit of 20000 plans": tooOften,
	} {
		if _, err := Run(t.Context(), sc, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Run(ctx, scenario(t, flat), func(_, _ int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAWeekAfterThreeOfHistory(b *testing.B) {
	sc := scenario(b, surges, "horizon=48h")
	sc.Measures[0].Samples, sc.Last = samples(28*day, 5*time.Minute, surges), 7*day
	for b.Loop() {
		run(b, sc)
	}
}

func TestASweepOfRandomBurstsHasEachTargetsOwnDiscount(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var age, height float64
	all := samples(9*day, 5*time.Minute, func(time.Duration) float64 {
		age++
		if age > 8 && random.Float64() < 0.03 {
			age, height = 0, 10+30*random.Float64()
		}
		return 2 + height*math.Exp(-(age-3)*(age-3)/3)
	})
	at := func(pairs ...string) *Result {
		sc := scenario(t, flat, append(pairs, "application-time-to-start=3m")...)
		sc.Measures[0].Samples = all
		return run(t, sc)
	}
	swept, discounts := at(), map[float64]bool{}
	for _, percent := range []int{40, 70, 100} {
		fresh := at(fmt.Sprintf("targets=cpu=%d%%", percent))
		i := slices.IndexFunc(swept.TidetableTrials, func(trial Trial) bool { return trial.Share == float64(percent)/100 })
		if diff := cmp.Diff(fresh.Outcome(Tidetable).Figures, swept.TidetableTrials[i].Figures); diff != "" {
			t.Errorf("at %d%%: %s", percent, diff)
		}
		discounts[fresh.Plans[len(fresh.Plans)-1].Targets[0].Discount] = true
	}
	if len(discounts) < 2 {
		t.Errorf("every target has the discount %v, so nothing was tested", discounts)
	}
}
