package applier

import (
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// gauges are what the metrics show of a workload's last tick.
type gauges struct {
	decision decide.Decision
	controls control.Controls
	// newest is the planner's last result, which it lives too briefly to export.
	newest                                *schedule.Schedule
	applied, floor, pending, placeholders int32
	problems                              problem.List
	// week is the ledger's, or nil. nextHour is the highest count that is planned for that, of pods of a size.
	week     *score.Tally
	nextHour int32
	pod      score.Size
	// aside is set while another install decides, and then there are only problems to show.
	aside, overloaded bool
}

// newGauges is nil for a workload that is not opted in.
func newGauges(s *snapshot.Snapshot, r *tick.Report) *gauges {
	if r.Aside {
		return &gauges{aside: true, problems: r.Status.Problems}
	} else if !r.Decided {
		return nil
	}
	g := &gauges{
		decision: r.Status.Decision, controls: r.Status.Controls, newest: s.Newest, problems: r.Status.Problems,
		overloaded: r.Overloaded, applied: s.Replicas, floor: r.Floor, placeholders: r.Status.Placeholders.Count,
		week: s.Week, nextHour: r.Policy.PeakBetween(s.Now, s.Now.Add(time.Hour), r.HPA), pod: s.PodSize(),
	}
	for i := range s.Pods {
		if s.Pods[i].Status.Phase == corev1.PodPending {
			g.pending++
		}
	}
	return g
}

var (
	plannedGauge      = gauge("planned_replicas", "The schedule's peak within the lookahead, or default-replicas.")
	liveGauge         = gauge("live_replicas", "The count that live usage needs.")
	desiredGauge      = gauge("desired_replicas", "The count that was decided, or in observe mode would be.")
	appliedGauge      = gauge("applied_replicas", "The workload's spec.replicas.")
	maxGauge          = gauge("max_replicas", "The highest count allowed.")
	floorGauge        = gauge("floor_replicas", "The minimum for the workload's HPA.")
	pendingGauge      = gauge("pending_pods", "The workload's pods that are Pending.")
	placeholdersGauge = gauge("placeholder_pods", "The placeholders that are asked for.")
	overloadedGauge   = gauge("overloaded", "1 while the Ready pods are throttled or past their requests, and else 0.")
	reasonGauge       = gauge("decision_reason", "1 for the reason of the last decision.", "reason")
	holdGauge         = gauge("hold", "1 for what keeps the count from falling.", "reason")
	problemGauge      = gauge("problem", "1 for each Warning that still stands.", "reason")
	trustedGauge      = gauge("schedule_trusted", "1 if the newest schedule is trusted, and else 0.")
	ageGauge          = gauge("schedule_age_seconds", "The time since the newest schedule was planned.")
	remainingGauge    = gauge("schedule_remaining_seconds", "The time until the newest schedule expires.")
	errorGauge        = gauge("forecast_error_ratio", "The forecast's weighted absolute error on validation data.", "target")
	coverageGauge     = gauge("forecast_coverage_ratio", "The share of slot peaks that the upper bound held on validation data.", "target")
	controlGauge      = gauge("control_age_seconds", "The time for which a control has been in force.", "control")
)

type metrics struct {
	applier *Applier
	writes  *prometheus.CounterVec
	queries *prometheus.HistogramVec
	leader  prometheus.Gauge
}

func newMetrics(a *Applier) *metrics {
	return &metrics{
		applier: a,
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tidetable_scale_writes_total", Help: "Changes of a count or of an HPA's minimum."}, []string{"reason"}),
		queries: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tidetable_query_duration_seconds", Help: "The time that a query for live usage took."}, []string{"result"}),
		leader: prometheus.NewGauge(prometheus.GaugeOpts{Name: "tidetable_applier_leader", Help: "1 on the replica that is applying."}),
	}
}

func (m *metrics) observe(request prom.Request) {
	result := "success"
	if request.Err != nil {
		result = "error"
	}
	m.queries.WithLabelValues(result).Observe(request.Took.Seconds())
}

func (m *metrics) register(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(m.writes), registry.Register(m.queries), registry.Register(m.leader))
}

func (a *Applier) exported() map[workload.Ref]*gauges {
	a.lock.Lock()
	defer a.lock.Unlock()
	all := make(map[workload.Ref]*gauges, len(a.trackers))
	for ref, t := range a.trackers {
		// What only lends its template has no count to watch and no schedule to miss.
		if t.exported != nil && !t.exported.decision.Reason.ScalesAnother() {
			all[ref] = t.exported
		}
	}
	return all
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *metrics) collect(s *gauges, set setter) {
	for i, p := range s.problems {
		if !s.problems[:i].Has(p.Code) {
			set(problemGauge, 1, string(p.Code))
		}
	}
	if s.aside {
		return
	}
	now, d := m.applier.Now(), s.decision
	set(plannedGauge, float64(d.Planned))
	set(liveGauge, float64(d.Live))
	set(desiredGauge, float64(d.Replicas))
	set(appliedGauge, float64(s.applied))
	set(maxGauge, float64(d.Max))
	set(pendingGauge, float64(s.pending))
	collectCosts(s, set)
	set(reasonGauge, 1, string(d.Reason))
	set(overloadedGauge, oneIf(s.overloaded))
	if d.Hold != "" {
		set(holdGauge, 1, string(d.Hold))
	}
	set(placeholdersGauge, float64(s.placeholders))
	if s.floor > 0 {
		set(floorGauge, float64(s.floor))
	}
	for key, written := range s.controls.Each() {
		if written.InForce() {
			set(controlGauge, now.Sub(written.Since).Seconds(), strings.TrimPrefix(key, settings.Prefix))
		}
	}
	set(trustedGauge, oneIf(s.newest != nil && s.newest.Trusted))
	if s.newest == nil {
		return
	}
	set(ageGauge, now.Sub(s.newest.PlannedAt).Seconds())
	if len(s.newest.Replicas) > 0 {
		set(remainingGauge, s.newest.End().Sub(now).Seconds())
	}
	// A hand-edited schedule may name a target twice, and a series must stand once.
	seen := map[string]bool{}
	for _, target := range s.newest.Targets {
		if target.Validated() && !seen[target.Name] {
			set(errorGauge, target.WAPE, target.Name)
			set(coverageGauge, target.Coverage, target.Name)
		}
		seen[target.Name] = true
	}
}
