package simulate

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A tidetable is the planner and the applier without their I/O. It sizes for CPU, and for the named query work.
type tidetable struct {
	annotations   map[string]string
	optInReplicas int32
	policy        decide.Policy
	state         decide.State
	observer      load.Observer
	last          decide.Decision
	lastUsage     []load.Usage
	sizing        requests.Sizing
}

func newTidetable(values map[string]string, replicas int32) *tidetable {
	t := &tidetable{annotations: map[string]string{}, optInReplicas: replicas, policy: decide.Policy{Interval: Tick}}
	for key, value := range values {
		t.annotations[settings.Prefix+key] = value
	}
	t.do(Act{Key: settings.KeyEnabled, Value: "true", Restart: true})
	return t
}

func (t *tidetable) do(act Act) {
	t.policy.Paused = act.Pause || t.policy.Paused && !act.Resume
	if act.Restart {
		t.state = decide.Resume(t.last.Replicas, t.state.Parts.SeenLive())
		t.observer = load.Observer{WarmUp: startUpLasts}
	}
	if act.Key != "" {
		if delete(t.annotations, settings.Prefix+act.Key); act.Value != "" {
			t.annotations[settings.Prefix+act.Key] = act.Value
		}
		t.policy.Settings = settings.Reparse(t.annotations, t.policy.Settings.Given, settings.Install{Queries: []string{work}}).OptedInWith(t.optInReplicas)
	}
}

// work is a named query that shows the load, with or without pods.
const work = "work"

func (t *tidetable) measure(now time.Time, d *deployment, pods load.Pods) (usage []load.Usage) {
	sizes, size := make([]load.Size, len(pods)), load.Size{Request: d.Request, Limit: d.Limit}
	var resized float64
	if len(t.sizing.Sizes) > 0 {
		resized = t.sizing.CPUOf(d.podSizes())[""]
	}
	for i, p := range d.pods {
		sizes[i] = d.sizeOf(now, p)
		sizes[i].Request = cmp.Or(resized, sizes[i].Request)
	}
	if len(pods) > 0 {
		size = pods.Size(sizes)
	}
	for _, target := range t.policy.Settings.Targets {
		own := size
		if target.Name == work {
			own = load.Size{}
		}
		u := load.Usage{Target: target.Name, Limit: own.Limit, Mixed: own.Mixed}
		u.Amount, u.Request = target.Size(own.Request)
		usage = append(usage, u)
	}
	return usage
}

// plan is one run of the CronJob.
func (t *tidetable) plan(now time.Time, d *deployment, history func(target string) load.History) {
	pods := d.states()
	var targets []schedule.Target
	measured := t.measure(now, d, pods)
	for _, u := range measured {
		targets = append(targets, schedule.Target{Name: u.Target, Amount: u.Amount, Request: u.Request})
	}
	if !plan.Recall(t.policy.Schedule).Due(now, t.policy.Settings, targets) {
		return
	}
	var series []plan.Series
	for i, target := range targets {
		series = append(series, plan.Series{Target: target, Limit: measured[i].Limit, History: history(target.Name), SeenLive: t.state.Parts.SeenLive()[target.Name]})
	}
	step := plan.Step{Now: now, Settings: t.policy.Settings, Last: t.policy.Schedule, PodsStartIn: pods.TimeToStart(), Sleep: t.policy.Sleep}
	if next, err := step.Next(series); err == nil {
		next.Requests = t.advise(now, d, func() load.History { return history(settings.CPU) })
		t.policy.Schedule = &next
	}
}

// decide is one tick of the applier.
func (t *tidetable) decide(now time.Time, d *deployment, reading *load.Reading, under *decide.HPA) decide.Decision {
	t.chooseSizes(now, d)
	pods := d.states()
	var targets []load.Measured
	for _, u := range t.measure(now, d, pods) {
		if targets = append(targets, load.Measured{Usage: u}); t.policy.Reads(u.Target, d.replicas, under != nil) {
			targets[len(targets)-1].Reading = reading
		}
	}
	t.policy.TimeToStart = pods.TimeToStart()
	seen := decide.Observation{Replicas: d.replicas, RollingOut: d.rollingOut(), HPA: under, Writer: decide.Writer{Manager: "kubectl", Scaled: true}}
	seen.Seen = t.observer.Observe(now, d.replicas, pods, t.policy.Lookahead(), targets)
	policy := t.policy
	if t.lastUsage = seen.Usage; len(t.sizing.Sizes) > 0 {
		policy = policy.ForOwnResize(seen.Usage)
	}
	t.last, t.state = decide.Step(now, policy, t.state, seen)
	t.resize(d)
	t.policy.Sleep = t.policy.SleepAfter(now, d.replicas, t.last)
	return t.last
}
