package applier

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// write makes the count, or under an HPA its minimum, what was decided.
func (a *Applier) write(ctx context.Context, t *tick) error {
	d := t.next.Decision
	current := t.observation.Replicas
	if t.hpa != nil {
		current = t.hpa.Floor()
	}
	if d.Replicas == current || d.Reason == decide.Contested || t.next.HPAController != "" {
		return nil
	}

	a.scaling.Add(1)
	defer a.scaling.Add(-1)
	change := "Scaled"
	if t.hpa != nil {
		if err := t.hpa.SetFloor(ctx, a.Kube, d.Replicas); err != nil {
			return err
		}
		t.wroteOver(t.hpa)
		change = "Moved the minimum of HPA " + t.hpa.Name
	} else {
		if err := t.Scale(ctx, a.Kube, d.Replicas); err != nil {
			return err
		}
		t.wroteOver(t.Object)
	}
	t.crowded = a.scaling.Load() > workers/4
	a.metrics.writes.WithLabelValues(string(d.Reason)).Inc()
	a.announce(ctx, t, corev1.EventTypeNormal, string(d.Reason),
		fmt.Sprintf("%s from %d to %d: %s (%s)", change, current, d.Replicas, d.Reason.Meaning(), describeTerms(d.Terms)))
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
