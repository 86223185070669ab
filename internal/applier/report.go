package applier

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

// retell repeats a Warning before the API server, by default after an hour, drops the last.
const retell = 45 * time.Minute

// told is a problem that has had its Event. The first message is kept, so that the status stays as it is.
type told struct {
	message     string
	at, lastHad time.Time
}

// report puts a tick's result in Events, the status and the metrics.
func (a *Applier) report(ctx context.Context, t *tick) error {
	a.tellProblems(ctx, t)
	t.next.Lookahead.Duration, t.next.Delay.Duration = t.Policy.Lookahead(), t.Policy.Delay()
	if t.next.Floor = 0; t.next.HPAController != "" {
		t.next.Floor = t.floor()
	}
	a.export(t.tracker, newGauges(t))
	if !a.statusDue(t) {
		return nil
	}
	return a.saveStatus(ctx, t)
}

// floor is the minimum that Tidetable keeps for an HPA, or zero. A pause freezes it.
func (t *tick) floor() int32 {
	switch d := t.next.Decision; {
	case t.hpa == nil || !t.next.Active || d.Reason == decide.ScaledToZero:
		return 0
	case d.Write:
		return d.Replicas
	}
	return t.observation.HPA.Floor
}

func (a *Applier) tellProblems(ctx context.Context, t *tick) {
	t.next.Problems = nil
	for _, p := range t.problems {
		earlier, ok := t.told[p.problemKey]
		if !ok || t.Now.Sub(earlier.at) > retell {
			a.tell(ctx, t, p)
			earlier = told{message: p.message, at: t.Now}
		}
		earlier.lastHad = t.Now
		t.told[p.problemKey] = earlier
		t.next.Problems = append(t.next.Problems, store.Problem{Reason: p.reason, Message: earlier.message})
	}
	// A problem that comes and goes is one problem.
	maps.DeleteFunc(t.told, func(_ problemKey, p told) bool { return t.Now.Sub(p.lastHad) > 10*a.Interval })
}

func (a *Applier) tell(ctx context.Context, t *tick, p problem) {
	if !p.inherited {
		a.announce(ctx, t, corev1.EventTypeWarning, p.reason, p.message)
	} else if a.homes.firstToTell(t.Now, t.Namespace, p.problemKey) {
		event := t.NewEvent(t.Now, Component, corev1.EventTypeWarning, p.reason, p.message)
		t.Home.Take(event)
		a.Log.Info(p.message, "namespace", t.Namespace, "reason", p.reason)
		a.publish(ctx, event)
	}
}

// statusDue is true at once for a change that matters, and later for what moves with live usage at every tick.
func (a *Applier) statusDue(t *tick) bool {
	was, is, age := t.Status, t.next, t.Now.Sub(t.Status.At)
	if t.unmeasured {
		// In the moment before the first reading, the hold is no news.
		is.Decision.Reason, is.Decision.Hold, is.Usage, is.Problems = was.Decision.Reason, was.Decision.Hold, was.Usage, was.Problems
	}
	if t.crowded {
		// A fleet that is due at once is scaled first. The write brings another tick, at the end of the queue.
		is.Decision = was.Decision
	}
	switch {
	case was.Format == 0 || !bytes.Equal(essence(was), essence(is)) || !equality.Semantic.DeepEqual(was.ReplacedHPA, is.ReplacedHPA):
		return true
	case was.Decision.Reason != is.Decision.Reason || was.Decision.Replicas != is.Decision.Replicas:
		return age >= 4*a.Interval
	}
	return age >= 20*a.Interval && (was.Decision != is.Decision || was.Lookahead != is.Lookahead || was.Delay != is.Delay)
}

