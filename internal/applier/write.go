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
	if t.hpa != nil && t.hpa.Controller == "" && d.Replicas > 0 && d.Replicas != t.hpa.Floor() {
		if err := a.change(ctx, t, t.hpa, "Moved the minimum of HPA "+t.hpa.Name, t.hpa.Floor(), t.hpa.SetFloor); err != nil {
			return err
		}
	}
	// An HPA neither goes to 0 nor leaves it.
	if count := t.Replicas; d.Replicas != count && (t.hpa == nil || d.Replicas == 0 || count == 0) {
		return a.change(ctx, t, t.Object, "Scaled", count, t.Scale)
	}
	if t.Policy.Sleep.Asleep && d.Replicas > 0 {
		// This fails if the cache does not show the 0 yet, which would then pass for one set by hand.
		return t.Scale(ctx, a.Kube, t.Replicas)
	}
	return nil
}

func (a *Applier) change(ctx context.Context, t *tick, object client.Object, what string, from int32, set func(context.Context, client.Client, int32) error) error {
	a.scaling.Add(1)
	defer a.scaling.Add(-1)
	d := t.next.Decision
	if err := set(ctx, a.Kube, d.Replicas); err != nil {
		return err
	}
	t.wroteOver(object)
	t.crowded = a.scaling.Load() > workers/4
	a.metrics.writes.WithLabelValues(string(d.Reason)).Inc()
	a.announce(ctx, t, corev1.EventTypeNormal, string(d.Reason),
		fmt.Sprintf("%s from %d to %d: %s (%s)", what, from, d.Replicas, d.Reason.Meaning(), describeTerms(d.Terms)))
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
