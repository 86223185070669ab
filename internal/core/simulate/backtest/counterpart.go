package backtest

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/schedule"
)

// CounterpartWarmUp is replayed before a counterpart's span, so that its scale-down window is full.
const CounterpartWarmUp = 30 * time.Minute

// ReplayCounterpart replays the side that did not run over a span of real load, from a count that it had CounterpartWarmUp before.
// In observe mode that is Tidetable, on the plans that it published, oldest first. Otherwise it is the scenario's HPA or its fixed count.
func (sc Scenario) ReplayCounterpart(from, to time.Time, count int32, plans []schedule.Schedule) (func(from, to time.Time) []score.Replayed, error) {
	start := from.Add(-CounterpartWarmUp)
	w, err := sc.worldOver(span{start: start, ticks: int(to.Sub(start)/Tick) + 1})
	if err != nil {
		return nil, err
	}
	scale := func(view) int32 { return sc.Settings.DefaultReplicas }
	switch {
	case sc.Settings.Observe:
		w.initial, scale = count, w.tidetable(sc.Settings, append([]schedule.Schedule{{}}, plans...), sc.HPA)
	case sc.HPA != nil:
		w.initial, scale = count, w.hpa(&simulate.HPA{Autoscaler: *sc.HPA})
	}
	r := w.replay(scale)
	return func(from, to time.Time) (ticks []score.Replayed) {
		first := int(from.Sub(start) / Tick)
		for tick := first; tick < max(first+1, int(to.Sub(start)/Tick)); tick++ {
			ticks = append(ticks, score.Replayed{Need: w.need[tick], Replicas: r.Replicas[tick], Ready: r.Ready[tick]})
		}
		return ticks
	}, nil
}
