package history

import (
	"slices"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// AddObjective has a Workload also read what a guard or a backlog is learnt from: its query, and the pods that a named target does not count.
// Their series come after those of the queries, of which there must be one. One that cannot be read fails no plan.
func (r Reader) AddObjective(w *Workload, s settings.Settings) {
	if s.Objective() == "" {
		return
	}
	targets := []string{s.Objective()}
	if s.LearnsCapacity() {
		targets = append(targets, settings.CPU)
	}
	for _, target := range targets {
		query := w.Series[0].query
		query.Measure = workload.Measure{Target: target}
		w.Series = append(w.Series, Series{Identity: r.Prometheus.Identity(query, w.step), query: query, optional: true})
	}
}

// Required returns the series of the queries that it was opened with.
func (w *Workload) Required() []Series {
	return slices.DeleteFunc(slices.Clone(w.Series), func(s Series) bool { return s.optional })
}

// Objective returns the values of the guard's or the backlog's query, if that was added.
func (w *Workload) Objective() load.History {
	if n := len(w.Required()); n < len(w.Series) {
		return w.Series[n].History
	}
	return load.History{}
}

// Counted returns the history of one of the queries, without impossible samples. A named one has the pods too, where those were read.
func (w *Workload) Counted(i int) load.History {
	if n := len(w.Required()); n+1 < len(w.Series) && !settings.IsBuiltIn(w.Series[i].query.Measure.Target) {
		return w.Series[i].History.Possible().WithPodsOf(w.Series[n+1].History)
	}
	return w.Series[i].History.Possible()
}
