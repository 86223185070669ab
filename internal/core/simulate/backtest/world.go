package backtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// usageTicks is how many past ticks a policy sees the mean of.
const usageTicks = int(time.Minute / Tick)

// A world is the load and the pods' nature, which no policy can change.
type world struct {
	span
	measures []Measure
	// load is by measure and tick. need is the replicas whose requests it would fill, by the busiest measure.
	load [][]float64
	need []float64
	// capacity is the load that fills one replica's request, by measure, or zero where no count would help.
	capacity    []float64
	timeToStart time.Duration
	scaleRules  decide.ScaleRules
	// turn is how long each further pod takes where they start in turn, and reach how far a rise is then looked for.
	turn, reach time.Duration
	initial     int32
	// asleep counts the scored ticks under a ceiling of 0, and forgone is their need, which no policy is then scored on.
	asleep, forgone float64
	// interval is the longest usual time between a measure's samples.
	interval time.Duration
	// guarded is the real history of autoMeasure. slowAbove is for scoring alone, as it is from all of that.
	guarded     guard.History
	autoMeasure int
	slowAbove   float64
	// within is how long work may wait, or zero.
	within time.Duration
}

func newWorld(sc Scenario) (*world, error) {
	s, err := sc.span()
	if err != nil {
		return nil, err
	}
	w, err := sc.worldOver(s)
	if err == nil && !slices.ContainsFunc(w.need[s.warmUp:], func(need float64) bool { return need > 0 }) {
		err = errors.New("there is no load in the scored span, only gaps or zeros; lengthen --last")
	}
	return w, err
}

func (sc Scenario) worldOver(s span) (*world, error) {
	w := &world{
		span: s, measures: sc.Measures, need: make([]float64, s.ticks), capacity: make([]float64, len(sc.Measures)),
		timeToStart: sc.Settings.Lookahead(sc.TimeToStart), initial: sc.Settings.DefaultReplicas, within: sc.Settings.Backlog.Within,
	}
	policy := decide.Policy{Settings: sc.Settings, TimeToStart: sc.TimeToStart, ScaleRules: sc.ScaleRules}
	w.guarded, w.autoMeasure, w.slowAbove = sc.Guarded, sc.AutoMeasure(), sc.slowAbove()
	w.scaleRules, w.turn = sc.ScaleRules, policy.Turn()
	w.reach = w.timeToStart + w.turn*time.Duration(sc.Settings.MaxReplicas)
	for _, m := range sc.Measures {
		w.load, w.interval = append(w.load, m.demand(s)), max(w.interval, m.Interval())
	}
	for _, target := range slices.Concat(sc.Settings.Targets, sc.autoscaler().Targets) {
		if err := w.require(target); err != nil {
			return nil, err
		}
	}
	if slices.Max(w.capacity) == 0 {
		return nil, errors.New("what each pod uses whatever the load nearly fills every target; raise the request or the target")
	}
	if sc.Settings.MaySleep() {
		w.forgoSleep(sc.Settings)
	}
	return w, nil
}

func (w *world) forgoSleep(s settings.Settings) {
	policy := decide.Policy{Settings: s}
	policy.Settings.TimeToStart = 0
	for tick := w.warmUp; tick < w.ticks; tick++ {
		if policy.Preview(w.at(tick), nil).Reason == decide.Asleep {
			w.asleep++
			if w.need[tick] > 0 {
				w.forgone += w.need[tick]
			}
			w.need[tick] = 0
		}
	}
}

// require counts a target's measure into the need.
func (w *world) require(target settings.Target) error {
	m := w.index(target.Name)
	if m < 0 {
		return fmt.Errorf("there is no history of %s", target.Name)
	}
	measure := w.measures[m]
	amount, capacity := target.Size(measure.Request)
	if amount <= 0 {
		return fmt.Errorf("the pods have no %s request to take a share of; set one, or give the target as an amount", target.Name)
	}
	// A target above the request lets pods burst, and is no promise that they can.
	if measure.Request > 0 {
		capacity = measure.Request
	}
	if w.capacity[m] > 0 || load.NearlyFills(measure.FixedPart, min(amount, capacity)) {
		return nil
	}
	w.capacity[m] = capacity - measure.FixedPart
	for tick, load := range w.load[m] {
		w.need[tick] = max(w.need[tick], load/w.capacity[m])
	}
	return nil
}

func (w *world) index(measure string) int {
	return slices.IndexFunc(w.measures, func(m Measure) bool { return m.Name == measure })
}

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
