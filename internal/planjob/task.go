package planjob

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A task is one Deployment to plan.
type task struct {
	Deployment *appsv1.Deployment
	settings   settings.Settings
	// measures, queries and podsStartIn are all that is kept of the pods.
	measures    []workload.Measure
	queries     []prom.Query
	podsStartIn time.Duration
	// seenLive holds the fixed parts that the applier has found, by target.
	seenLive map[string]float64
	last     plan.Memo
	// install is the one whose applier scales it, or "".
	install string

	// unplannable says why no forecast can be made until a person acts.
	unplannable error
	// series and err are the result of reading history.
	series []series
	cache  *store.Cache
	notes  []string
	err    error
}

// recall keeps the little that is needed of a record, and returns the last valid settings.
func (t *task) recall(object *corev1.ConfigMap) map[string]string {
	record, err := store.Of(object, t.Deployment)
	if err != nil {
		return nil
	}
	last, _ := record.Schedule()
	t.last = plan.Recall(last)
	status, _ := record.Status()
	t.seenLive, t.install = status.SeenLive, status.Install
	return status.Settings
}

func (t *task) targets() []schedule.Target {
	targets := make([]schedule.Target, len(t.measures))
	for i, m := range t.measures {
		targets[i] = schedule.Target{Name: m.Target, Amount: m.Amount, Request: m.Request}
	}
	return targets
}
