package applier

import (
	"fmt"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
)

// guardQueries returns the guard's query, if it is to be read.
func (t *tick) guardQueries() []prom.Query {
	if s := t.Policy.Settings; s.Enabled && s.Guard.Query != "" && (s.IsAuto() && t.hpa == nil || s.Resize) && !t.asleep() {
		return []prom.Query{prom.NewQuery(t.Workload, workload.Measure{Target: s.Guard.Query})}
	}
	return nil
}

// observeGuard takes a guard that cannot be read for unbroken, since a latency has no value while no request comes.
func (a *Applier) observeGuard(t *tick, readings map[string]reading) {
	guard := t.Policy.Settings.Guard
	switch r, ok := readings[guard.Query]; {
	case !ok || len(t.guardQueries()) == 0 || a.isStale(t, r):
	case r.Err != nil:
		t.warn("GuardUnknown", "", "the guard is not watched: "+r.Err.Error())
	case guard.Broken(r.Total):
		if t.observation.GuardBroken = true; !t.Policy.Settings.IsAuto() {
			return
		}
		t.warn("GuardBroken", "", fmt.Sprintf("the guard %s is broken at %.3g, so headroom grows, until pods use %.0f%% of their request; "+
			"if it stays broken, look for a cause other than CPU", guard.Text, r.Total, 100*decide.LeastUtilization))
	}
}

func (t *tick) diagnoseAuto() {
	if t.hpa != nil && t.Policy.Settings.IsAuto() {
		t.warn("AutoUnderHPA", "", t.hpa.Replacement(t.Ref))
	}
}
