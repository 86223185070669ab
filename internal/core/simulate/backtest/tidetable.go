package backtest

import (
	"math"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/tick"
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

// follow performs the applier's ticks. Under an HPA they set that one's minimum, and the HPA scales.
func (w *world) follow(s settings.Settings, planAt func(time.Time) *schedule.Schedule, under *simulate.Autoscaler) scaler {
	// The question is what Tidetable would do if it were let, and once any bad setting were mended.
	s.Enabled, s.Observe, s.Problems, s.Resize, s.NodeTimeToStart = true, false, nil, false, 0
	rules := w.scaleRules
	rules.NoWrite = ""
	in := &tick.Snapshot{Install: tick.Install{Interval: Tick}}
	in.ConfigMap = tick.ConfigMap{Exists: true, Status: tick.Status{Format: tick.StatusFormat, OptedIn: true}}
	in.Measured.Usage = make([]load.Usage, len(s.Targets))
	if s.Backlog.Query != "" {
		in.Measured.Usage = append(in.Measured.Usage, load.Usage{Target: s.Backlog.Query, Known: true})
	}
	var memory tick.Memory
	var controller simulate.HPA
	var sync scaler
	if under != nil {
		controller.Autoscaler = *under
		sync = w.hpa(&controller)
		in.HPAs = []tick.HPA{{Name: "hpa", HPA: decide.HPA{Min: under.Min, Floor: under.Min, Max: under.Max}}}
	}
	changed := true
	return func(v view) int32 {
		if plan := planAt(v.now); changed || plan != in.Newest {
			in.Newest, changed = plan, false
			in.Recall(&memory, v.replicas, tick.Marks{})
			in.Resolve(v.now, s, rules, nil)
			in.Policy.TimeToStart = w.timeToStart
		}
		in.Workload.Replicas = v.replicas
		w.usage(in.Measured.Usage, in.Policy.Settings.Targets, v)
		if s.Backlog.Query != "" {
			in.Measured.Usage[len(s.Targets)].Total = v.waiting * w.capacity[w.autoMeasure]
		}
		if s.Guard.Query != "" {
			in.Measured.Guard = modelledGuard(in.Newest, s.Guard, in.Measured.Usage)
		}
		var writes []tick.Write
		memory, writes, _ = tick.Step(v.now, *in, memory)
		for i := range writes {
			switch write := &writes[i]; write.Kind {
			case tick.StoreStatus:
				in.ConfigMap.Status, changed = *write.Status, true
			case tick.MarkAsleep:
				in.Workload.Marks.WakeReplicas = write.Replicas
			case tick.Scale:
				in.Workload.Replicas = write.Replicas
			case tick.MoveMinimum:
				controller.Min, in.HPAs[0].Floor = write.Replicas, write.Replicas
			}
		}
		if under == nil || v.replicas == 0 || in.Workload.Replicas == 0 {
			return in.Workload.Replicas
		}
		return sync(v)
	}
}

func (w *world) usage(usage []load.Usage, targets []settings.Target, v view) {
	for i, target := range targets {
		m := w.index(target.Name)
		u := load.Usage{Target: target.Name, Limit: w.measures[m].Limit, Pods: v.pods}
		u.Amount, u.Request = target.Size(w.measures[m].Request)
		if target.Auto && target.Name != settings.CPU {
			// What a pod can do is for the plans to learn.
			u.Amount, u.Request = target.Size(0)
		}
		if !math.IsNaN(v.usage[m]) {
			u.Total, u.Known = v.usage[m], true
		}
		usage[i] = u
	}
}
