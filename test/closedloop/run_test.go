package closedloop

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// A run is a scenario at work. A decision takes effect at the next tick.
type run struct {
	Scenario
	cluster cluster
	monitor monitor
	broker  broker
	// tidetable is nil in the HPA's run.
	tidetable *tidetable
	moments   []Moment

	// These are what people have asked for so far.
	paused  bool
	pin     int32
	values  map[string]string
	windows settings.Settings
	left    WayOut
	// released is set once the release or the uninstall has succeeded.
	released bool
	// peakOnRecord is the count that the ConfigMap promised for a hand-back, and leftWith the highest since the way out.
	peakOnRecord, leftWith int32
	// lastRead is the HPA's minimum one tick ago, and beforeSleep the count that the HPA's run wakes with.
	lastRead, beforeSleep int32
}

// Run returns Tidetable's run of a scenario.
func Run(sc Scenario) *run { return begin(sc).withTidetable() }

// begin runs up to the opt-in.
func begin(sc Scenario) *run {
	r := &run{Scenario: sc, moments: make([]Moment, 0, sc.Length/Tick)}
	r.cluster = cluster{deployment: deployment{Nature: sc.Pods, replicas: sc.HPA.Min}, hpa: &simulate.HPA{Autoscaler: sc.HPA}, writer: byAnHPA}
	r.monitor = monitor{
		lag: sc.Lag, jitter: sc.Jitter, noise: *rand.NewPCG(sc.Seed, 0),
		live: load.Reading{Scrape: max(1, time.Duration(sc.Lag)) * Tick, Pods: map[string]load.PodUsage{}},
	}
	r.until(sc.OptIn)
	return r
}

// fork returns a copy that shares nothing which changes.
func (r run) fork() *run {
	r.moments, r.values = append(make([]Moment, 0, cap(r.moments)), r.moments...), maps.Clone(r.Settings)
	r.cluster.hpa, r.cluster.pods = &simulate.HPA{Autoscaler: r.HPA}, slices.Clone(r.cluster.pods)
	for i, p := range r.cluster.pods {
		r.cluster.pods[i] = new(*p)
	}
	m := &r.monitor
	m.live.Pods, m.all, m.warm, m.work = maps.Clone(m.live.Pods), slices.Clip(m.all), slices.Clip(m.warm), slices.Clip(m.work)
	m.memory, m.latencies = slices.Clip(m.memory), slices.Clip(m.latencies)
	r.broker = r.broker.clone()
	r.readWindows()
	return &r
}

func (r *run) withTidetable() *run {
	r = r.fork()
	c := &r.cluster
	if !r.KeepHPA {
		c.hpa = nil
	}
	c.annotations = map[string]string{}
	for key, value := range r.Settings {
		c.annotate(key, value)
	}
	c.annotate(settings.KeyEnabled, "true")
	r.tidetable = &tidetable{cluster: c, monitor: &r.monitor, broker: &r.broker, start: r.Start, wrong: r.WrongWrites}
	r.tidetable.restart()
	r.until(r.Length)
	return r
}

// withTheHPA meets the same load and faults, and is held to the same maximum, pins, pauses and ceilings.
func (r *run) withTheHPA(maximum int32) *run {
	r = r.fork()
	r.HPA.Max = maximum
	r.until(r.Length)
	return r
}

func (r *run) until(end time.Duration) {
	c := &r.cluster
	for at := time.Duration(len(r.moments)) * Tick; at < end; at += Tick {
		c.now, c.active = r.Start.Add(at), r.faultsAt(at)
		for _, act := range r.Acts {
			if act.At.Truncate(Tick) == at {
				r.do(act)
			}
		}
		r.sync(at)
		c.admit()
		c.advance(c.now, at, c.active)
		m := r.serve(at)
		m.At, m.Slow = at, m.Used > r.kneeAt(at)*m.Requested
		r.monitor.scrapeLatency(m, c.active)
		r.noteWishes(&m)
		if r.tidetable != nil {
			r.runTidetable(&m)
		} else {
			r.holdHPA(m)
		}
		frozen := c.active.has(NoScales) || r.tidetable == nil && !r.KeepHPA && (m.Paused || c.active.has(Down))
		if c.hpa != nil && c.replicas > 0 && !frozen {
			if count := c.hpa.Scale(c.now, c.replicas, []simulate.Metric{r.monitor.metric(c.now, &c.deployment)}); count != c.replicas {
				c.replicas, c.writer = count, byAnHPA
			}
		}
		m.Replicas = c.replicas
		if c.hpa != nil {
			m.Floor = c.hpa.Min
		}
		if m.Left {
			r.leftWith = max(r.leftWith, c.replicas)
		} else {
			r.peakOnRecord = c.configMap.Status.PeakReplicas
		}
		r.moments = append(r.moments, m)
	}
}

