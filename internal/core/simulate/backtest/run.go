package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/schedule"
)

// A Policy is a way to scale.
type Policy string

// The policies that are compared.
const (
	Tidetable Policy = "tidetable"
	Paper     Policy = "paper"
	HPA       Policy = "hpa"
	Static    Policy = "static"
	// Length scales on a backlog alone, as KEDA does.
	Length Policy = "length"
)

// An Outcome is what one policy did over the scored span.
type Outcome struct {
	Policy Policy `json:"policy"`
	Figures
	Replay `json:"-"`
}

// A Result compares the policies on one Scenario.
type Result struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// TimeToStart is how long the simulated pods took.
	TimeToStart schedule.Duration `json:"timeToStart"`
	// Gaps is the share of the span that has no samples, and Trusted the share under a trusted schedule.
	Gaps    float64 `json:"gaps"`
	Trusted float64 `json:"trusted"`
	// Asleep is the share under a ceiling of 0. Forgone is the demand in it, in pod-hours, which no policy is scored on.
	Asleep  float64 `json:"asleep,omitempty"`
	Forgone float64 `json:"forgonePodHours,omitempty"`

	// Today is how the workload is scaled now, which advice has to beat.
	Today    Policy    `json:"today"`
	Outcomes []Outcome `json:"policies"`
	SameCost SameCost  `json:"hpaAtSameCost"`
	Verdict  Verdict   `json:"verdict"`
	Advice   []Advice  `json:"recommendations"`

	TidetableTrials []Trial `json:"tidetableByTarget"`
	HPATrials       []Trial `json:"hpaByTarget"`

	// Demand is by tick, in replicas' requests, and NaN in a gap. Expected and Upper are the
	// forecast in force, in the same unit.
	Demand   []float64 `json:"-"`
	Expected []float64 `json:"-"`
	Upper    []float64 `json:"-"`
	// Plans are the planner's schedules, in order, each cut off soon after the next was made.
	Plans []schedule.Schedule `json:"-"`
}

// SameCost is the HPA with its target moved until it uses as many pod-hours as Tidetable.
type SameCost struct {
	Unserved float64 `json:"unserved"`
	// Ratio is Tidetable's unserved demand over that. Each has 0.01% added, so that two tiny shares count as equal.
	Ratio float64 `json:"ratio"`
	// Dearer is set where the HPA costs more at every target. Unserved is then its cheapest's.
	Dearer bool `json:"dearer,omitempty"`
}

// Outcome returns what a policy did.
func (r *Result) Outcome(policy Policy) Outcome {
	for _, outcome := range r.Outcomes {
		if outcome.Policy == policy {
			return outcome
		}
	}
	return Outcome{}
}

// At returns the time of a tick.
func (r *Result) At(tick int) time.Time { return r.From.Add(time.Duration(tick) * Tick) }

