package planjob

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
)

// keepLedger enters what has come since the last plan, and returns the week's totals.
func (j *Job) keepLedger(ctx context.Context, t *task, record store.Record, last *schedule.Schedule, now time.Time) (*score.Tally, error) {
	book, err := store.GetBook(ctx, j.Kube, t.Ref)
	if err != nil {
		return nil, err
	}
	if book.Format == 0 {
		book.Ledger = score.NewLedger(now)
	}
	// A workload that is made again has forgotten what it ran before Tidetable.
	if book.Replaced.HPA = cmp.Or(t.replaced.HPA, book.Replaced.HPA); book.Replaced.Replicas == 0 {
		book.Replaced.Replicas = max(1, t.replaced.Replicas)
	}
	if t.settings.Observe && len(t.HPAs) == 0 {
		book.Replaced = store.Replaced{Replicas: max(1, t.Replicas)}
	}
	book.Note(t.changes)
	if t.err == nil && t.unplannable == nil {
		news := score.News{Now: now, Schedule: last, Usage: t.usage(last), Pod: t.pod, ReplacedPod: t.templatePod, Replicas: t.Replicas, Observing: t.settings.Observe, Sleep: t.sleep}
		if news.IdleReplicas = book.Replaced.Replicas; book.Replaced.HPA != nil {
			news.IdleReplicas = workload.Autoscaler(book.Replaced.HPA).Min
		}
		book.Enter(news, t.shadow(book, news, record))
	}
	book.EnterPlaceholders(t.placeholders, t.pod)
	size, err := book.Save(ctx, j.Kube, now)
	j.bytesWritten.Add(int64(size))
	return new(book.Total(score.DaysBack(now, 7))), err
}

// usage is at the step of seconds where the schedule's slots are that short.
func (t *task) usage(last *schedule.Schedule) (usage []score.Usage) {
	series := plan.Step{Settings: t.settings}.Awake(t.histories())
	for i, m := range t.measures {
		history := series[i].History
		if fine := series[i].Close; fine != nil && last != nil && len(last.Replicas) > 0 && last.Step.Duration < history.Step {
			history = fine.Trimmed()
		}
		usage = append(usage, score.Usage{Target: m.Target, Request: m.PodRequest(), History: history})
	}
	return usage
}

// shadow replays the side that did not run.
func (t *task) shadow(book *store.Book, news score.News, record store.Record) func(from, to time.Time) []score.Replayed {
	from, to := book.Unentered(news)
	start, pods := from.Add(-backtest.ShadowWarmUp), news.Usage[0].History
	none := func(_, _ time.Time) []score.Replayed { return nil }
	sc := backtest.Scenario{Settings: t.settings, TimeToStart: t.podsStartIn, Manner: t.Manner}
	for i, u := range news.Usage {
		var fixed float64
		if news.Schedule != nil {
			target, _ := news.Schedule.Target(u.Target)
			fixed = target.FixedPart
		}
		samples := u.History.From(start.Add(-5 * time.Minute)).Load(fixed)
		if len(samples) < 2 {
			return none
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
		sc.Settings.DefaultReplicas = book.Replaced.Replicas
	}
	if book.Replaced.HPA != nil {
		sc.HPA = new(workload.Autoscaler(book.Replaced.HPA))
		sc.HPA.Targets = t.targetsOf(book.Replaced)
	}
	shadow, err := sc.Shadow(from, to, cmp.Or(book.SlotAt(start.Add(-1)).Replayed, pods.At(start).Pods, book.Replaced.Replicas), plans)
	if err != nil {
		return none
	}
	return shadow
}

// targetsOf returns those of an HPA's targets that the planner has history for, or else the workload's own.
func (t *task) targetsOf(replaced store.Replaced) (targets []settings.Target) {
	for _, metric := range replaced.HPA.Metrics {
		target, container, ok := workload.ResourceTarget(metric)
		if ok && container == t.settings.Container && slices.ContainsFunc(t.measures, func(m workload.Measure) bool { return m.Target == target.Name }) {
			targets = append(targets, target)
		}
	}
	if targets == nil {
		return t.settings.Targets
	}
	return targets
}