// essence leaves out what moves with live usage. It is the stored form, since a time that was read back differs in
// memory from the clock's, and each write that this caused would bring the next.
func essence(s store.Status) []byte {
	d := s.Decision
	s.Decision = decide.Decision{Write: d.Write, Hold: d.Hold, Terms: decide.Terms{PlannedBy: d.PlannedBy, Window: d.Window, Min: d.Min, Max: d.Max, MinIsDefault: d.MinIsDefault}}
	if d.Write {
		s.Decision.Replicas = d.Replicas
	}
	if !slices.Contains(weighed, d.Reason) {
		s.Decision.Reason = d.Reason
	}
	if len(s.SeenLive) > 0 {
		// It creeps with usage, and what matters is which targets have one.
		s.SeenLive = maps.Clone(s.SeenLive)
		for target := range s.SeenLive {
			s.SeenLive[target] = 1
		}
	}
	s.ReplacedHPA, s.Changes = nil, nil
	s.At, s.Revision, s.Usage, s.Lookahead.Duration, s.Delay.Duration = time.Time{}, 0, nil, 0, 0
	stored, _ := json.Marshal(s)
	return stored
}

// weighed are the reasons that take turns while a count stays as it is.
var weighed = []decide.Reason{
	decide.Scheduled, decide.DefaultReplicas, decide.LiveUsage, decide.WithinTolerance,
	decide.ScaleDownDelay, decide.Settling, decide.AtMinimum, decide.PodsFailing, decide.RollingOut,
}

// saveStatus returns only a conflict. After any other failure the status is kept in memory, and tried again at each tick.
func (a *Applier) saveStatus(ctx context.Context, t *tick) error {
	t.next.At, t.next.Format = t.Now.UTC().Truncate(time.Second), store.StatusFormat
	t.next.Changes = t.next.WithChange(t.Now)
	if read := t.Record.Object; read != nil {
		status := t.next
		status.Problems = slices.DeleteFunc(slices.Clone(status.Problems), func(p store.Problem) bool { return p.Reason == store.ScheduleNotStored })
		err := t.Record.SetStatus(ctx, a.Kube, status)
		if apierrors.IsConflict(err) {
			return err
		}
		if t.refused, t.refusedOver = err, t.Record.StatusText(); err == nil {
			t.wroteOver(read)
			t.onRecord = status
		}
	}
	a.announceChanges(ctx, t)
	t.Status, t.lastStatus = t.next, t.next
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.beforeOptIn, t.Ref)
	return nil
}

// announceChanges follows the status, so that each is announced once, across restarts too.
func (a *Applier) announceChanges(ctx context.Context, t *tick) {
	say := func(reason, message string) { a.announce(ctx, t, corev1.EventTypeNormal, reason, message) }
	was, is := t.Status, t.next
	before, after := was.Controls.Each(), is.Controls.Each()
	for _, key := range control.Keys {
		switch old, now := before[key], after[key]; {
		case now.Text == old.Text && now.Expired == old.Expired, now.Problem != "":
		case now.Text == "":
			say("ControlRemoved", key+" was removed")
		case now.Expired:
			say("ControlExpired", fmt.Sprintf("%s=%s has expired and has no effect; remove it, which also lets the same value be set again", key, now.Text))
		default:
			say("ControlSet", is.Controls.Describe(key, func(t time.Time) string { return t.Format(time.RFC3339) }))
		}
	}
	if reason := is.Decision.Reason; reason != was.Decision.Reason && (reason == decide.Observing || reason == decide.ScaledToZero || reason != "" && reason == t.Manner.NoWrite) {
		say(string(reason), reason.Meaning())
	}
	if is.HPAController != "" && is.HPAController != was.HPAController {
		say("FloorExported", t.hpa.FloorAdvice())
	}
}

func (a *Applier) announce(ctx context.Context, t *tick, kind, reason, message string) {
	a.Log.Info(message, "deployment", t.String(), "reason", reason)
	a.publish(ctx, t.NewEvent(t.Now, Component, kind, reason, message))
}

func (a *Applier) createEvent(ctx context.Context, event *corev1.Event) {
	if err := a.Kube.Create(ctx, event); err != nil {
		a.Log.Warn("could not record an Event", "reason", event.Reason, "error", err)
	}
}
