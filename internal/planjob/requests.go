package planjob

import (
	"context"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// sizeable is what advice on requests needs of a workload's pods.
type sizeable struct {
	requests.Workload
	query    prom.Query
	killedAt time.Time
	// free are the template's sizes that may be replaced, and leftAlone says why the others may not.
	free      []schedule.Request
	leftAlone []string
}

func (t *task) measureSizes(now time.Time, rules *workload.SizeRules) {
	s := &sizeable{Workload: t.Sizeable(now, t.settings, true, rules), query: prom.NewQuery(t.Workload, workload.Measure{}), killedAt: t.KilledAt("")}
	s.Needed = requests.Needed(requests.ToApply, t.settings)
	for _, c := range s.Containers {
		for _, resource := range settings.Resources {
			why, from := t.LeftAlone(t.settings, rules, c.Name, resource), workload.RequestOf(t.Template, c.Name, resource)
			if why == "" && from > 0 {
				s.free = append(s.free, schedule.Request{Container: c.Name, Resource: resource, From: from})
			} else if why != "" && !slices.Contains(s.leftAlone, why) {
				s.leftAlone = append(s.leftAlone, why)
			}
		}
	}
	t.sizeable = s
}

// advise works the requests out about once a day, and at once after a kill or a change of what they depend on.
func (j *Job) advise(ctx context.Context, t *task, last, next *schedule.Schedule, now time.Time) {
	if last != nil && t.settings.Resize {
		next.Requests = last.Requests
	}
	s, was := t.sizeable, next.Requests
	if s == nil || was != nil && last.SettingsHash == next.SettingsHash && slices.Equal(was.LeftAlone, s.leftAlone) &&
		now.Sub(was.At) < min(requests.Renewed, s.Needed/2) && !s.killedAt.After(was.At) {
		return
	}
	if err := j.Prometheus.FillContainers(ctx, s.query, &s.Workload); err != nil {
		next.Notes = append(next.Notes, "the requests stay as they were: "+err.Error())
		return
	}
	if next.Trusted {
		s.Count.Fewest, s.Count.Peak = slices.Min(next.Replicas), slices.Max(next.Replicas)
	}
	next.Requests = &schedule.Requests{At: now, Sizes: s.Advise().Sizes(s.free), LeftAlone: s.leftAlone}
}
