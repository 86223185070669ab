package planjob

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/backlog"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/plan"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/schedule"
)

// plan stores a task's next schedule. When it fails, a schedule that has slots stays as it is.
func (j *Job) plan(ctx context.Context, t *task) error {
	now := j.Now().UTC().Truncate(time.Second)
	if t.err == nil && t.unplannable == nil {
		j.saveCache(ctx, t, now)
		t.series = t.histories()
	}
	record, err := store.Ensure(ctx, j.Kube, j.Kube, t.Object, nil)
	if err != nil {
		return err
	}
	last, err := record.Schedule()
	if errors.Is(err, schedule.ErrNewerFormat) {
		return err
	}
	step := plan.Step{Now: now, Settings: t.settings, Last: last, PodsStartIn: t.podsStartIn, Sleep: t.sleep, HPA: t.HPAs.First().Bounds(), Broke: t.broke, Released: t.released}
	if t.pod.Cores > 0 {
		step.TemplateShare = t.templatePod.Cores / t.pod.Cores
	}
	next, cause := t.forecast(step)
	if cause != nil {
		if t.unplannable == nil && last != nil && len(last.Replicas) > 0 && !last.Expired(now) {
			return fmt.Errorf("%w; revision %d stays in force", cause, last.Revision)
		}
		next = step.Without(cause)
	}
	j.advise(ctx, t, last, &next, now)
	week, err := j.keepLedger(ctx, t, record, last, now)
	if err != nil {
		next.Warn(string(problem.LedgerNotStored), "report will lack this time, as the ledger could not be kept: "+err.Error())
	}
	if t.uncached != nil {
		next.Warn(string(problem.HistoryNotStored), "forecasts reach back only as far as Prometheus does, as the history could not be cached: "+t.uncached.Error())
	}
	for _, measure := range t.measures {
		if note := measure.Note(); note != "" {
			next.Notes = append(next.Notes, note)
		}
	}
	if err := j.publish(ctx, t, record, &next, week); err != nil {
		return err
	}
	if cause == nil && (last == nil || last.Trusted != next.Trusted) {
		kind, reason := corev1.EventTypeNormal, "ForecastTrusted"
		if !next.Trusted {
			reason = string(problem.ForecastNotTrusted)
		}
		if last != nil && last.Trusted {
			kind = corev1.EventTypeWarning
		}
		j.announce(ctx, t, kind, reason, fmt.Sprintf("Revision %d: %s", next.Revision, next.Why))
	}
	return cause
}

// publish tries again when the applier or a person has written in between, but gives way to a later run.
func (j *Job) publish(ctx context.Context, t *task, record store.Record, next *schedule.Schedule, week *score.Tally) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if record.Object == nil {
			if record, err = store.Get(ctx, j.Kube, t.Object); err != nil {
				return err
			}
			if other, _ := record.Schedule(); other != nil && !other.PlannedAt.Before(next.PlannedAt) && !other.PlannedAt.After(j.Now()) {
				return nil
			}
		}
		if err = record.Publish(ctx, j.Kube, next, week); err == nil {
			j.bytesWritten.Add(int64(record.Object.Size()))
		}
		record = store.Record{}
		return err
	})
}

func (t *task) forecast(step plan.Step) (schedule.Schedule, error) {
	if err := errors.Join(t.unplannable, t.err); err != nil {
		return schedule.Schedule{}, err
	}
	for _, one := range t.series {
		switch {
		case one.Target.Name != t.settings.AutoTarget():
		case t.settings.Backlog.Query != "":
			step.Queued = backlog.History{Arrivals: one.History, Waiting: t.past.Objective()}
		case t.settings.Guard.Query != "":
			step.Guarded = guard.NewHistory(one.History, t.past.Objective(), t.settings.Lookahead(t.podsStartIn), t.unreadySince...)
		}
	}
	return step.Next(t.series)
}

// histories leaves out impossible samples.
func (t *task) histories() []plan.Series {
	series := make([]plan.Series, len(t.measures))
	for i, target := range t.targets() {
		series[i] = plan.Series{Target: target, Limit: t.measures[i].Limit, History: t.past.Counted(i), SeenLive: t.seenLive[target.Name]}
		if t.close != nil {
			series[i].Close = new(t.close.Series[i].History.Possible())
		}
	}
	return series
}
