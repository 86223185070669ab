package backtest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner"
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

// step is what the planner knows at a time, and loads the history that it then has.
func (w *world) step(s settings.Settings, now time.Time, wasTrusted bool) plan.Step {
	return plan.Step{Now: now, Settings: s, Last: &schedule.Schedule{Trusted: wasTrusted}, PodsStartIn: w.timeToStart}
}

func (w *world) loads(s settings.Settings, now time.Time) []plan.Load {
	loads := make([]plan.Load, len(s.Targets))
	for i, target := range s.Targets {
		m := w.measures[w.index(target.Name)]
		amount, request := target.Size(m.Request)
		loads[i] = plan.Load{Samples: m.known(now.Add(-s.History), now), Target: schedule.Target{
			Name: m.Name, Amount: amount, Request: request, FixedPart: m.FixedPart, Quietest: m.Quietest, LeftOut: load.NearlyFills(m.FixedPart, amount),
		}}
	}
	return loads
}

// input is what the forecaster is given at a time.
func (w *world) input(s settings.Settings, now time.Time) planner.Input {
	return w.step(s, now, false).Input(w.loads(s, now))
}

// Plan returns the whole schedule that the planner would write at a time.
func (sc Scenario) Plan(now time.Time) (schedule.Schedule, error) {
	w, err := newWorld(sc)
	if err != nil {
		return schedule.Schedule{}, err
	}
	return w.step(sc.Settings, now, false).From(w.loads(sc.Settings, now))
}

// plan runs the planner at each time. Until it is sized, a plan depends on the one before only through its trust,
// so runs of plans are made side by side on a guess of that, and the few whose guess was wrong are made again.
func (w *world) plan(ctx context.Context, s settings.Settings, times []time.Time, planned func()) ([]schedule.Schedule, error) {
	plans, assumed := make([]schedule.Schedule, len(times)), make([]bool, len(times))
	planOne := func(i int, wasTrusted bool) (err error) {
		assumed[i] = wasTrusted
		if plans[i], err = w.step(s, times[i], wasTrusted).From(w.loads(s, times[i])); err != nil {
			return fmt.Errorf("plan at %s: %w", times[i].UTC().Format(time.RFC3339), err)
		}
		trim(&plans[i], w.readUntil(times, i))
		return ctx.Err()
	}
	const run = 48
	err := inParallel(ctx, (len(times)+run-1)/run, func(n int) error {
		wasTrusted := n > 0
		for i := n * run; i < min((n+1)*run, len(times)); i++ {
			if err := planOne(i, wasTrusted); err != nil {
				return err
			}
			wasTrusted = plans[i].Trusted
			planned()
		}
		return nil
	})
	for i := 1; i < len(times) && err == nil; i++ {
		if assumed[i] != plans[i-1].Trusted {
			err = planOne(i, plans[i-1].Trusted)
		}
	}
	sizeInTurn(plans)
	return plans, err
}

// sizeInTurn sizes each plan from its forecasts and the plan before, as the planner does.
func sizeInTurn(plans []schedule.Schedule) {
	var previous *schedule.Schedule
	for i := range plans {
		plan, slots := &plans[i], len(plans[i].Replicas)
		sizing.Size(plan, previous)
		plan.Replicas, plan.Drivers, previous = head(plan.Replicas, slots), head(plan.Drivers, slots), plan
	}
}

// readUntil is the last time that a policy looks up in the plan made at times[i].
func (w *world) readUntil(times []time.Time, i int) time.Time {
	replaced := w.at(w.ticks)
	if i+1 < len(times) {
		replaced = times[i+1]
	}
	return replaced.Add(w.reach)
}

// trim frees the slots that are never read, and the forecasts that do not size the others.
func trim(plan *schedule.Schedule, until time.Time) {
	slots := len(plan.Replicas)
	if last, ok := plan.Slot(until); ok {
		slots = min(slots, last+1)
	}
	plan.Replicas, plan.Drivers = head(plan.Replicas, slots), head(plan.Drivers, slots)
	for i := range plan.Targets {
		target := &plan.Targets[i]
		target.Expected, target.Upper = head(target.Expected, slots+sizing.Reach), head(target.Upper, slots+sizing.Reach)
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
