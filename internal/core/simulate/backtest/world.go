package backtest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A world is the load and the pods' nature, which no policy can change.
type world struct {
	span
	measures []Measure
	// load is by measure and tick. need is the replicas whose requests it would fill, by the busiest measure.
	load [][]float64
	need []float64
	// capacity is the load that fills one replica's request, by measure, or zero where no count would help.
	capacity    []float64
	timeToStart time.Duration
	scaleRules  decide.ScaleRules
	// turn is how long each further pod takes where they start in turn, and reach how far a rise is then looked for.
	turn, reach time.Duration
	initial     int32
	// asleep counts the scored ticks under a ceiling of 0, and forgone is their need, which no policy is then scored on.
	asleep, forgone float64
	// interval is the longest usual time between a measure's samples.
	interval time.Duration
	// guarded is the real history of autoMeasure. slowAbove is for scoring alone, as it is from all of that.
	guarded     guard.History
	autoMeasure int
	slowAbove   float64
	// within is how long work may wait, or zero.
	within time.Duration
}

func newWorld(sc Scenario) (*world, error) {
	s, err := sc.span()
	if err != nil {
		return nil, err
	}
	w, err := sc.worldOver(s)
	if err == nil && !slices.ContainsFunc(w.need[s.warmUp:], func(need float64) bool { return need > 0 }) {
		err = errors.New("there is no load in the scored span, only gaps or zeros; lengthen --last")
	}
	return w, err
}

func (sc Scenario) worldOver(s span) (*world, error) {
	w := &world{
		span: s, measures: sc.Measures, need: make([]float64, s.ticks), capacity: make([]float64, len(sc.Measures)),
		timeToStart: sc.Settings.Lookahead(sc.TimeToStart), initial: sc.Settings.DefaultReplicas, within: sc.Settings.Backlog.Within,
	}
	policy := decide.Policy{Settings: sc.Settings, TimeToStart: sc.TimeToStart, ScaleRules: sc.ScaleRules}
	w.guarded, w.autoMeasure, w.slowAbove = sc.Guarded, sc.AutoMeasure(), sc.slowAbove()
	w.scaleRules, w.turn = sc.ScaleRules, policy.Turn()
	w.reach = w.timeToStart + w.turn*time.Duration(sc.Settings.MaxReplicas)
	for _, m := range sc.Measures {
		w.load, w.interval = append(w.load, m.demand(s)), max(w.interval, m.Interval())
	}
	for _, target := range slices.Concat(sc.Settings.Targets, sc.autoscaler().Targets) {
		if err := w.require(target); err != nil {
			return nil, err
		}
	}
	if slices.Max(w.capacity) == 0 {
		return nil, plan.ErrAllLeftOut
	}
	if sc.Settings.MaySleep() {
		w.forgoSleep(sc.Settings)
	}
	return w, nil
}

func (w *world) forgoSleep(s settings.Settings) {
	policy := decide.Policy{Settings: s}
	policy.Settings.TimeToStart = 0
	for tick := w.warmUp; tick < w.ticks; tick++ {
		if policy.Preview(w.at(tick), nil).Reason == decide.Asleep {
			w.asleep++
			if w.need[tick] > 0 {
				w.forgone += w.need[tick]
			}
			w.need[tick] = 0
		}
	}
}

// require counts a target's measure into the need.
func (w *world) require(target settings.Target) error {
	m := w.index(target.Name)
	if m < 0 {
		return fmt.Errorf("there is no history of %s", target.Name)
	}
	measure := w.measures[m]
	amount, capacity := target.Size(measure.Request)
	if amount <= 0 {
		return fmt.Errorf("the pods have no %s request to take a share of; set one, or give the target as an amount", target.Name)
	}
	// A target above the request lets pods burst, and is no promise that they can.
	if measure.Request > 0 {
		capacity = measure.Request
	}
	if w.capacity[m] > 0 || load.NearlyFills(measure.FixedPart, min(amount, capacity)) {
		return nil
	}
	w.capacity[m] = capacity - measure.FixedPart
	for tick, load := range w.load[m] {
		w.need[tick] = max(w.need[tick], load/w.capacity[m])
	}
	return nil
}

func (w *world) index(measure string) int {
	return slices.IndexFunc(w.measures, func(m Measure) bool { return m.Name == measure })
}