// Run replays a scenario under every policy. progress may be nil, and is never called twice at once.
func Run(ctx context.Context, sc Scenario, progress func(done, total int)) (*Result, error) {
	w, err := newWorld(sc)
	if err != nil {
		return nil, err
	}
	times, err := sc.planTimes(w.span)
	if err != nil {
		return nil, err
	}
	ours := w.newPlanning(sc.Settings, sc.HPA)
	var tried []Trial
	var others []*planning
	if !sc.Brief {
		tried, others = w.otherTargets(sc, ours)
	}
	plannings := append([]*planning{ours}, slices.DeleteFunc(slices.Clone(others), func(p *planning) bool { return p == ours })...)
	if err := w.plan(ctx, times, counter(len(times), progress), plannings...); err != nil {
		return nil, err
	}

	r, rival := w.describe(ours.plans), sc.autoscaler()
	r.Today, r.TidetableTrials = cmp.Or(sc.Today, HPA), tried
	for i, p := range others {
		tried[i].Figures = w.score(p.pods.Replay)
	}
	r.Outcomes = append([]Outcome{w.outcome(Tidetable, ours.pods.Replay)}, w.rivals(rival)...)
	if sc.Brief {
		return r, nil
	}
	if w.within > 0 {
		byLength, err := w.lengthRival(ctx, sc.Settings, r.Outcomes[0].Figures)
		if err != nil {
			return nil, err
		}
		r.Outcomes = append(r.Outcomes, byLength)
	}
	fits, err := w.fitProphet(ctx, sc.Settings, times, ours.plans)
	if err != nil {
		return nil, err
	}
	r.Outcomes = slices.Insert(r.Outcomes, 1, w.outcome(Paper, w.replay(w.paper(sc.Settings, fits, rival))))
	if r.HPATrials, err = w.sweepHPA(ctx, rival); err != nil {
		return nil, err
	}
	// The HPA's own target may lie between those tried.
	r.SameCost = Compare(r.Outcome(Tidetable).Figures, append([]Trial{{Figures: r.Outcome(HPA).Figures}}, r.HPATrials...))
	r.Verdict, r.Advice = r.judge(sc), w.advise(sc, r)
	return r, nil
}

func (w *world) rivals(hpa simulate.Autoscaler) []Outcome {
	return []Outcome{w.outcome(HPA, w.replay(w.hpa(&simulate.HPA{Autoscaler: hpa}))), w.outcome(Static, w.replay(func(view) int32 { return w.initial }))}
}

// AsToday replays no more than the policy Today needs, which for a rival is no plan.
func (sc Scenario) AsToday(ctx context.Context) (*Result, error) {
	sc.Brief = true
	if sc.Today == Tidetable {
		return Run(ctx, sc, nil)
	}
	w, err := newWorld(sc)
	if err != nil {
		return nil, err
	}
	r := w.describe(make([]schedule.Schedule, 1))
	r.Today, r.Outcomes = cmp.Or(sc.Today, HPA), w.rivals(sc.autoscaler())
	return r, nil
}

func counter(total int, progress func(done, total int)) func() {
	var mutex sync.Mutex
	var done int
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		done++
		if progress != nil {
			progress(done, total)
		}
	}
}

func (w *world) outcome(policy Policy, r Replay) Outcome {
	return Outcome{policy, w.score(r), Replay{r.Replicas[w.warmUp:], r.Ready[w.warmUp:]}}
}

// describe returns the part of a Result that is the same for every policy.
func (w *world) describe(plans []schedule.Schedule) *Result {
	r := &Result{
		From: w.at(w.warmUp).UTC(), To: w.at(w.ticks).UTC(), TimeToStart: schedule.Duration{Duration: w.timeToStart},
		Demand: w.need[w.warmUp:], Plans: plans,
	}
	for tick, demand := range r.Demand {
		plan := inForce(plans, r.At(tick))
		if math.IsNaN(demand) {
			r.Gaps++
		}
		if plan.Trusted {
			r.Trusted++
		}
		expected, upper := w.forecastAt(plan, r.At(tick))
		r.Expected, r.Upper = append(r.Expected, expected), append(r.Upper, upper)
	}
	r.Gaps, r.Trusted = r.Gaps/float64(len(r.Demand)), r.Trusted/float64(len(r.Demand))
	r.Asleep, r.Forgone = w.asleep/float64(len(r.Demand)), w.forgone*Tick.Hours()
	return r
}

func (w *world) forecastAt(plan *schedule.Schedule, t time.Time) (expected, upper float64) {
	slot, ok := plan.Slot(t)
	if !ok {
		return math.NaN(), math.NaN()
	}
	for _, target := range plan.Targets {
		if capacity := w.capacity[w.index(target.Name)]; capacity > 0 && slot < len(target.Expected) {
			expected, upper = max(expected, target.Expected[slot]/capacity), max(upper, target.Upper[slot]/capacity)
		}
	}
	return expected, upper
}
