package backtest

import (
	"math"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/schedule"
)

// inForce returns the latest plan made by now. The first is made at the first tick.
func inForce(plans []schedule.Schedule, now time.Time) *schedule.Schedule {
	later := sort.Search(len(plans), func(i int) bool { return plans[i].PlannedAt.After(now) })
	return &plans[max(0, later-1)]
}

func (w *world) tidetable(s settings.Settings, plans []schedule.Schedule, under *simulate.Autoscaler) scaler {
	return w.follow(s, func(now time.Time) *schedule.Schedule { return inForce(plans, now) }, under)
}

// follow does what the applier does. Under an HPA it sets that one's minimum, and the HPA scales.
func (w *world) follow(s settings.Settings, planAt func(time.Time) *schedule.Schedule, under *simulate.Autoscaler) scaler {
	// The question is what Tidetable would do if it were let, and once any bad setting were mended.
	s.Enabled, s.Observe, s.Problems = true, false, nil
	policy := decide.Policy{Settings: s, TimeToStart: w.timeToStart, Manner: w.manner, Interval: Tick}
	policy.Manner.NoWrite = ""
	var state decide.State
	var controller simulate.HPA
	var sync scaler
	usage := make([]load.Usage, len(s.Targets))
	if under != nil {
		controller.Autoscaler = *under
		sync = w.hpa(&controller)
	}
	return func(v view) int32 {
		policy.Schedule = planAt(v.now)
		observation := decide.Observation{Replicas: v.replicas, Seen: load.Seen{Usage: w.usage(usage, s.Targets, v)}}
		if under != nil {
			observation.HPA = &decide.HPA{Min: under.Min, Floor: controller.Min, Max: under.Max}
		}
		var decision decide.Decision
		decision, state = decide.Step(v.now, policy, state, observation)
		if policy.Sleep = policy.SleepAfter(v.now, v.replicas, decision); under == nil || decision.Sleep {
			return decision.Replicas
		}
		if controller.Min = decision.Replicas; v.replicas == 0 {
			return decision.Replicas
		}
		return sync(v)
	}
}

func (w *world) usage(usage []load.Usage, targets []settings.Target, v view) []load.Usage {
	for i, target := range targets {
		m := w.index(target.Name)
		u := load.Usage{Target: target.Name, Limit: w.measures[m].Limit, Pods: v.pods}
		u.Amount, u.Request = target.Size(w.measures[m].Request)
		if !math.IsNaN(v.usage[m]) {
			u.Total, u.Known = v.usage[m], true
		}
		usage[i] = u
	}
	return usage
}
