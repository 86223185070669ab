package backtest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

// queued returns what waits after a tick, in seconds of one pod's work. Work in a gap is not known, and is left out.
func (w *world) queued(waiting float64, tick int, ready int32) float64 {
	arrived := w.load[w.autoMeasure][tick] / w.capacity[w.autoMeasure]
	if math.IsNaN(arrived) {
		return 0
	}
	return max(0, waiting+(arrived-float64(ready))*Tick.Seconds())
}

// late returns the share of the scored work that waited for longer than it may, first in and first out.
func (w *world) late(ready []int32) float64 {
	// done is the work that the pods could do before each tick.
	done := make([]float64, w.ticks+1)
	for tick, pods := range ready {
		done[tick+1] = done[tick] + float64(pods)*Tick.Seconds()
	}
	whole, part := math.Modf(float64(w.within) / float64(Tick))
	var waiting, all, late float64
	for tick := range w.ticks {
		waiting = w.queued(waiting, tick, ready[tick])
		arrived, due := w.load[w.autoMeasure][tick], tick+1+int(whole)
		if tick < w.warmUp || !(w.need[tick] > 0) {
			continue
		}
		all += arrived
		if due < w.ticks && waiting > done[due]-done[tick+1]+part*float64(ready[due])*Tick.Seconds()+1e-9 {
			late += arrived
		}
	}
	return late / all
}

// byLength scales as KEDA does, to a pod for each so many seconds of waiting work.
func (w *world) byLength(s settings.Settings, least int32, seconds float64) scaler {
	controller := simulate.HPA{Autoscaler: simulate.NewAutoscaler(min(max(least, s.MinReplicas), s.MaxReplicas), s.MaxReplicas, []settings.Target{{Name: s.Backlog.Query, Amount: seconds}})}
	metrics := make([]simulate.Metric, 1)
	return func(v view) int32 {
		// An external metric is shared among all replicas, Ready or not.
		metrics[0] = simulate.Metric{Usage: v.waiting, Pods: v.replicas}
		return controller.Scale(v.now, v.replicas, metrics)
	}
}

// lengthRival has the threshold and the minimum that are cheapest of those that are as punctual as ours, or else the most punctual.
func (w *world) lengthRival(ctx context.Context, s settings.Settings, ours Figures) (Outcome, error) {
	const thresholds, minimums = 6, 16
	all, m := make([]Outcome, thresholds*minimums), w.measures[w.autoMeasure]
	high := m.HighLoad(w.at(w.ticks)) / w.capacity[w.autoMeasure]
	err := inParallel(ctx, len(all), func(i int) error {
		least, seconds := max(1, decide.RoundUp(high*float64(i/thresholds)/10)), 4*w.within.Seconds()*math.Pow(0.5, float64(i%thresholds))
		all[i] = w.outcome(Length, w.replay(w.byLength(s, least, seconds)))
		return nil
	})
	enough := max(ours.Missed(), (1-s.ServiceLevel)/2)
	return slices.MinFunc(all, func(a, b Outcome) int {
		return cmp.Or(cmp.Compare(max(a.Missed(), enough), max(b.Missed(), enough)), cmp.Compare(a.PodHours, b.PodHours))
	}), err
}

func judgeByBacklog(ours, theirs Figures) Verdict {
	v := Verdict{NoGain, fmt.Sprintf("%s of work starts late under Tidetable, and %s when scaling on the queue's length with its best threshold and minimum. Tidetable takes %s.",
		Percent(ours.Missed()), Percent(theirs.Missed()), costAgainst(ours, theirs))}
	switch {
	case saves(ours, theirs), ours.Missed() < clearWin*theirs.Missed() && !saves(theirs, ours):
		v.Finding = Helps
	case saves(theirs, ours) && theirs.Missed() <= ours.Missed():
		v.Finding = Worse
	}
	return v
}
