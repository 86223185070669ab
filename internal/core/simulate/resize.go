package simulate

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// podSizes takes a rollout's pods for those of another template, which are not resized.
func (d *deployment) podSizes() (pods []requests.Pod) {
	for _, p := range d.pods {
		has := cmp.Or(p.request, d.Request)
		one := requests.Pod{Ready: p.Ready, Asked: []float64{cmp.Or(p.asked, has)}, Has: []float64{has}, Stuck: p.asked > has}
		if p.size != 1 {
			one.Asked[0], one.Has[0] = 0, 0
		}
		pods = append(pods, one)
	}
	return pods
}

// advise is the planner's part.
func (t *tidetable) advise(now time.Time, d *deployment, history func() load.History) *schedule.Requests {
	s := t.policy.Settings
	if !s.Resize {
		return nil
	}
	if last := t.policy.Schedule; last != nil && last.Requests != nil && now.Sub(last.Requests.At) < requests.Renewed {
		return last.Requests
	}
	w := requests.Workload{
		Settings: s, Needed: requests.Needed(requests.ToApply, s), Count: requests.Count{Min: s.MinReplicas, Max: s.MaxReplicas, Share: s.ShareOf(settings.CPU)},
		Containers: []requests.Container{{
			Counted: true, CPU: history(), StartUp: d.StartUpCPU,
			Today: settings.Requests{settings.CPU: cmp.Or(d.admitted, d.Request)}, Limits: settings.Requests{settings.CPU: d.Limit},
		}},
	}
	return &schedule.Requests{At: now, Sizes: w.Advise().Sizes([]schedule.Request{{Resource: settings.CPU, From: d.Request}})}
}

// chooseSizes is the applier's part before the count is decided, and the webhook's.
func (t *tidetable) chooseSizes(now time.Time, d *deployment) {
	if t.policy.Paused || !t.policy.Settings.Resize && len(t.sizing.Sizes) == 0 {
		return
	}
	in := requests.Signs{Now: now, Calm: requests.Calm(now, t.policy, t.last), Usage: t.lastUsage, Template: func(_, _ string) float64 { return d.Request }}
	if t.policy.Schedule != nil && t.policy.Settings.Resize {
		in.Advice = t.policy.Schedule.Requests
	}
	if len(t.sizing.Sizes) > 0 {
		in.Pods = d.podSizes()
	}
	t.sizing, _ = t.sizing.Next(in)
	if d.admitted = 0; len(t.sizing.Sizes) > 0 {
		d.admitted = t.sizing.Sizes[0].To
	}
}

func (t *tidetable) resize(d *deployment) {
	if len(t.sizing.Sizes) > 0 && !d.rollingOut() {
		for _, i := range t.sizing.Due(d.podSizes(), t.last) {
			d.pods[i].asked = d.admitted
		}
	}
}
