package offline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/history"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/backlog"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// A scenarioReader turns workloads into scenarios. Its only request that is no read is a dry run.
type scenarioReader struct {
	flags      *kube.Flags
	kube       client.Client
	prometheus *prom.Client
	config     config.Config
	overrides  []string
	last       time.Duration
	now        time.Time
	rules      *workload.SizeRules
	// named is set where workloads were asked for by name, and installed where an install serves them.
	named, installed bool
}

// A wantedMeasure is a measure to read, under the name that the scenario's targets know it by.
type wantedMeasure struct {
	name string
	workload.Measure
}

func (r scenarioReader) read(ctx context.Context, w *workload.Workload, st *study) error {
	one := []*workload.Workload{w}
	if err := cmp.Or(w.Indistinct, workload.AddPods(ctx, r.kube, w.Namespace, one), workload.AddHPAs(ctx, r.kube, w.Namespace, one)); err != nil {
		return err
	}
	read := snapshotOf(ctx, r.kube, r.now, w)
	s, err := read.Settings(r.config.Install()).Override(r.overrides)
	if err != nil {
		return err
	}
	for _, problem := range s.Problems {
		st.Notes = append(st.Notes, problem.String())
	}
	st.scenario = backtest.Scenario{
		Settings: s.OptedInWith(read.OptInReplicas()), Last: r.last, ScaleRules: w.ScaleRules, TimeToStart: w.States().TimeToStart(),
		PlannerPeriod: r.config.Install().PlannerPeriod, Today: backtest.Static,
	}
	if s.TimeToStart == settings.Auto && st.scenario.TimeToStart == 0 {
		st.assumeTimeToStart()
	}

	var wanted []wantedMeasure
	for _, m := range w.Measures(s) {
		if m.Err != nil {
			return m.Err
		}
		if note := m.Note(); note != "" {
			st.Notes = append(st.Notes, note)
		}
		wanted = append(wanted, wantedMeasure{m.Target, m})
	}
	if hpa := w.HPAs.First(); hpa != nil {
		st.scenario.Today, wanted = backtest.HPA, st.adoptHPA(hpa, w, wanted)
	}
	st.read, st.measured, st.pod = read, wanted, w.PodSize()
	if read.Status.Active {
		st.scenario.Today = backtest.Tidetable
	}
	histories, values, err := r.histories(ctx, w, s, wanted)
	if err != nil {
		return err
	}
	if err := st.setMeasures(wanted, histories); err != nil {
		return err
	}
	if err := st.setObjective(histories, values); err != nil {
		return err
	}
	st.present = st.scenario
	if read.Status.Active && len(r.overrides) > 0 {
		today := &study{}
		r.overrides = nil
		if err := r.read(ctx, w, today); err != nil {
			return err
		}
		st.present = today.scenario
	}
	return nil
}

// histories reads the scored span and what the planner would have learnt from before it.
func (r scenarioReader) histories(ctx context.Context, w *workload.Workload, s settings.Settings, wanted []wantedMeasure) (histories []load.History, guardValues load.History, err error) {
	var queries []prom.Query
	for _, m := range wanted {
		queries = append(queries, prom.NewQuery(w, m.Measure))
	}
	// An install's cache reaches back further than Prometheus may. The backtest does without one.
	cache, _ := store.GetCache(ctx, r.kube, w.Object)
	reader := history.Reader{Prometheus: r.prometheus, Now: r.now}
	past := reader.Open(cache, queries, s.History+cmp.Or(r.last, min(backtest.DefaultLast, s.History)), prom.Resolution(s.Step))
	reader.AddObjective(&past, s)
	reader.Read(ctx, &past)
	if past.Err != nil {
		return nil, guardValues, past.Err
	}
	for i, series := range past.Required() {
		if len(series.History.Points) == 0 {
			return nil, guardValues, fmt.Errorf("there is no %s usage of its pods in Prometheus; check that it scrapes cAdvisor, or wait for some history", wanted[i].name)
		}
		histories = append(histories, past.Counted(i))
	}
	return histories, past.Objective(), nil
}

// setMeasures learns each fixed part from the history before the scored span, which a planner could have known.
func (s *study) setMeasures(wanted []wantedMeasure, histories []load.History) error {
	sc := &s.scenario
	for i, past := range histories {
		sc.Measures = append(sc.Measures, backtest.Measure{
			Name: wanted[i].name, Samples: past.Load(0), Window: past.Step, Request: wanted[i].PodRequest(), Limit: wanted[i].Limit,
		})
	}
	from, err := sc.ScoredFrom()
	if err != nil {
		return err
	}
	for i, past := range histories {
		m, before := &sc.Measures[i], past
		before.Points = past.Points[:min(max(0, int(from.Sub(past.Start)/past.Step)), len(past.Points))]
		target := before.WithFixedPart(schedule.Target{Name: wanted[i].Target, Amount: wanted[i].Amount, Request: wanted[i].Request}, 0)
		m.FixedPart, m.Quietest, m.Samples = target.FixedPart, target.Quietest, past.Unthrottled(m.Limit).Load(target.FixedPart)
		scored := past.From(from).Points
		for _, point := range scored {
			if point.Throttled(m.Limit) {
				s.throttled += 1 / float64(len(scored))
			}
		}
		if target.LeftOut {
			s.note("Each pod uses %s of %s whatever the load, which nearly fills the target, so it sizes no schedule.", target.Format(m.FixedPart), m.Name)
		}
	}
	if sc.Settings.Step == 0 && slices.ContainsFunc(sc.Measures, func(m backtest.Measure) bool {
		return forecast.AutoStep(m.Samples, sc.Settings.ForecastOptions()) < time.Minute
	}) {
		s.note("The load has a cycle of minutes, which the planner would read more finely. Replay that with --set step=5s.")
	}
	return nil
}

// setObjective also gives a named query that is auto the capacity that the rivals and the score go by.
func (s *study) setObjective(histories []load.History, values load.History) error {
	sc := &s.scenario
	i := sc.AutoMeasure()
	sc.Guarded = guard.NewHistory(histories[i], values, sc.Settings.Lookahead(sc.TimeToStart))
	if !sc.Settings.LearnsCapacity() {
		return nil
	}
	m := &sc.Measures[i]
	if limit := sc.Limit(); limit != nil {
		m.Request = cmp.Or(limit.Limit, guard.UsualLoad(sc.Guarded))
	}
	if sc.Settings.Backlog.Query != "" {
		learnt, _ := backlog.History{Arrivals: histories[i], Waiting: values}.Capacity(sc.Settings.Lookahead(sc.TimeToStart), time.Time{})
		m.Request = cmp.Or(sc.Settings.Targets[i].Capacity, learnt)
	}
	if m.Request == 0 {
		return fmt.Errorf("there is no history of %s beside a count of pods; check that query, or wait for some traffic", m.Name)
	}
	sc.Settings = sc.WithCapacity(sc.Settings)
	return nil
}
