package backtest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/planner"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

const maxPlans = 20_000

// planTimes returns when the planner runs: at the start, and then whenever the CronJob finds the workload due.
func (sc Scenario) planTimes(s span) ([]time.Time, error) {
	period, times := sc.plannerPeriod(), []time.Time{s.start}
	for now := s.start.Truncate(period).Add(period); now.Before(s.at(s.ticks)); now = now.Add(period) {
		if sc.Settings.Period.Due(times[len(times)-1], now) {
			times = append(times, now)
		}
		if len(times) > maxPlans {
			return nil, fmt.Errorf("it would take more than the limit of %d plans; shorten --last or lengthen train-evaluate-period", maxPlans)
		}
	}
	return times, nil
}

// plannerPeriod assumes that a CronJob yet to be installed will run often enough for the settings.
func (sc Scenario) plannerPeriod() time.Duration {
	i := slices.IndexFunc(sc.Settings.Set, func(set settings.Setting) bool { return set.Key == "train-evaluate-period" })
	if i < 0 || sc.PlannerPeriod > 0 {
		return cmp.Or(sc.PlannerPeriod, settings.DefaultPlannerPeriod)
	}
	if every, err := calendar.ParseDuration(sc.Settings.Set[i].Value); err == nil {
		return max(every, Tick)
	}
	return time.Minute
}

// step is what the planner knows at a time.
func (w *world) step(s settings.Settings, now time.Time) plan.Step {
	return plan.Step{Now: now, Settings: s, PodsStartIn: w.timeToStart, Guarded: w.guarded.Between(now.Add(-s.History), now)}
}

// loads is the history that the planner has at a time.
func (w *world) loads(s settings.Settings, now time.Time) []plan.Load {
	loads := make([]plan.Load, len(s.Targets))
	for i, target := range s.Targets {
		m := w.measures[w.index(target.Name)]
		amount, request := target.Size(m.Request)
		loads[i] = plan.Load{Limit: m.Limit, Samples: m.known(now.Add(-s.History), now), Target: schedule.Target{
			Name: m.Name, Amount: amount, Request: request, FixedPart: m.FixedPart, Quietest: m.Quietest, LeftOut: load.NearlyFills(m.FixedPart, amount),
		}}
	}
	return loads
}

// input is what the forecaster is given at a time.
func (w *world) input(s settings.Settings, now time.Time) planner.Input {
	return w.step(s, now).Input(w.loads(s, now))
}

// Plan returns the whole schedule that the planner would write at a time.
func (sc Scenario) Plan(now time.Time) (schedule.Schedule, error) {
	w, err := newWorld(sc)
	if err != nil {
		return schedule.Schedule{}, err
	}
	return w.step(sc.Settings, now).From(w.loads(sc.Settings, now))
}

// A planning is Tidetable under one set of settings: the plans so far, and the pods that follow them.
type planning struct {
	settings settings.Settings
	// hpa is the one that it runs under, or nil.
	hpa   *decide.HPA
	plans []schedule.Schedule
	pods  *replayer
	// used is what the pods used, which an automatic target goes by.
	used load.History
}

func (w *world) newPlanning(s settings.Settings, under *simulate.Autoscaler) *planning {
	s.Observe = false
	p := &planning{settings: s, used: load.History{Start: w.start, Step: time.Minute}}
	if under != nil {
		p.hpa = &decide.HPA{Min: under.Min, Max: under.Max}
	}
	follow, auto := w.follow(s, func(time.Time) *schedule.Schedule { return &p.plans[len(p.plans)-1] }, under), w.index(s.AutoTarget())
	p.pods = w.newReplayer(func(v view) int32 {
		if s.IsAuto() && !v.now.Before(p.used.End().Add(p.used.Step)) {
			p.used.Points = append(p.used.Points, load.Point{})
			if !math.IsNaN(v.usage[auto]) {
				p.used.Points[len(p.used.Points)-1] = load.Point{Total: v.usage[auto], Pods: int32(math.Round(v.pods)), Known: true}
			}
		}
		return follow(v)
	})
	return p
}