func (r *run) serve(at time.Duration) Moment {
	c := &r.cluster
	if r.Pods.Job > 0 {
		return r.work(at)
	}
	m := c.serve(c.now, r.Load(at))
	r.monitor.scrape(c.now, at, &c.deployment, m.Load, c.active)
	return m
}

func (r *run) runTidetable(m *Moment) {
	t := r.tidetable
	if !r.released && (r.left == Release || r.left == Uninstall) {
		r.released = t.release(r.left == Release)
	}
	if r.left == Uninstall {
		// Their owner goes with the install.
		t.placeholders = 0
		return
	}
	if m.At%settings.DefaultPlannerPeriod == 0 {
		t.plan()
	}
	if t.active.has(Down) {
		t.restart()
		return
	}
	t.apply(m)
	if r.Wrong != nil {
		r.Wrong(t.cluster, *m)
	}
}

// holdHPA does to a plain HPA what people have asked of Tidetable.
func (r *run) holdHPA(m Moment) {
	c := &r.cluster
	c.hpa.Autoscaler = r.HPA
	// It is woken early enough for its pods to be Ready.
	_, _, stays := r.windows.CeilingAt(c.now.Add(c.StartTime + Tick))
	sleeps := m.Capped && m.Ceiling == 0 && stays && m.Pin == 0
	switch {
	case c.active.has(NoScales, Down):
	case sleeps && c.replicas > 0 && !m.Paused:
		r.beforeSleep, c.replicas = c.replicas, 0
	case !sleeps && c.replicas == 0:
		c.replicas = cmp.Or(m.Pin, r.beforeSleep)
	}
	switch {
	case m.Pin > 0 && r.KeepHPA:
		c.hpa.Min = min(m.Pin, r.HPA.Max)
	case m.Pin > 0:
		c.hpa.Min, c.hpa.Max = min(m.Pin, r.HPA.Max), min(m.Pin, r.HPA.Max)
	case m.Capped && m.Ceiling > 0 && !r.KeepHPA:
		c.hpa.Min, c.hpa.Max = min(r.HPA.Min, m.Ceiling), m.Ceiling
	}
}

// sync is the GitOps tool, with no webhook to soften it.
func (r *run) sync(at time.Duration) {
	c := &r.cluster
	reverts, echoes := c.active.has(Reverting) && at%(3*time.Minute) == 0, c.active.has(Echoing) && at%time.Minute == 0
	switch {
	case !r.KeepHPA && reverts && c.replicas != r.HPA.Min:
		c.replicas, c.writer = r.HPA.Min, gitOps
	case !r.KeepHPA || r.tidetable == nil:
	case reverts:
		c.applyMinimum(r.HPA.Min)
	case echoes && r.lastRead > 0:
		c.applyMinimum(r.lastRead)
	}
	if c.hpa != nil {
		r.lastRead = c.hpa.Min
	}
}

func (r *run) do(act Act) {
	c := &r.cluster
	if act.Scale > 0 && !c.active.has(NoScales) {
		c.replicas, c.writer = act.Scale, byHand
	}
	if act.Key != "" && r.left == "" {
		r.values[act.Key] = act.Value
		r.readWindows()
	}
	// With no ConfigMap to write them to, controls fail, in the HPA's run too.
	switch {
	case act.Pause && c.control(control.PausedKey, "true"):
		r.paused = true
	case act.Pin > 0 && c.control(control.PinKey, fmt.Sprint(act.Pin, " for 12h")):
		r.pin = act.Pin
	case act.Resume:
		r.paused, r.pin, c.configMap.Annotations = false, 0, nil
	}
	if r.tidetable != nil {
		r.doToTidetable(act)
	}
	r.left = cmp.Or(act.Leave, r.left)
}

func (r *run) doToTidetable(act Act) {
	t := r.tidetable
	switch {
	case act.Key != "" && r.left == "":
		t.annotate(act.Key, act.Value)
	case act.Leave == Observe:
		t.annotate("mode", "observe")
	case act.Leave == OptOut:
		clear(t.annotations)
		t.edits++
	}
	if act.LoseConfigMap {
		t.configMap, t.schedule, r.peakOnRecord = tick.ConfigMap{}, nil, 0
	}
	if act.Restart {
		t.restart()
	}
	t.crashAfter = cmp.Or(act.CrashAfter, t.crashAfter)
}

func (r *run) readWindows() {
	r.windows = settings.Parse(map[string]string{settings.Prefix + "windows": r.values["windows"], settings.Prefix + "min-replicas": r.Settings["min-replicas"]}, settings.Install{})
}

const typo = "lots"

func (r *run) noteWishes(m *Moment) {
	m.Paused, m.Pin, m.Left = r.paused, r.pin, r.left != ""
	for _, value := range r.values {
		m.Invalid = m.Invalid || value == typo
	}
	// A mistyped setting lifts every ceiling.
	if !m.Invalid && !m.Left {
		m.Ceiling, _, m.Capped = r.windows.CeilingAt(r.cluster.now)
	}
}
