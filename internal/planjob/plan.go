package planjob

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/planner"
	"github.com/tidetable/tidetable/schedule"
)

// plan stores a task's next schedule. When it fails, a schedule that has slots stays as it is.
func (j *Job) plan(ctx context.Context, t *task) error {
	now := j.Now().UTC().Truncate(time.Second)
	if t.err == nil && t.unplannable == nil {
		j.saveCache(ctx, t, now)
	}
	record, err := store.Ensure(ctx, j.Kube, j.Kube, t.Deployment, nil)
	if err != nil {
		return err
	}
	last, err := record.Schedule()
	if errors.Is(err, schedule.ErrNewerFormat) {
		return err
	}
	next, cause := t.forecast(now, last)
	if cause != nil {
		if t.unplannable == nil && last != nil && len(last.Replicas) > 0 && !last.Expired(now) {
			return fmt.Errorf("%w; revision %d stays in force", cause, last.Revision)
		}
		next = schedule.Schedule{PlannedAt: now, Why: cause.Error()}
	}
	t.annotate(&next, last)
	if err := j.publish(ctx, t, record, &next); err != nil {
		return err
	}
	if cause == nil && (last == nil || last.Trusted != next.Trusted) {
		kind, reason := corev1.EventTypeNormal, "ForecastTrusted"
		if !next.Trusted {
			reason = "ForecastNotTrusted"
		}
		if last != nil && last.Trusted {
			kind = corev1.EventTypeWarning
		}
		j.announce(ctx, t, kind, reason, fmt.Sprintf("Revision %d: %s", next.Revision, next.Why))
	}
	return cause
}

// publish tries again when the applier or a person has written in between, but gives way to a later run.
func (j *Job) publish(ctx context.Context, t *task, record store.Record, next *schedule.Schedule) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if record.Object == nil {
			if record, err = store.Get(ctx, j.Kube, t.Deployment); err != nil {
				return err
			}
			if other, _ := record.Schedule(); other != nil && !other.PlannedAt.Before(next.PlannedAt) && !other.PlannedAt.After(j.Now()) {
				return nil
			}
		}
		if err = record.Publish(ctx, j.Kube, next); err == nil {
			j.bytesWritten.Add(int64(record.Object.Size()))
		}
		record = store.Record{}
		return err
	})
}

func (t *task) forecast(now time.Time, last *schedule.Schedule) (schedule.Schedule, error) {
	if err := errors.Join(t.unplannable, t.err); err != nil {
		return schedule.Schedule{}, err
	}
	s := t.settings
	in := planner.Input{
		Now: now, Forecast: s.ForecastOptions(), Confidence: s.Confidence, Previous: last,
		TimeToStart: s.Lookahead(t.timeToStart(now, last)), LearnDelay: s.ScaleDownDelay == settings.Auto,
	}
	closely := slices.ContainsFunc(t.series, func(s series) bool { return s.close != nil && t.hasShortCycle(*s.close) })
	followed := last != nil && last.Trusted && !last.Expired(now) && t.sizedAsBefore()
	var described []schedule.Target
	for _, series := range t.series {
		measure, history := series.query.Measure, series.history
		if closely && series.close != nil {
			history = series.close.Trimmed()
		}
		// A Prometheus that comes back empty says nothing against a schedule.
		if silence := max(15*time.Minute, 3*history.Step); followed && now.Sub(history.End()) > silence {
			return schedule.Schedule{}, fmt.Errorf("there is no recent %s usage in Prometheus; check that it scrapes cAdvisor", measure.Target)
		}
		target := series.history.WithFixedPart(schedule.Target{Name: measure.Target, Amount: measure.Amount, Request: measure.Request}, t.seenLive[measure.Target])
		if described = append(described, target); !target.LeftOut {
			in.Targets = append(in.Targets, planner.Target{
				Name: target.Name, Amount: target.Amount, Request: target.Request, FixedPart: target.FixedPart, History: history.Load(target.FixedPart),
			})
		}
	}
	next, err := planner.Plan(in)
	if len(in.Targets) == 0 {
		next.Why = "what each pod uses whatever the load nearly fills every target; raise the request or the target"
	}
	for _, target := range described {
		if i := slices.IndexFunc(next.Targets, func(t schedule.Target) bool { return t.Name == target.Name }); i >= 0 {
			next.Targets[i].Quietest = target.Quietest
		} else {
			next.Targets = append(next.Targets, target)
		}
	}
	return next, err
}

// timeToStart lets an earlier, slower start fade by half a day. The pods that waited for a node at
// the peak are the first to go after it, and the next peak needs to know of them.
func (t *task) timeToStart(now time.Time, last *schedule.Schedule) time.Duration {
	learnt := t.podsStartIn
	if last != nil {
		days := max(0, now.Sub(last.PlannedAt).Hours()/24)
		learnt = max(learnt, time.Duration(float64(last.TimeToStart.Duration)*math.Pow(0.5, days)))
	}
	return learnt.Truncate(time.Second)
}

// annotate adds what the planner proper does not know.
func (t *task) annotate(next, last *schedule.Schedule) {
	s := t.settings
	next.TimeZone, next.SettingsHash = s.Zone.String(), s.Hash()
	if s.TimeToStart == settings.Auto {
		next.TimeToStart.Duration = t.timeToStart(next.PlannedAt, last)
	}
	next.Notes = append(next.Notes, t.notes...)
	for _, measure := range t.measures {
		if note := measure.Note(); note != "" {
			next.Notes = append(next.Notes, note)
		}
	}
	for _, window := range s.Windows {
		if _, ok := window.Next(next.PlannedAt); ok {
			next.Notes = append(next.Notes, "on top of the rows below comes the window: "+window.Text)
		}
	}
}
