package simulate

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A tidetable is the planner and the applier without their I/O. It sizes for CPU alone.
type tidetable struct {
	annotations   map[string]string
	optInReplicas int32
	policy        decide.Policy
	state         decide.State
	observer      load.Observer
	last          decide.Decision
}

func newTidetable(values map[string]string, replicas int32) *tidetable {
	t := &tidetable{annotations: map[string]string{}, optInReplicas: replicas}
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
		t.policy.Settings = settings.Reparse(t.annotations, t.policy.Settings.Given, settings.Install{}).OptedInWith(t.optInReplicas)
	}
}

func (t *tidetable) measure(now time.Time, d *deployment, pods load.Pods) load.Usage {
	sizes := make([]load.Size, len(pods))
	for i, p := range d.pods {
		sizes[i] = d.sizeOf(now, p)
	}
	size := pods.Size(sizes)
	u := load.Usage{Target: settings.CPU, Limit: size.Limit, Mixed: size.Mixed}
	u.Amount, u.Request = t.policy.Settings.Targets[0].Size(size.Request)
	return u
}

// plan is one run of the CronJob.
func (t *tidetable) plan(now time.Time, d *deployment, history func() load.History) {
	pods := d.states()
	u := t.measure(now, d, pods)
	target := schedule.Target{Name: u.Target, Amount: u.Amount, Request: u.Request}
	if !plan.Recall(t.policy.Schedule).Due(now, t.policy.Settings, []schedule.Target{target}) {
		return
	}
	step := plan.Step{Now: now, Settings: t.policy.Settings, Last: t.policy.Schedule, PodsStartIn: pods.TimeToStart()}
	if next, err := step.Next([]plan.Series{{Target: target, History: history(), SeenLive: t.state.Parts.SeenLive()[u.Target]}}); err == nil {
		t.policy.Schedule = &next
	}
}

// decide is one tick of the applier. Under an HPA it reads no usage.
func (t *tidetable) decide(now time.Time, d *deployment, reading *load.Reading, under *decide.HPA) decide.Decision {
	pods := d.states()
	target := load.Measured{Usage: t.measure(now, d, pods)}
	if under == nil {
		target.Reading = reading
	}
	t.policy.TimeToStart = pods.TimeToStart()
	seen := decide.Observation{Replicas: d.replicas, RollingOut: d.rollingOut(), HPA: under, Writer: decide.Writer{Manager: "kubectl", Scaled: true}}
	seen.Seen = t.observer.Observe(now, d.replicas, pods, t.policy.Lookahead(), []load.Measured{target})
	t.last, t.state = decide.Step(now, t.policy, t.state, seen)
	return t.last
}
