package backtest

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

// The targets that are tried, in percent of the request.
const (
	lowestHPATarget = 10
	lowestTarget    = 40
	targetStep      = 5
)

// trials go from a target in percent up to a share of the request. Above 100%, their steps grow with the target.
func trials(lowest int, highest float64) []Trial {
	all := []Trial{}
	for percent := lowest; float64(percent) <= 100*highest; percent += targetStep * max(1, percent/100*2) {
		all = append(all, Trial{Share: float64(percent) / 100})
	}
	return all
}

// sweepHPA goes on to a target above the request, so that no cost is read off across a hole.
func (w *world) sweepHPA(ctx context.Context, spec simulate.Autoscaler) ([]Trial, error) {
	first := w.measures[w.index(spec.Targets[0].Name)]
	amount, capacity := spec.Targets[0].Size(first.Request)
	all := trials(lowestHPATarget, min(max(1, amount/cmp.Or(first.Request, capacity)), 10))
	return w.try(ctx, all, func(i int) simulate.Autoscaler { return w.retargetHPA(spec, all[i].Share) })
}

// Try replays the scenario under each of some HPAs.
func (sc Scenario) Try(ctx context.Context, specs []simulate.Autoscaler) ([]Trial, error) {
	w, err := newWorld(sc)
	if err != nil {
		return nil, err
	}
	trials := make([]Trial, len(specs))
	for i, spec := range specs {
		trials[i].Share = spec.Targets[0].Share
	}
	return w.try(ctx, trials, func(i int) simulate.Autoscaler { return specs[i] })
}

func (w *world) try(ctx context.Context, trials []Trial, spec func(i int) simulate.Autoscaler) ([]Trial, error) {
	return trials, inParallel(ctx, len(trials), func(i int) error {
		trials[i].Figures = w.score(w.replay(w.hpa(&simulate.HPA{Autoscaler: spec(i)})))
		return nil
	})
}

// otherTargets returns a planning for each trial. It moves the target of an HPA that it runs under too, or that one would hold the count up.
func (w *world) otherTargets(sc Scenario, ours *planning) (all []Trial, plannings []*planning) {
	// A target that the fixed part nearly fills sizes no schedule, so it is not tried.
	lowest, first := lowestTarget, w.measures[w.index(sc.Settings.Targets[0].Name)]
	leftOut := func(targets []settings.Target) bool {
		amount, _ := targets[0].Size(first.Request)
		return load.NearlyFills(first.FixedPart, amount)
	}
	if leftOut(sc.Settings.Targets) || w.within > 0 || sc.Settings.IsAuto() && !sc.Settings.Targets[0].Auto {
		return []Trial{}, nil
	}
	for lowest < 100 && leftOut(w.retarget(sc.Settings.Targets, float64(lowest)/100)) {
		lowest += targetStep
	}
	all = trials(lowest, 1)
	if sc.Settings.IsAuto() {
		// No advice hangs on these, so a few are enough to show what a fixed target would do.
		all = slices.DeleteFunc(all, func(t Trial) bool { return !slices.Contains([]float64{0.5, 0.7, 0.9}, t.Share) })
	}
	for _, trial := range all {
		s, under := sc.Settings, sc.HPA
		s.Targets = w.retarget(s.Targets, trial.Share)
		if under != nil {
			under = new(w.retargetHPA(*under, trial.Share))
		}
		if under == nil && slices.Equal(s.Targets, sc.Settings.Targets) {
			plannings = append(plannings, ours)
		} else {
			plannings = append(plannings, w.newPlanning(s, under))
		}
	}
	return all, plannings
}

func (w *world) retargetHPA(spec simulate.Autoscaler, share float64) simulate.Autoscaler {
	spec.Targets = w.retarget(spec.Targets, share)
	return spec
}

// retarget sets the first target to a share of a replica's capacity, in the form that it was written in.
func (w *world) retarget(targets []settings.Target, share float64) []settings.Target {
	targets = slices.Clone(targets)
	targets[0].Auto = false
	if first := &targets[0]; first.Share > 0 {
		first.Share = share
	} else {
		m := w.index(first.Name)
		first.Amount = share * cmp.Or(w.measures[m].Request, w.capacity[m]+w.measures[m].FixedPart, first.Amount)
	}
	return targets
}
