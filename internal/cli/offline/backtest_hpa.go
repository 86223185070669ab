package offline

import (
	"cmp"
	"slices"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// adoptHPA puts a workload's own HPA into the scenario, and returns the measures with those that it adds.
func (s *study) adoptHPA(hpa *workload.HPA, w *workload.Workload, wanted []wantedMeasure) []wantedMeasure {
	spec := workload.Autoscaler(hpa.OwnersSpec())
	s.scenario.HPA = &spec
	if hpa.Controller != "" {
		s.note("%s owns that HPA, so Tidetable would only export the minimum as a metric for it to follow.", hpa.Controller)
	}
	for _, metric := range hpa.Spec.Metrics {
		target, container, ok := workload.ResourceTarget(metric)
		if !ok {
			s.note("The HPA's %s metric has no history here, and is left out.", metric.Type)
			continue
		}
		m := w.Measures(settings.Settings{Targets: []settings.Target{target}, Container: container})[0]
		if m.Err != nil {
			s.note("The HPA's %s metric is left out: %v.", target.Name, m.Err)
			continue
		}
		if container != s.scenario.Settings.Container {
			target.Name += "(" + cmp.Or(container, "pod") + ")"
		}
		if !slices.ContainsFunc(wanted, func(other wantedMeasure) bool { return other.name == target.Name }) {
			wanted = append(wanted, wantedMeasure{target.Name, m})
		}
		spec.Targets = append(spec.Targets, target)
	}
	if len(spec.Targets) == 0 {
		spec.Targets = s.scenario.Settings.Targets
		s.note("None of the HPA's metrics can be replayed, so it is given Tidetable's targets.")
	}
	return wanted
}
