package closedloop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
)

// A broker hands out jobs, first in and first out. A scenario's Load is then the pods that they keep busy.
type broker struct {
	// waiting has when each job came, and arrived how many did in each of the last ticks.
	waiting []time.Duration
	arrived [8]int
	// owed is the part of a job that has come, and freeAt when each pod can take another.
	owed   float64
	freeAt []time.Duration
	// lengths is the history of the queue.
	lengths []load.Point
}

func (b broker) clone() broker {
	b.waiting, b.freeAt, b.lengths = slices.Clone(b.waiting), slices.Clone(b.freeAt), slices.Clip(b.lengths)
	return b
}

// mayWait is how long a job of some length may wait.
func mayWait(job time.Duration) time.Duration { return max(time.Minute, job) }

// work is a worker's tick. A pod that is removed finishes its job.
func (r *run) work(at time.Duration) Moment {
	b, c, job := &r.broker, &r.cluster, r.Pods.Job
	b.owed += r.Load(at) * float64(Tick) / float64(job)
	came := int(b.owed)
	b.owed, b.arrived[int(at/Tick)%len(b.arrived)] = b.owed-float64(came), came
	b.waiting = append(b.waiting, slices.Repeat([]time.Duration{at}, came)...)

	takers := len(slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return !p.Ready }))
	if r.Pods.Partitions > 0 {
		takers = min(takers, int(r.Pods.Partitions))
	}
	b.freeAt = append(b.freeAt, make([]time.Duration, max(0, takers-len(b.freeAt)))...)[:takers]
	var started, late int
	var busy float64
	for i := range b.freeAt {
		for b.freeAt[i] = max(b.freeAt[i], at); b.freeAt[i] < at+Tick && len(b.waiting) > 0; b.freeAt[i] += job {
			if b.freeAt[i]-b.waiting[0] > mayWait(job) {
				late++
			}
			started, b.waiting = started+1, b.waiting[1:]
		}
		busy += float64(min(b.freeAt[i]-at, Tick)) / float64(Tick)
	}

	var recent int
	for _, jobs := range b.arrived {
		recent += jobs
	}
	m := c.serve(c.now, busy*r.Pods.Request)
	r.monitor.scrape(c.now, at, &c.deployment, float64(recent)/(time.Duration(len(b.arrived))*Tick).Seconds(), c.active)
	if at%historyStep == historyStep/2 {
		b.lengths = append(b.lengths, load.Point{Total: float64(len(b.waiting)), Known: !r.monitor.live.Failed})
	}
	m.Load, m.Started, m.Late = r.Load(at), started, late
	return m
}

func worker(busy func(time.Duration) float64, job, start time.Duration) Scenario {
	sc := healthy(busy)
	sc.Pods.Job, sc.Pods.StartTime, sc.Length = job, start, optIn+day
	sc.Settings["targets"], sc.Settings["backlog"], sc.Settings["service-level"] = "work=auto", fmt.Sprint("queue within ", mayWait(job)), "99%"
	sc.Settings["train-evaluate-period"] = "1h"
	return sc
}

// punctuality returns the share of jobs that started late, the mean count, and the pods that the jobs fill.
func punctuality(run []Moment) (late, pods, filled float64) {
	var started float64
	for _, m := range run {
		started, late, pods, filled = started+float64(m.Started), late+float64(m.Late), pods+float64(m.Replicas), filled+m.Load
	}
	return late / started, pods / float64(len(run)), filled / float64(len(run))
}

