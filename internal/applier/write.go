package applier

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// write makes the count, or under an HPA its minimum, what was decided.
func (a *Applier) write(ctx context.Context, t *tick) error {
	d := t.next.Decision
	if d.Reason == decide.Contested || t.next.HPAController != "" && !t.asleep() {
		return nil
	}
	// The count comes first, so that a minimum that is refused keeps nothing asleep.
	if count, due := d.Count(t.Replicas, t.hpa != nil, t.Policy.Sleep.Asleep); due {
		if err := a.scale(ctx, t, count); err != nil {
			return err
		}
	}
	if t.hpa == nil || t.hpa.Controller != "" || d.Sleep || d.Replicas == t.hpa.Floor() {
		return nil
	}
	return a.change(ctx, t, t.hpa, "Moved the minimum of HPA "+t.hpa.Name, t.hpa.Floor(), d.Replicas, func() error {
		return t.hpa.SetFloor(ctx, a.Kube, t.Now, d.Replicas)
	})
}

func (a *Applier) scale(ctx context.Context, t *tick, count int32) (err error) {
	set := func() error { return t.Scale(ctx, a.Kube, count) }
	if count == t.Replicas {
		err = set()
	} else {
		err = a.change(ctx, t, t.Object, "Scaled", t.Replicas, count, set)
	}
	t.woken = err == nil && count > 0
	return err
}

func (a *Applier) change(ctx context.Context, t *tick, object client.Object, what string, from, to int32, set func() error) error {
	a.scaling.Add(1)
	defer a.scaling.Add(-1)
	if err := set(); err != nil {
		return err
	}
	d := t.next.Decision
	t.wroteOver(object)
	t.crowded = a.scaling.Load() > workers/4
	a.metrics.writes.WithLabelValues(string(d.Reason)).Inc()
	why := d.Reason.Meaning()
	if d.Wake {
		why = "its sleep has ended, and nothing more is changed while it is paused"
	}
	a.announce(ctx, t, corev1.EventTypeNormal, string(d.Reason), fmt.Sprintf("%s from %d to %d: %s (%s)", what, from, to, why, describeTerms(d.Terms)))
	return nil
}

func describeTerms(terms decide.Terms) string {
	text := fmt.Sprintf("planned %d", terms.Planned)
	if terms.PlannedBy == decide.DefaultReplicas {
		text = fmt.Sprintf("default %d", terms.Planned)
	}
	if terms.LiveTarget != "" {
		text += fmt.Sprintf(", live %d for %s", terms.Live, terms.LiveTarget)
	}
	if terms.Window > 0 {
		text += fmt.Sprintf(", window %d", terms.Window)
	}
	if terms.Spare > 0 {
		text += fmt.Sprintf(", and %d for failing pods", terms.Spare)
	}
	return text
}
