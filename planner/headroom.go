package planner

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/replay"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// No headroom lifts a slot further than this above the highest load ever.
	beyondRecord = 1.25
)

// A headroomSearch replays the hindcast under one headroom after another.
type headroomSearch struct {
	pastLoad
	target schedule.Target
	step   time.Duration
	past
	// floors are the bursts by slot of the hindcast.
	floors []float64
	// A slot's count comes lead slots early, and stays for linger more.
	lead, linger int
	// queue is zero unless work may wait.
	queue replay.Queue
}

// past is the highest load ever, and the bursts of earlier days.
type past struct {
	record float64
	bursts bursts
}

func (f fitted) pastOf(in Input, withBursts bool) past {
	p, history := past{record: f.record}, f.History
	if len(in.Forecast.Ignore) > 0 {
		history = withoutIgnored(history, in.Forecast.Ignore)
		p.record = highest(history)
	}
	if withBursts {
		p.bursts = newBursts(in.withoutEvents(history), in.Now)
	}
	return p
}

// layOn gives a choice its amounts for each slot of a schedule.
func (p past) layOn(a *schedule.Auto, s *schedule.Schedule, t schedule.Target) {
	a.Headroom, a.Floor = p.lay(headroom{scale: a.Scale, floorShare: a.FloorShare}, t.Expected, t.Upper, p.bursts.over(s.Start, s.Step.Duration, len(t.Expected)))
}

func newHeadroomSearch(f fitted, in Input, t schedule.Target) *headroomSearch {
	h, step := f.forecast.Hindcast, f.forecast.Step
	r := &headroomSearch{target: t, step: step, past: f.pastOf(in, true), lead: int((in.TimeToStart + step/2) / step), linger: int(in.ScaleDownDelay / step)}
	f.History, in.TimeToStart = withoutIgnored(f.History, in.Forecast.Ignore), in.TimeToStart+decide.UsageLag
	r.pastLoad, r.floors = newPastLoad(f, in, in.ScaleDownDelay), r.bursts.over(h.Start, step, len(h.Expected))
	if within := f.Auto.Within; within > 0 && r.every > 0 {
		r.queue = replay.Queue{Within: float64(within) / float64(r.every), TimeToStart: float64(in.TimeToStart-decide.UsageLag) / float64(r.every)}
	}
	return r
}

func withoutIgnored(history []forecast.Sample, ignore []forecast.Interval) []forecast.Sample {
	if len(ignore) == 0 {
		return history
	}
	return slices.DeleteFunc(slices.Clone(history), func(s forecast.Sample) bool {
		return slices.ContainsFunc(ignore, func(i forecast.Interval) bool { return !s.Time.Before(i.From) && s.Time.Before(i.To) })
	})
}

// lay returns a headroom's amounts for each slot of a forecast.
func (p past) lay(h headroom, expected, upper, bursts []float64) (amounts, floor []float64) {
	amounts = make([]float64, len(expected))
	for i := range amounts {
		amounts[i] = max(0, min(h.scale*(upper[i]-expected[i]), max(beyondRecord*p.record, upper[i])-expected[i]))
	}
	if h.floorShare > 0 {
		floor = make([]float64, len(bursts))
		for i, burst := range bursts {
			floor[i] = h.floorShare * burst
		}
	}
	return amounts, floor
}

// try sizes the hindcast as a schedule would be, and follows that as the applier would.
func (r *headroomSearch) try(h headroom) trial {
	t, auto := r.target, *r.target.Auto
	auto.Utilization = h.utilization
	t.Auto, t.Expected, t.Upper = &auto, r.hindcast.Expected, r.hindcast.Upper
	auto.Headroom, auto.Floor = r.lay(h, t.Expected, t.Upper, r.floors)
	s := schedule.Schedule{Step: schedule.Duration{Duration: r.step}, Targets: []schedule.Target{t}}
	sizing.Size(&s, nil)

	return trial{h, r.Run(replay.Policy{
		Replicas: s.Replicas, Headroom: auto.Headroom, Bounds: r.bounds, Lead: r.lead, Linger: r.linger,
		Amount: auto.Utilization*t.Request - t.FixedPart, Capacity: t.Capacity() - t.FixedPart, Whole: t.Guard != nil, Queue: r.queue,
	})}
}

// reacting is live usage alone, at a fixed amount.
func (r *headroomSearch) reacting(amount float64) trial {
	t := r.target
	return trial{Outcome: r.Run(replay.Policy{Amount: amount - t.FixedPart, Capacity: t.Capacity() - t.FixedPart, Whole: t.Guard != nil, Queue: r.queue, Bounds: r.bounds})}
}
