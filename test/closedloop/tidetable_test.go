package closedloop

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidetable/tidetable/internal/core/backlog"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// These named queries show the load, with or without pods, the guard's value, and the jobs that wait.
const work, latency, queue = "work", "latency", "queue"

// A tidetable is the planner and the applier without their I/O.
type tidetable struct {
	*cluster
	monitor *monitor
	broker  *broker
	start   time.Time
	wrong   func([]tick.Write, tick.Report) []tick.Write

	// These are the applier's, and go with a restart.
	memory   tick.Memory
	observer load.Observer
	// crashAfter counts down the writes to its next crash.
	crashAfter int

	// parsed spares parsing the annotations at every tick.
	parsed   settings.Settings
	parsedAt int
}

func (t *tidetable) restart() {
	t.memory, t.observer, t.parsedAt = tick.Memory{}, load.Observer{WarmUp: startUpLasts}, -1
}

// read takes a snapshot, but for usage.
func (t *tidetable) read(now time.Time, memory *tick.Memory) tick.Snapshot {
	s := tick.Snapshot{
		Install: tick.Install{Interval: Tick, Resize: true, Placeholders: true},
		Workload: tick.Workload{
			Replicas: t.replicas, Marks: t.marks, Writer: t.writer, RollingOut: t.rollingOut(),
			LivePods: int32(len(t.pods)), KilledAt: t.evictedAt,
			TemplateRequest: t.templateRequest,
		},
		InForce:      tick.InForce{ConfigMap: t.configMap, Newest: t.schedule},
		Placeholders: tick.Placeholders{Exists: t.placeholders > 0, Made: t.placeholders},
	}
	s.Recall(memory, t.replicas, s.Workload.Marks)
	if t.parsedAt != t.edits {
		t.parsed, t.parsedAt = settings.Reparse(t.annotations, s.Status.Settings, settings.Install{Queries: []string{work, latency, queue}, Gauges: []string{queue}}), t.edits
	}
	s.Resolve(now, t.parsed.OptedInWith(s.CountAtOptIn(t.replicas)), decide.ScaleRules{}, nil)
	if s.Policy.Settings.Resize || len(s.Status.Sizing.Sizes)+len(s.Status.Sizing.Before)+len(t.marks.Sizes) > 0 {
		s.Workload.Pods = t.podSizes()
	}
	if t.refused {
		s.Workload.Refusal, s.Workload.OverQuota = "pods are refused", !t.oneSize || !t.keptAway
	}
	if t.hpa != nil {
		hpa := tick.HPA{Name: "web", HPA: decide.HPA{Min: t.ownersMinimum(), Floor: t.hpa.Min, Max: t.hpa.Max}, ByUtilization: []string{settings.CPU}}
		if hpa.Marked = t.saved != nil; hpa.Marked {
			hpa.Echoed = t.hpa.Min != t.saved.Applied && !t.minimumIsOwners()
			hpa.Raised, hpa.Spent = t.saved.Applied != t.saved.Original, t.minimumIsOwners() || t.hpa.Min == t.saved.Original && t.saved.Spent(now)
		}
		if len(t.minimumWrites) > 0 {
			hpa.Writer = gitOps
		}
		s.HPAs = []tick.HPA{hpa}
	}
	return s
}

func (t *tidetable) templateRequest(_, resource string) float64 {
	if resource == settings.CPU {
		return t.Request
	}
	return templateMemory
}

// measures sizes each target by the pods.
func (t *tidetable) measures(now time.Time, s *tick.Snapshot, pods load.Pods) (usage []load.Usage) {
	sizes, cpu := make([]load.Size, len(pods)), load.Size{Request: t.Request, Limit: t.Limit}
	resized := s.Status.Sizing.CPUOf(s.Workload.Pods)[""]
	for i, p := range t.pods {
		sizes[i] = t.sizeOf(now, p)
		sizes[i].Request = cmp.Or(resized, sizes[i].Request)
	}
	if len(pods) > 0 {
		cpu = pods.Size(sizes)
	}
	for _, target := range s.Policy.Settings.Targets {
		var size load.Size
		switch target.Name {
		case settings.CPU:
			size = cpu
		case settings.Memory:
			size.Request = 1
		}
		u := load.Usage{Target: target.Name, Limit: size.Limit, Mixed: size.Mixed}
		u.Amount, u.Request = target.Size(size.Request)
		usage = append(usage, u)
	}
	return usage
}

var errCrashed = errors.New("the process has died")

// performOrCrash also says whether the write is one that a watch would see.
func (t *tidetable) performOrCrash(w tick.Write, watched *bool) error {
	if w.Kind == tick.Announce || w.Kind == tick.Warn {
		return nil
	}
	if err := t.perform(w); err != nil {
		return err
	}
	*watched = *watched || w.Kind != tick.HoldPlaceholders && w.Kind != tick.ResizePods && w.Kind != tick.TryResize
	t.crashAfter--
	if t.crashAfter == 0 {
		return errCrashed
	}
	return nil
}

// apply ticks for as long as its own writes would bring another tick.
func (t *tidetable) apply(m *Moment) {
	for round := range 12 {
		now := t.now.Add(time.Duration(round) * 100 * time.Millisecond)
		s := t.read(now, &t.memory)
		t.observe(now, &s)
		memory, writes, report := tick.Step(now, s, t.memory)
		if t.wrong != nil {
			writes = t.wrong(writes, report)
		}
		var again bool
		var err error
		t.memory, err = tick.Perform(now, memory, writes, func(w tick.Write) error { return t.performOrCrash(w, &again) })
		if errors.Is(err, errCrashed) || err == nil && report.Done {
			t.restart()
			return
		}
		if err == nil && report.Decided && m.Decision.Reason == "" {
			m.Decision = report.Status.Decision
			for _, u := range s.Measured.Usage {
				m.Headroom = max(m.Headroom, report.Policy.Aim(now, decide.Break{}, u).Headroom)
			}
		}
		if err == nil && !again {
			return
		}
	}
	m.Restless = true
}

