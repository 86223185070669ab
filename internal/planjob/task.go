package planjob

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/internal/workload"
	"github.com/tidetable/tidetable/schedule"
)

// A task is one Deployment to plan.
type task struct {
	Deployment *appsv1.Deployment
	settings   settings.Settings
	// measures, queries and podsStartIn are all that is kept of the pods.
	measures    []workload.Measure
	queries     []usage.Query
	podsStartIn time.Duration
	// seenLive holds the fixed parts that the applier has found, by target.
	seenLive map[string]float64
	last     lastPlan

	// unplannable says why no forecast can be made until a person acts.
	unplannable error
	// series and err are the result of reading history.
	series []series
	cache  *store.Cache
	notes  []string
	err    error
}

// lastPlan is what makes a Deployment due. It is zero where there is no readable schedule.
type lastPlan struct {
	at           time.Time
	settingsHash string
	targets      []schedule.Target
}

// recall keeps the little that is needed of a record, and returns the last valid settings.
func (t *task) recall(object *corev1.ConfigMap) map[string]string {
	record, err := store.Of(object, t.Deployment)
	if err != nil {
		return nil
	}
	if last, _ := record.Schedule(); last != nil && len(last.Replicas) > 0 {
		t.last = lastPlan{at: last.PlannedAt, settingsHash: last.SettingsHash}
		for _, target := range last.Targets {
			t.last.targets = append(t.last.targets, schedule.Target{Name: target.Name, Amount: target.Amount, Request: target.Request})
		}
	} else if last != nil {
		// With no slots it is due at every run, but takes its turn.
		t.last = lastPlan{at: last.PlannedAt}
	}
	status, _ := record.Status()
	for _, usage := range status.Usage {
		t.seenLive[usage.Target] = usage.LeftOutAt
	}
	return status.Settings
}

// due is also true as soon as the settings or the requests have changed, as the applier holds until then.
func (t *task) due(now time.Time) bool {
	return t.last.at.IsZero() || t.last.at.After(now) || !t.sizedAsBefore() || t.settings.Period.Due(t.last.at, now)
}

func (t *task) sizedAsBefore() bool {
	return t.last.settingsHash == t.settings.Hash() && len(t.last.targets) == len(t.measures) &&
		!slices.ContainsFunc(t.measures, func(m workload.Measure) bool {
			return !slices.ContainsFunc(t.last.targets, func(old schedule.Target) bool {
				return old.Name == m.Target && old.Amount == m.Amount && old.Request == m.Request
			})
		})
}
