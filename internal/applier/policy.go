package applier

import (
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/schedule"
)

// readSettings also takes the count at opt-in, which makes up for a webhook that was down.
func (a *Applier) readSettings(t *tick) {
	d := t.Deployment
	if t.settings.Zone == nil || !maps.Equal(t.annotations, d.Annotations) {
		t.annotations, t.settings = d.Annotations, settings.Reparse(d.Annotations, t.stored.Settings, a.defaults)
	}
	if !t.started && t.stored.HPA == "" {
		var count int32
		if t.stored.Active && t.stored.Decision.Write {
			count = t.stored.Decision.Replicas
		}
		t.state = decide.Resume(count, t.stored.SeenLive)
	}
	t.started, t.policy.Interval = true, a.Interval
	replicas := t.stored.OptInReplicas
	if t.settings.Enabled && !t.stored.OptedIn {
		a.lock.Lock()
		before := a.beforeOptIn[client.ObjectKeyFromObject(d)]
		a.lock.Unlock()
		t.status.OptedIn, replicas, t.state = true, max(before, workload.Replicas(d)), decide.Resume(before, nil)
		t.ownCount = workload.LastWriter(d.ManagedFields).Manager == Component || t.hpa != nil && t.hpa.Marked()
	}
	t.optInWith(replicas)
}

func (t *tick) optInWith(replicas int32) {
	t.status.OptInReplicas, t.policy.Settings = replicas, t.settings.OptedInWith(replicas)
	if s := t.policy.Settings; s.Enabled {
		t.status.Settings, t.status.DefaultReplicas = s.Given, min(s.DefaultReplicas, s.MaxReplicas)
	}
}

// resolveControls picks the schedule in force.
func (a *Applier) resolveControls(t *tick) {
	if text := t.record.ScheduleText(); text != t.scheduleText {
		t.schedule, t.scheduleErr = t.record.Schedule()
	}
	// Taken even when equal, so that the cache's earlier copy of the text can be freed.
	t.scheduleText = t.record.ScheduleText()
	if t.record.Object != nil {
		t.lastControls = maps.Clone(t.record.Object.Annotations)
		maps.DeleteFunc(t.lastControls, func(key, _ string) bool { return !control.IsKey(key) })
	}
	if t.schedule != nil {
		t.status.Revision = t.schedule.Revision
	}
	controls := control.Resolve(t.now, t.lastControls, t.stored.Controls, t.storedRevisions)
	t.status.Controls = controls
	t.policy.Schedule = controls.InForce(t.schedule, t.storedRevisions)
	t.policy.Paused, t.policy.Pin = controls.IsPaused(), controls.Pinned()
	rolledBack := controls.Rollback != nil && controls.Rollback.InForce()
	t.policy.Unreadable, t.policy.BadControl = t.scheduleErr != nil && !rolledBack, controls.Malformed()
	if controls.Rollback == nil {
		t.revisionsOf, t.revisions = "", nil
	}
}

func (t *tick) storedRevisions() []*schedule.Schedule {
	if t.record.Object == nil {
		return nil
	}
	if version := t.record.Object.ResourceVersion; version != t.revisionsOf {
		t.revisionsOf, t.revisions = version, t.record.Revisions()
	}
	return t.revisions
}
