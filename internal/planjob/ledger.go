package planjob

import (
	"cmp"
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
)

// keepLedger enters what has come since the last plan, and returns the week's totals.
func (j *Job) keepLedger(ctx context.Context, t *task, record store.Record, last *schedule.Schedule, now time.Time) (*score.Tally, error) {
	ledger, err := store.GetLedger(ctx, j.Kube, t.Ref)
	if err != nil {
		return nil, err
	}
	if ledger.Format == 0 {
		ledger.Ledger = score.NewLedger(now)
	}
	if was := ledger.Replaced.HPA; was != nil && t.replaced.HPA != nil && t.settings.IsAuto() && !t.settings.Observe {
		// The target is raised for the sake of an automatic one, so the saving is against the earlier.
		t.replaced.HPA.Metrics = was.Metrics
	}
	// A workload that is made again has forgotten what it ran before Tidetable.
	ledger.Replaced.HPA = cmp.Or(t.replaced.HPA, ledger.Replaced.HPA)
	if ledger.Replaced.Replicas == 0 {
		ledger.Replaced.Replicas = max(1, t.replaced.Replicas)
	}
	if t.settings.Observe && len(t.HPAs) == 0 {
		ledger.Replaced = store.Replaced{Replicas: max(1, t.Replicas)}
	}
	ledger.Note(t.changes)
	if t.err == nil && t.unplannable == nil {
		news := score.News{Now: now, Schedule: last, Usage: t.usage(last), Pod: t.pod, ReplacedPod: t.templatePod, Replicas: t.Replicas, Observing: t.settings.Observe, Sleep: t.sleep}
		news.IdleReplicas, news.Settings, news.Objective = ledger.Replaced.Replicas, t.settings, t.past.Objective()
		news.From = t.optedInAt
		if !news.Observing {
			news.From, news.Until = calendar.Later(news.From, j.applier.From), j.applier.To
		}
		if ledger.Replaced.HPA != nil {
			news.IdleReplicas = workload.Autoscaler(ledger.Replaced.HPA).Min
		}
		ledger.Enter(news, t.replayCounterpart(ledger, news, record))
	}
	ledger.EnterPlaceholders(t.placeholders, t.pod)
	size, err := ledger.Save(ctx, j.Kube, now)
	j.bytesWritten.Add(int64(size))
	return new(ledger.Total(score.DaysBack(now, 7))), err
}

// applierSpan returns since when an applier has led, and until when if none does now. It is zero where that cannot be known.
func (j *Job) applierSpan(ctx context.Context) calendar.Interval {
	var lease coordinationv1.Lease
	if j.Install == "" {
		return calendar.Interval{}
	}
	if err := j.Kube.Get(ctx, client.ObjectKey{Namespace: j.Install, Name: applierLease}, &lease); client.IgnoreNotFound(err) != nil {
		j.Log.Warn("could not read the applier's Lease, so the ledger takes it to have run", "error", err)
		return calendar.Interval{}
	}
	acquired, renewed := lease.Spec.AcquireTime, lease.Spec.RenewTime
	switch {
	case acquired == nil || renewed == nil:
		return calendar.Interval{From: j.Now()}
	case j.Now().Sub(renewed.Time) > time.Minute:
		return calendar.Interval{From: acquired.Time, To: renewed.Time}
	}
	return calendar.Interval{From: acquired.Time}
}

const applierLease = "tidetable-applier"

// usage is at the step of seconds where the schedule's slots are that short.
func (t *task) usage(last *schedule.Schedule) (usage []score.Usage) {
	series := plan.Step{Settings: t.settings}.Awake(t.series)
	for i, m := range t.measures {
		history := series[i].History
		if changing := t.past.Series[i].Changing; len(changing.Points) > 0 {
			history = history.Join(changing, cmp.Or(history.Start, changing.Start)).Possible().Trimmed()
		}
		if fine := series[i].Close; fine != nil && last != nil && len(last.Replicas) > 0 && last.Step.Duration < history.Step {
			history = fine.Trimmed()
		}
		request := m.PodRequest()
		if m.Amount == 0 && last != nil {
			learnt, _ := last.Target(m.Target)
			request = learnt.Request
		}
		usage = append(usage, score.Usage{Target: m.Target, Request: request, Limit: m.Limit, History: history})
	}
	return usage
}

// replayCounterpart replays the side that did not run.
func (t *task) replayCounterpart(ledger *store.StoredLedger, news score.News, record store.Record) func(from, to time.Time) []score.Replayed {
	from, to := ledger.Unentered(news)
	start, pods := from.Add(-backtest.CounterpartWarmUp), news.Usage[0].History
	none := func(_, _ time.Time) []score.Replayed { return nil }
	sc := backtest.Scenario{Settings: t.settings, TimeToStart: t.podsStartIn, ScaleRules: t.ScaleRules}
	for i, u := range news.Usage {
		var fixed float64
		if news.Schedule != nil {
			target, _ := news.Schedule.Target(u.Target)
			fixed = target.FixedPart
		}
		samples := u.History.From(start.Add(-5 * time.Minute)).Unthrottled(u.Limit).Load(fixed)
		if len(samples) < 2 {
			return none
		}
		if u.Target == t.settings.AutoTarget() {
			sc.Settings = sc.Settings.WithCapacity(u.Request)
		}
		if u.Target == settings.CPU && t.pod != t.templatePod {
			// What Tidetable replaced ran the template's size.
			u.Request = max(u.Request+t.templatePod.Cores-t.pod.Cores, 0.001)
		}
		sc.Measures = append(sc.Measures, backtest.Measure{
			Name: u.Target, Samples: samples, Window: u.History.Step, Request: u.Request, Limit: t.measures[i].Limit, FixedPart: fixed,
		})
	}
	var plans []schedule.Schedule
	if t.settings.Observe {
		for _, revision := range slices.Backward(record.Revisions()) {
			plans = append(plans, *revision)
		}
	} else {
		sc.Settings.DefaultReplicas = ledger.Replaced.Replicas
	}
	if ledger.Replaced.HPA != nil {
		sc.HPA = new(workload.Autoscaler(ledger.Replaced.HPA))
		sc.HPA.Targets = t.targetsOf(ledger.Replaced, sc.Settings.Targets)
	}
	replayed, err := sc.ReplayCounterpart(from, to, cmp.Or(ledger.SlotAt(start.Add(-1)).Replayed, pods.At(start).Pods, ledger.Replaced.Replicas), plans)
	if err != nil {
		return none
	}
	return replayed
}

// targetsOf returns those of an HPA's targets that the planner has history for, or else the workload's own.
func (t *task) targetsOf(replaced store.Replaced, own []settings.Target) (targets []settings.Target) {
	for _, metric := range replaced.HPA.Metrics {
		target, container, ok := workload.ResourceTarget(metric)
		if ok && container == t.settings.Container && slices.ContainsFunc(t.measures, func(m workload.Measure) bool { return m.Target == target.Name }) {
			targets = append(targets, target)
		}
	}
	if targets == nil {
		return own
	}
	return targets
}
