package backtest

import (
	"cmp"
	"math"
	"slices"

	"github.com/tidetable/tidetable/internal/core/score"
)

// negligible is a share of unserved demand too small to tell policies apart by.
const negligible = 1e-4

// Figures are what a policy cost and how well it served. Gaps in the history count in none of them.
type Figures struct {
	// PodHours and MeanPods count a pod from when it is asked for.
	PodHours   float64 `json:"podHours"`
	MeanPods   float64 `json:"meanPods"`
	PeakPods   int32   `json:"peakPods"`
	FewestPods int32   `json:"fewestPods"`
	// Demand is the load, in pod-hours.
	Demand float64 `json:"demandPodHours"`
	// Unserved is the share of demand that was above the Ready pods' requests, and MinutesShort for how long any was.
	Unserved     float64 `json:"unserved"`
	MinutesShort float64 `json:"minutesShort"`
	Changes      int     `json:"scaleChanges"`
	// GuardMet is the share of demand that met the guard, by the limit that was learnt. It is absent where there is none.
	GuardMet *float64 `json:"guardMet,omitempty"`
	// StartedInTime is the share of work that waited no longer than a backlog allows. It is absent where there is none.
	StartedInTime *float64 `json:"startedInTime,omitempty"`
}

// Missed returns the share of demand that broke the guard or started late, or with neither the share that was unserved.
func (f Figures) Missed() float64 {
	if kept := cmp.Or(f.GuardMet, f.StartedInTime); kept != nil {
		return 1 - *kept
	}
	return f.Unserved
}

func (w *world) score(r Replay) Figures {
	f := Figures{FewestPods: math.MaxInt32}
	var ticks, pods, demand, unserved, slow float64
	for tick := w.warmUp; tick < w.ticks; tick++ {
		need := w.need[tick]
		if math.IsNaN(need) {
			continue
		}
		ticks, pods, demand = ticks+1, pods+float64(r.Replicas[tick]), demand+need
		f.PeakPods, f.FewestPods = max(f.PeakPods, r.Replicas[tick]), min(f.FewestPods, r.Replicas[tick])
		if short := need - float64(r.Ready[tick]); short > 1e-9 {
			unserved, f.MinutesShort = unserved+short, f.MinutesShort+Tick.Minutes()
		}
		if w.slowAbove > 0 && w.isSlow(tick, r.Ready[tick]) {
			slow += need
		}
		if tick > 0 && r.Replicas[tick] != r.Replicas[tick-1] {
			f.Changes++
		}
	}
	f.PodHours, f.MeanPods, f.Demand, f.Unserved = pods*Tick.Hours(), pods/ticks, demand*Tick.Hours(), unserved/demand
	if w.slowAbove > 0 {
		f.GuardMet = new(1 - slow/demand)
	}
	if w.within > 0 {
		f.StartedInTime = new(1 - w.late(r.Ready))
	}
	return f
}

// Service returns a policy's figures for pods of a size.
func (f Figures) Service(pod score.Size) score.Service {
	return score.Service{Reserved: pod.For(f.PodHours), Demand: f.Demand, Unserved: f.Unserved * f.Demand, MinutesShort: f.MinutesShort}
}

// A Trial is a policy's figures at another target.
type Trial struct {
	// Share is the first target, as a fraction of a replica's request.
	Share float64 `json:"target"`
	Figures
}

// Compare reads the rivals off at our cost.
func Compare(ours Figures, rivals []Trial) SameCost {
	unserved, ok := unservedAt(rivals, ours.PodHours)
	return SameCost{Unserved: unserved, Ratio: (ours.Unserved + negligible) / (unserved + negligible), Dearer: !ok}
}

// unservedAt returns the least that the trials leave unserved for a cost, and false if none is that cheap.
// Unserved demand falls about exponentially with cost, so it is interpolated in logarithms.
func unservedAt(trials []Trial, podHours float64) (float64, bool) {
	trials = slices.SortedFunc(slices.Values(trials), func(a, b Trial) int { return cmp.Compare(a.PodHours, b.PodHours) })
	least := trials[0].Unserved
	if podHours < trials[0].PodHours {
		return least, false
	}
	for i := 1; i < len(trials); i++ {
		next := min(least, trials[i].Unserved)
		if cheaper, dearer := trials[i-1].PodHours, trials[i].PodHours; dearer > podHours {
			fall := math.Pow((next+negligible)/(least+negligible), (podHours-cheaper)/(dearer-cheaper))
			return max(0, (least+negligible)*fall-negligible), true
		}
		least = next
	}
	return least, true
}