func (t *tidetable) observe(now time.Time, s *tick.Snapshot) {
	pods := t.states()
	s.Policy.TimeToStart = pods.TimeToStart()
	var targets []load.Measured
	for _, u := range t.measures(now, s, pods) {
		target := load.Measured{Usage: u}
		if s.Policy.Reads(u.Target, t.replicas) {
			target.Reading = t.monitor.reading(u.Target, t.Heap)
		}
		if u.Target == queue {
			target.Reading = t.queueReading()
		}
		targets = append(targets, target)
	}
	if s.Policy.Settings.Backlog.Query != "" {
		targets = append(targets, load.Measured{Usage: load.Usage{Target: queue}, Reading: t.queueReading()})
	}
	s.Measured.Seen = t.observer.Observe(now, t.replicas, pods, s.Policy.Lookahead(), targets)
	if s.WatchesGuard() && t.monitor.latency.Known {
		s.Measured.Guard = new(t.monitor.latency.Total)
	}
}

func (t *tidetable) queueReading() *load.Reading {
	return &load.Reading{Total: float64(len(t.broker.waiting)), Failed: t.monitor.live.Failed}
}

// release is the command, or with no pause the uninstall's hook. It returns false where it must be run again.
func (t *tidetable) release(pause bool) bool {
	s := t.read(t.now, &tick.Memory{})
	owed := s.Owed().Active
	if owed && pause && !t.control(control.PausedKey, "true") {
		return false
	}
	var writes []tick.Write
	if owed {
		s.ConfigMap.Exists = t.configMap.Exists
		writes, _ = tick.Release(t.now, s)
	} else if t.saved != nil {
		writes = []tick.Write{{Kind: tick.GiveBack}}
	}
	for _, w := range writes {
		if t.performOrCrash(w, new(bool)) != nil {
			return false
		}
	}
	return true
}

// plan is one run of the CronJob.
func (t *tidetable) plan() {
	s, pods := t.read(t.now, &tick.Memory{}), t.states()
	set := s.Policy.Settings
	if !set.Scaled() || t.monitor.live.Failed || t.active.has(NoConfigMaps) {
		return
	}
	var targets []schedule.Target
	measured := t.measures(t.now, &s, pods)
	for _, u := range measured {
		targets = append(targets, schedule.Target{Name: u.Target, Amount: u.Amount, Request: u.Request})
	}
	if !plan.Recall(t.schedule).Due(t.now, set, targets) {
		return
	}
	var series []plan.Series
	for i, target := range targets {
		series = append(series, plan.Series{
			Target: target, Limit: measured[i].Limit, History: t.monitor.history(t.start, target.Name, t.Heap), SeenLive: s.Status.SeenLive[target.Name],
		})
	}
	lengths := load.History{Start: t.start, Step: historyStep, Points: t.broker.lengths}
	if targets[0].Name == queue {
		series[0].History = lengths
	}
	for i := range series {
		series[i].History = series[i].History.Possible()
	}
	step := plan.Step{
		Now: t.now, Settings: set, Last: t.schedule, PodsStartIn: pods.TimeToStart(), Sleep: s.Status.Sleep, Broke: s.Status.Broke,
	}
	if set.Backlog.Query != "" {
		series[0].History = series[0].History.WithPodsOf(t.monitor.history(t.start, settings.CPU, 0))
		step.Queued = backlog.History{Arrivals: series[0].History, Waiting: lengths}
	}
	if set.Guard.Query != "" {
		step.Guarded = guard.NewHistory(series[0].History, load.History{Start: t.start, Step: historyStep, Points: t.monitor.latencies}, set.Lookahead(step.PodsStartIn), pods.UnreadySince()...)
		step.Released = t.start.Add(t.active.find(MovedKnee).From)
	}
	step.TemplateShare = t.Request / cmp.Or(t.admitted, t.Request)
	if t.hpa != nil {
		step.HPA = &s.HPAs[0].HPA
	}
	if next, err := step.Next(series); err == nil {
		next.Requests = t.advise(set)
		t.schedule, t.configMap.Exists = &next, true
	}
}

func (t *tidetable) advise(s settings.Settings) *schedule.Requests {
	if !s.Resize {
		return nil
	}
	if last := t.schedule; last != nil && last.Requests != nil && t.now.Sub(last.Requests.At) < requests.Renewed && !t.evictedAt.After(last.Requests.At) {
		return last.Requests
	}
	w := requests.Workload{
		Now: t.now, Settings: s, Needed: requests.Needed(requests.ToApply, s), Count: requests.Count{Min: s.MinReplicas, Max: s.MaxReplicas, Share: s.ShareOf(settings.CPU)},
		Containers: []requests.Container{{
			Counted: true, CPU: t.monitor.history(t.start, settings.CPU, 0), StartUp: t.StartUpCPU,
			Memory: load.History{Start: t.start, Step: historyStep, Points: t.monitor.memory}, KilledAt: t.evictedAt,
			Today:  settings.Requests{settings.CPU: cmp.Or(t.admitted, t.Request), settings.Memory: cmp.Or(t.admittedMemory, templateMemory)},
			Limits: settings.Requests{settings.CPU: t.Limit},
		}},
	}
	return &schedule.Requests{At: t.now, Sizes: w.Advise().Sizes([]schedule.Request{{Resource: settings.CPU, From: t.Request}, {Resource: settings.Memory, From: templateMemory}})}
}
