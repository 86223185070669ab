package simulate

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Run returns every tick of a scenario. A decision takes effect at the next tick.
func Run(sc Scenario) []Moment {
	d, hpa := &deployment{Nature: sc.Pods, replicas: sc.HPA.Min}, &HPA{Autoscaler: sc.HPA}
	m := &monitor{
		lag: sc.Lag, jitter: sc.Jitter, noise: rand.New(rand.NewPCG(sc.Seed, 0)),
		live: load.Reading{Scrape: max(1, time.Duration(sc.Lag)) * Tick, Pods: map[string]load.PodUsage{}},
	}
	var ours *tidetable
	moments := make([]Moment, sc.Length/Tick)
	for i := range moments {
		at := time.Duration(i) * Tick
		now, active := sc.Start.Add(at), sc.faultsAt(at)
		if ours == nil && at >= sc.OptIn {
			ours = newTidetable(sc.Settings, d.replicas)
		}
		for _, act := range sc.Acts {
			if act.At.Truncate(Tick) != at {
				continue
			}
			if d.replicas = cmp.Or(act.Scale, d.replicas); ours != nil {
				ours.do(act)
			}
		}
		d.advance(now, at, active)
		moment := d.serve(now, sc.Load(at))
		m.scrape(now, at, d, moment.Load, active)

		if ours != nil && at%settings.DefaultPlannerPeriod == 0 && !m.live.Failed {
			ours.plan(now, d, func(target string) load.History { return m.history(sc.Start, target) })
		}
		switch {
		case ours == nil:
		case sc.KeepHPA:
			if moment.Decision = ours.decide(now, d, &m.live, &decide.HPA{Min: sc.HPA.Min, Floor: hpa.Min, Max: hpa.Max}); moment.Decision.Write {
				count := moment.Decision.Replicas
				if hpa.Min = cmp.Or(count, hpa.Min); count == 0 || d.replicas == 0 {
					d.replicas = count
				}
			}
		default:
			if moment.Decision = ours.decide(now, d, &m.live, nil); moment.Decision.Write {
				d.replicas = moment.Decision.Replicas
			}
		}
		if moment.Decision.Wake {
			d.replicas = moment.Decision.Replicas
		}
		if (ours == nil || sc.KeepHPA) && d.replicas > 0 {
			d.replicas = hpa.Scale(now, d.replicas, []Metric{m.metric(now, d)})
		}
		moment.At, moment.Replicas = at, d.replicas
		moments[i] = moment
	}
	return moments
}
