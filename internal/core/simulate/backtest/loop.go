package backtest

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// planInLoop makes the plans one after another while the pods follow them, since an automatic target
// goes by its last headroom and by what really went unserved.
func (w *world) planInLoop(ctx context.Context, sc Scenario, times []time.Time, planned func()) (plans []schedule.Schedule, err error) {
	s, cpu := sc.Settings, w.index(settings.CPU)
	s.Observe = false
	used := load.History{Start: w.start, Step: time.Minute}
	follow := w.follow(s, func(time.Time) *schedule.Schedule { return &plans[len(plans)-1] }, sc.HPA)
	w.replay(func(v view) int32 {
		if !v.now.Before(used.End().Add(used.Step)) {
			used.Points = append(used.Points, load.Point{})
			if !math.IsNaN(v.usage[cpu]) {
				used.Points[len(used.Points)-1] = load.Point{Total: v.usage[cpu], Pods: int32(math.Round(v.pods)), Known: true}
			}
		}
		for i := len(plans); err == nil && i < len(times) && !times[i].After(v.now); i++ {
			step, loads := w.step(s, times[i], false), w.loads(s, times[i])
			if i > 0 {
				step.Last = &plans[i-1]
			}
			for n := range loads {
				loads[n].Used = used
			}
			next, cause := step.From(loads)
			if err = ctx.Err(); cause != nil {
				err = fmt.Errorf("plan at %s: %w", times[i].UTC().Format(time.RFC3339), cause)
			}
			trim(&next, w.readUntil(times, i))
			plans = append(plans, next)
			planned()
		}
		return follow(v)
	})
	return plans, err
}

// Alone replays a scenario whose target is automatic, under Tidetable and no rival.
func (sc Scenario) Alone(ctx context.Context) (Figures, error) {
	w, err := newWorld(sc)
	if err != nil {
		return Figures{}, err
	}
	times, err := sc.planTimes(w.span)
	if err != nil {
		return Figures{}, err
	}
	plans, err := w.planInLoop(ctx, sc, times, func() {})
	if err != nil {
		return Figures{}, err
	}
	return w.outcome(Tidetable, w.tidetable(sc.Settings, plans, sc.HPA)).Figures, nil
}
