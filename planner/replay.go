package planner

import (
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/replay"
	"github.com/tidetable/tidetable/planner/forecast"
)

const replayTicks = 7 * 1440

// A pastLoad is the load over the span of a hindcast, and what bounds the count in each of its slots.
type pastLoad struct {
	replay.Load
	hindcast forecast.Hindcast
	every    time.Duration
	bounds   []decide.Bounds
}

// newPastLoad has each count that live usage calls for stay for a delay.
func newPastLoad(f fitted, in Input, delay time.Duration) pastLoad {
	h, step := f.forecast.Hindcast, f.forecast.Step
	if len(h.Expected) == 0 {
		return pastLoad{}
	}
	every, span := min(step, time.Minute), time.Duration(len(h.Expected))*step
	skipped := max(0, span-replayTicks*every)
	history := in.untilNow(f.History)
	loads := replay.Interpolate(history, h.Start.Add(skipped), every, int((span-skipped)/every), 3*step)
	slotOf := func(tick int) int { return int((skipped + time.Duration(tick)*every) / step) }
	hold, lag := int(delay/every), max(1, int((in.TimeToStart+every-1)/every))
	bounds := []decide.Bounds{{Least: 1, Most: math.MaxInt32, Factor: 1}}
	if in.Bounds != nil {
		bounds = in.Bounds(h.Start, step, len(h.Expected))
	}
	return pastLoad{replay.New(loads, slotOf, hold, lag), h, every, bounds}
}

// follow replays scheduled counts, which may be nil, with live usage at an amount of load for each pod.
func (p pastLoad) follow(counts []int32, amount, capacity float64) replay.Outcome {
	return p.Run(replay.Policy{Replicas: counts, Amount: amount, Capacity: capacity, Bounds: p.bounds})
}

// untilNow leaves out the samples that a plan could not have seen.
func (in Input) untilNow(history []forecast.Sample) []forecast.Sample {
	return history[:forecast.IndexAt(history, in.Now.Add(1))]
}
