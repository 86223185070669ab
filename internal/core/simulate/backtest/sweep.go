package backtest

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/schedule"
)

// The targets that are tried, in percent of the request.
const (
	lowestHPATarget = 10
	lowestTarget    = 40
	targetStep      = 5
)

func (w *world) sweep(ctx context.Context, lowest int, highest float64, policy func(share float64) scaler) ([]Trial, error) {
	var trials []Trial
	for percent := lowest; float64(percent) <= 100*highest; percent += targetStep * max(1, percent/100*2) {
		trials = append(trials, Trial{Share: float64(percent) / 100})
	}
	return trials, inParallel(ctx, len(trials), func(i int) error {
		trials[i].Figures = w.score(w.replay(policy(trials[i].Share)))
		return nil
	})
}

// sweepHPA goes on to a target above the request, so that no cost is read off across a hole.
func (w *world) sweepHPA(ctx context.Context, spec simulate.Autoscaler) ([]Trial, error) {
	first := w.measures[w.index(spec.Targets[0].Name)]
	amount, capacity := spec.Targets[0].Size(first.Request)
	return w.sweep(ctx, lowestHPATarget, min(max(1, amount/cmp.Or(first.Request, capacity)), 10), func(share float64) scaler { return w.hpa(&simulate.HPA{Autoscaler: w.retargetHPA(spec, share)}) })
}

// Try replays the scenario under each of some HPAs.
func (sc Scenario) Try(ctx context.Context, specs []simulate.Autoscaler) ([]Trial, error) {
	w, err := newWorld(sc)
	if err != nil {
		return nil, err
	}
	trials := make([]Trial, len(specs))
	return trials, inParallel(ctx, len(specs), func(i int) error {
		trials[i] = Trial{specs[i].Targets[0].Share, w.score(w.replay(w.hpa(&simulate.HPA{Autoscaler: specs[i]})))}
		return nil
	})
}

// sweepTidetable moves the target of an HPA that it runs under too, or that one would hold the count up.
func (w *world) sweepTidetable(ctx context.Context, sc Scenario, plans []schedule.Schedule) ([]Trial, error) {
	// A target that the fixed part nearly fills sizes no schedule, so it is not tried.
	lowest, first := lowestTarget, w.measures[w.index(sc.Settings.Targets[0].Name)]
	leftOut := func(targets []settings.Target) bool {
		amount, _ := targets[0].Size(first.Request)
		return load.NearlyFills(first.FixedPart, amount)
	}
	if leftOut(sc.Settings.Targets) || sc.Settings.IsAuto() && !sc.Settings.Targets[0].Auto {
		return []Trial{}, nil
	}
	for lowest < 100 && leftOut(w.retarget(sc.Settings.Targets, float64(lowest)/100)) {
		lowest += targetStep
	}
	return w.sweep(ctx, lowest, 1, func(share float64) scaler {
		s, under := sc.Settings, sc.HPA
		s.Targets = w.retarget(s.Targets, share)
		if under != nil {
			under = new(w.retargetHPA(*under, share))
		}
		return w.tidetable(s, w.resize(plans, s), under)
	})
}

// resize returns the plans for other targets of the same measures, from the forecasts that they hold.
func (w *world) resize(plans []schedule.Schedule, s settings.Settings) []schedule.Schedule {
	resized := slices.Clone(plans)
	for n := range resized {
		plan := &resized[n]
		plan.Targets = slices.Clone(plan.Targets)
		for t, sized := range w.input(s, plan.PlannedAt).Targets {
			plan.Targets[t].Amount, plan.Targets[t].Request, plan.Targets[t].Auto = sized.Amount, sized.Request, nil
		}
	}
	sizeInTurn(resized)
	return resized
}

func (w *world) retargetHPA(spec simulate.Autoscaler, share float64) simulate.Autoscaler {
	spec.Targets = w.retarget(spec.Targets, share)
	return spec
}

// retarget sets the first target to a share of a replica's capacity, in the form that it was written in.
func (w *world) retarget(targets []settings.Target, share float64) []settings.Target {
	targets = slices.Clone(targets)
	if first := &targets[0]; first.Share > 0 {
		first.Share, first.Auto = share, false
	} else {
		m := w.index(first.Name)
		first.Amount = share * cmp.Or(w.measures[m].Request, w.room[m]+w.measures[m].FixedPart, first.Amount)
	}
	return targets
}