// plan runs the planner at each time, for plannings that differ only in how they size the first one's forecasts.
// A forecast depends only on those that share its weights. So some such periods are fitted side by side, and then each planning moves through them.
func (w *world) plan(ctx context.Context, times []time.Time, planned func(), plannings ...*planning) error {
	var periods [][]int
	for i, at := range times {
		if i == 0 || !at.Truncate(forecast.Relearn).Equal(times[i-1].Truncate(forecast.Relearn)) {
			periods = append(periods, nil)
		}
		periods[len(periods)-1] = append(periods[len(periods)-1], i)
	}
	forecasts := make([]planner.Forecasts, len(times))
	for stretch := range slices.Chunk(periods, max(4, 2*runtime.GOMAXPROCS(0))) {
		err := inParallel(ctx, len(stretch), func(period int) (err error) {
			var last planner.Forecasts
			for _, i := range stretch[period] {
				if last, err = w.forecast(plannings[0].settings, times[i], w.readUntil(times, i), last); cmp.Or(err, ctx.Err()) != nil {
					return cmp.Or(err, ctx.Err())
				}
				forecasts[i] = last
				planned()
			}
			return nil
		})
		if err != nil {
			return err
		}
		err = inParallel(ctx, len(plannings), func(p int) error {
			for _, i := range slices.Concat(stretch...) {
				if err := w.advance(plannings[p], times[i], forecasts[i], w.replacedAt(times, i)); err != nil {
					return err
				}
			}
			return nil
		})
		clear(forecasts)
		if err != nil {
			return err
		}
	}
	return nil
}

// forecast looks no further ahead than the counts that are read depend on.
func (w *world) forecast(s settings.Settings, now, until time.Time, last planner.Forecasts) (planner.Forecasts, error) {
	in := w.input(s, now)
	for i, target := range in.Targets {
		in.Targets[i].Weights = last.Weights(target.Name)
	}
	in.Forecast.Horizon = min(s.Horizon, until.Sub(now)+(sizing.Reach+2)*max(5*time.Minute, s.Step, 2*w.interval))
	forecasts, err := planner.Forecast(in, until, sizing.Reach)
	if err != nil {
		err = fmt.Errorf("plan at %s: %w", now.UTC().Format(time.RFC3339), err)
	}
	return forecasts, err
}

// advance makes one plan, and has the pods follow it until it is replaced.
func (w *world) advance(p *planning, now time.Time, forecasts planner.Forecasts, replaced time.Time) error {
	step, loads := w.step(p.settings, now), w.loads(p.settings, now)
	step.Forecasts, step.HPA = forecasts, p.hpa
	if len(p.plans) > 0 {
		step.Last = &p.plans[len(p.plans)-1]
	}
	for i := range loads {
		loads[i].Used = p.used
	}
	next, err := step.From(loads)
	if err != nil {
		return fmt.Errorf("plan at %s: %w", now.UTC().Format(time.RFC3339), err)
	}
	trim(&next, replaced.Add(w.reach))
	p.plans = append(p.plans, next)
	p.pods.runUntil(replaced)
	return nil
}

// Alone replays a scenario under Tidetable and no rival.
func (sc Scenario) Alone(ctx context.Context) (Figures, error) {
	w, err := newWorld(sc)
	if err != nil {
		return Figures{}, err
	}
	times, err := sc.planTimes(w.span)
	if err != nil {
		return Figures{}, err
	}
	p := w.newPlanning(sc.Settings, sc.HPA)
	err = w.plan(ctx, times, func() {}, p)
	return w.score(p.pods.Replay), err
}

func (w *world) replacedAt(times []time.Time, i int) time.Time {
	if i+1 < len(times) {
		return times[i+1]
	}
	return w.at(w.ticks)
}

// readUntil is the last time that a policy looks up in the plan made at times[i].
func (w *world) readUntil(times []time.Time, i int) time.Time {
	return w.replacedAt(times, i).Add(w.reach)
}

// trim frees the slots that are never read.
func trim(plan *schedule.Schedule, until time.Time) {
	slots := len(plan.Replicas)
	if last, ok := plan.Slot(until); ok {
		slots = min(slots, last+1)
	}
	plan.Replicas, plan.Drivers = head(plan.Replicas, slots), head(plan.Drivers, slots)
	for i := range plan.Targets {
		target := &plan.Targets[i]
		target.Expected, target.Upper = head(target.Expected, slots), head(target.Upper, slots)
		if auto := target.Auto; auto != nil {
			auto.Headroom, auto.Floor = head(auto.Headroom, slots), nil
		}
	}
}

func head[T int | int32 | float64](values []T, n int) []T {
	return slices.Clone(values[:min(n, len(values))])
}

// inParallel runs jobs on every core, and stops at the first error.
func inParallel(ctx context.Context, jobs int, job func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range jobs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return job(i)
		})
	}
	return group.Wait()
}
