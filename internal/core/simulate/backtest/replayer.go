package backtest

import (
	"math"
	"slices"
	"time"
)

// usageTicks is how many past ticks a policy sees the mean of.
const usageTicks = int(time.Minute / Tick)

// A view is all that a policy is shown at one tick.
type view struct {
	now             time.Time
	replicas, ready int32
	// usage is by measure, and NaN where unknown. It and pods are means over the last minute.
	usage []float64
	pods  float64
	// waiting is the backlog, in seconds of one pod's work.
	waiting float64
}

// A scaler is a policy at work. It is asked for a count once a tick, in order.
type scaler func(view) int32

// A Replay is what one policy did, by tick.
type Replay struct {
	Replicas, Ready []int32
}

// A replayer runs a policy. A decision takes effect when its tick ends: a pod that is removed serves until
// then, and one that is added starts then. The newest pods are removed first.
type replayer struct {
	Replay
	w     *world
	scale scaler
	view  view
	tick  int
}

func (w *world) newReplayer(scale scaler) *replayer {
	return &replayer{
		Replay: Replay{make([]int32, w.ticks), make([]int32, w.ticks)}, w: w, scale: scale,
		view: view{replicas: w.initial, ready: w.initial, usage: make([]float64, len(w.measures))},
	}
}

func (r *replayer) runUntil(end time.Time) {
	w, v := r.w, &r.view
	startTicks, turn := int(w.timeToStart/Tick)+1, int(w.turn/Tick)
	for last := min(w.ticks, int((end.Sub(w.start)+Tick-1)/Tick)); r.tick < last; r.tick++ {
		if r.tick > 0 {
			v.ready = slices.Min(r.Replicas[max(0, r.tick-startTicks):r.tick])
		}
		if turn > 0 && r.tick >= turn {
			v.ready = min(v.ready, slices.Min(r.Ready[r.tick-turn:r.tick])+1)
		}
		v.now, r.Ready[r.tick] = w.at(r.tick), v.ready
		w.observe(v, r.Ready, max(0, r.tick-usageTicks), r.tick)
		v.replicas = r.scale(*v)
		r.Replicas[r.tick] = v.replicas
		if w.within > 0 {
			v.waiting = w.queued(v.waiting, r.tick, v.ready)
		}
	}
}

func (w *world) replay(scale scaler) Replay {
	r := w.newReplayer(scale)
	r.runUntil(w.at(w.ticks))
	return r.Replay
}

func (w *world) observe(v *view, ready []int32, from, to int) {
	ticks := float64(to - from)
	v.pods = 0
	for _, pods := range ready[from:to] {
		v.pods += float64(pods) / ticks
	}
	for m := range w.measures {
		measure := &w.measures[m]
		var sum float64
		for tick := from; tick < to; tick++ {
			pods := float64(ready[tick])
			used := w.load[m][tick] + measure.FixedPart*pods
			if measure.Limit > 0 {
				used = min(used, measure.Limit*pods)
			}
			sum += used
		}
		v.usage[m] = math.NaN()
		if ticks > 0 {
			v.usage[m] = sum / ticks
		}
	}
}
