package planjob

import (
	"cmp"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/history"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A task is one workload to plan.
type task struct {
	*workload.Workload
	settings settings.Settings
	// measures, queries, podsStartIn, released and unreadySince are all that is kept of the pods.
	measures     []workload.Measure
	queries      []prom.Query
	podsStartIn  time.Duration
	released     time.Time
	unreadySince []time.Time
	// seenLive holds the fixed parts that the applier has found, by target.
	seenLive map[string]float64
	broke    decide.Break
	sleep    decide.Sleep
	last     plan.Memo
	// These are for the ledger.
	pod, templatePod score.Size
	replaced         store.Replaced
	optedInAt        time.Time
	changes          []score.Change
	placeholders     score.Meter

	// sizeable is set where requests are applied.
	sizeable *sizeable
	// unplannable says why no forecast can be made until a person acts.
	unplannable error
	// past and err are the result of reading history. close is set where the load has a cycle too short for past's step.
	past  history.Workload
	close *history.Workload
	err   error
	// series is what the plan and the ledger take from past and close.
	series []plan.Series
	// uncached says why the history cannot be cached.
	uncached error
}

// measure takes what is needed of the pods, and lets them go.
func (t *task) measure() {
	t.measures, t.podsStartIn, t.unplannable = t.Measures(t.settings), t.States().TimeToStart(), t.Indistinct
	for _, measure := range t.measures {
		t.queries, t.unplannable = append(t.queries, prom.NewQuery(t.Workload, measure)), cmp.Or(measure.Err, t.unplannable)
	}
	t.released, t.unreadySince = t.States().Oldest(), t.States().UnreadySince()
	t.pod, t.templatePod = t.PodSize(), t.TemplateSize()
	t.DropPods()
}

func (t *task) targets() []schedule.Target {
	targets := make([]schedule.Target, len(t.measures))
	for i, m := range t.measures {
		targets[i] = schedule.Target{Name: m.Target, Amount: m.Amount, Request: m.Request}
	}
	return targets
}
