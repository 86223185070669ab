package planner

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	replayTicks = 7 * 1440
	// unknownLoad marks a gap. Unlike NaN, it gives way to any load in a maximum.
	unknownLoad = -1
)

// A replay is the load over the span of a hindcast, tick by tick.
type replay struct {
	hindcast forecast.Hindcast
	every    time.Duration
	ticks    []tick
	total    float64
}

// A tick has its load, the load that live usage has asked pods for, and the load that Ready ones were asked for.
type tick struct {
	slot                 int
	load, asked, started float64
}

// newReplay has each count that live usage calls for stay for a delay.
func newReplay(f fitted, in Input, delay time.Duration) replay {
	h, step := f.forecast.Hindcast, f.forecast.Step
	if len(h.Expected) == 0 {
		return replay{}
	}
	every, span := min(step, time.Minute), time.Duration(len(h.Expected))*step
	skipped := max(0, span-replayTicks*every)
	history := f.History[:sort.Search(len(f.History), func(i int) bool { return f.History[i].Time.After(in.Now) })]
	loads := interpolate(history, h.Start.Add(skipped), every, int((span-skipped)/every), 3*step)
	hold, lag := int(delay/every), max(1, int((in.TimeToStart+every-1)/every))

	r := replay{hindcast: h, every: every, ticks: make([]tick, 0, len(loads))}
	asked := make([]float64, len(loads))
	for i, load := range loads {
		asked[i] = slices.Max(loads[max(0, i-hold) : i+1])
		if load != unknownLoad {
			slot := int((skipped + time.Duration(i)*every) / step)
			r.ticks, r.total = append(r.ticks, tick{slot, load, asked[i], slices.Min(asked[max(0, i-lag) : i+1])}), r.total+load
		}
	}
	return r
}

// interpolate returns the load at n even times, and unknownLoad where samples are unusable or over gap apart.
func interpolate(history []forecast.Sample, from time.Time, every time.Duration, n int, gap time.Duration) []float64 {
	loads := slices.Repeat([]float64{unknownLoad}, n)
	first := sort.Search(len(history), func(i int) bool { return history[i].Time.After(from) })
	for j := max(1, first); j < len(history); j++ {
		a, b := history[j-1], history[j]
		start, end := a.Time.Sub(from), b.Time.Sub(from)
		if sum := a.Value + b.Value; end-start > gap || math.IsNaN(sum) || math.IsInf(sum, 0) {
			continue
		}
		for i := int(max(0, start+every-1) / every); i < n && time.Duration(i)*every < end; i++ {
			loads[i] = max(0, a.Value+(b.Value-a.Value)*float64(time.Duration(i)*every-start)/float64(end-start))
		}
	}
	return loads
}

// run returns the pod-ticks and the share of load unserved, given the scheduled count of each slot
// and the load per replica that live usage aims at.
func (r replay) run(floors []float64, amount, room float64) (cost, unserved float64) {
	for _, t := range r.ticks {
		floor := max(1, floors[t.slot])
		cost += max(floor, math.Ceil(t.asked/amount))
		if t.load > floor*room {
			unserved += max(0, t.load-room*max(floor, math.Ceil(t.started/amount)))
		}
	}
	return cost, unserved / cmp.Or(r.total, 1)
}