func TestWorkersStartTheirJobsInTime(t *testing.T) {
	skipIfShort(t)
	for seed := range *stories / 4 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(seed, 2))}
			peak, job := oneOf(d, 8.0, 20, 40), oneOf(d, 2*time.Second, 20*time.Second, 5*time.Minute)
			start, swing := oneOf(d, Tick, 3*time.Minute, 25*time.Minute, 35*time.Minute), oneOf(d, 0, 0.3, 0.45)
			sc := worker(func(at time.Duration) float64 {
				return peak * (1 - swing + swing*math.Sin(2*math.Pi*float64(at)/float64(day)))
			}, job, start)
			if d.oneIn(3) {
				sc.Settings["targets"] = fmt.Sprintf("work=%.6f", 1/job.Seconds())
			}
			if from := d.time(optIn+time.Hour, optIn+day); d.oneIn(2) {
				sc.Faults = []Fault{{Kind: Blind, From: from, To: from + 20*time.Minute}}
			}
			late, pods, filled := punctuality(Run(sc).moments[(optIn+time.Hour)/Tick:])
			if late > 0.02 || pods > 1.35*filled+2 {
				t.Errorf("%.1f%% started late, on %.1f pods for a need of %.1f; peak %g, swing %g, %+v, %v, %+v", 100*late, pods, filled, peak, swing, sc.Pods, sc.Settings, sc.Faults)
			}
		})
	}
}

func TestAWorkerStopsAtItsPartitions(t *testing.T) {
	skipIfShort(t)
	const from, to = optIn + 2*time.Hour, optIn + 5*time.Hour
	sc := worker(func(at time.Duration) float64 {
		if at >= from && at < to {
			return 14
		}
		return 6
	}, 2*time.Second, time.Minute)
	sc.Pods.Partitions, sc.Settings["targets"] = 10, "work=0.5"
	run := Run(sc).moments
	stuck := run[(from+30*time.Minute)/Tick : to/Tick]
	if _, pods, _ := punctuality(stuck); pods < 10 || pods > 16 || !slices.ContainsFunc(stuck, func(m Moment) bool { return m.Decision.Reason == decide.Saturated }) {
		t.Errorf("it ran %.1f pods on 10 partitions, and ends as %+v", pods, stuck[len(stuck)-1])
	}
	if late, pods, _ := punctuality(run[(optIn+20*time.Hour)/Tick:]); late > 0 || pods > 12 {
		t.Errorf("afterwards, %g started late on %.1f pods", late, pods)
	}
}

func TestAWorkerWithABacklogSleepsAndWakes(t *testing.T) {
	skipIfShort(t)
	for _, targets := range []string{"work=auto", "work=0.5"} {
		sc := worker(shifts, 2*time.Second, Tick)
		sc.Settings["targets"], sc.Settings["min-replicas"] = targets, "0"
		run := Run(sc).moments
		late, _, _ := punctuality(run[optIn/Tick:])
		if quiet := run[(2*day+15*time.Hour)/Tick]; quiet.Replicas != 0 || late > 0.01 {
			t.Errorf("%s: %g started late, and between shifts it is %+v", targets, late, quiet)
		}
	}
}

func TestAQueuesLengthAsATargetDoesNotSwing(t *testing.T) {
	skipIfShort(t)
	daily := func(at time.Duration) float64 { return 20 + 12*math.Sin(2*math.Pi*float64(at)/float64(day)) }
	for name, c := range map[string]struct {
		busy       func(time.Duration) float64
		job, start time.Duration
	}{
		"steady":      {func(time.Duration) float64 { return 7.6 }, 100 * time.Millisecond, time.Minute},
		"short jobs":  {func(time.Duration) float64 { return 7.6 }, 20 * time.Millisecond, Tick},
		"slow starts": {func(time.Duration) float64 { return 7.6 }, 200 * time.Millisecond, 5 * time.Minute},
		"a cycle":     {daily, 200 * time.Millisecond, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := worker(c.busy, c.job, c.start)
			sc.Settings["targets"], sc.Settings["min-replicas"] = "queue=100", "1"
			delete(sc.Settings, "backlog")
			delete(sc.Settings, "service-level")
			run := Run(sc).moments[(optIn+time.Hour)/Tick:]
			late, pods, filled := punctuality(run)
			if pods > 1.25*filled || late > 0.01 && c.start <= mayWait(c.job) {
				t.Errorf("%.1f%% started late, on %.1f pods for a need of %.1f", 100*late, pods, filled)
			}
			if i := slices.IndexFunc(run, func(m Moment) bool { return float64(m.Replicas) < 0.7*m.Load || float64(m.Replicas) > 1.6*m.Load }); i >= 0 {
				t.Errorf("it swung to %+v", run[i])
			}
		})
	}
}
