package applier

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/workload"
)

const handedBack = "Tidetable no longer scales it: "

// handBack makes the one write that leaves a Deployment safe without Tidetable, and says what it left.
// It is harmless to repeat.
func handBack(ctx context.Context, c client.Client, d *appsv1.Deployment, hpa *workload.HPA, defaultReplicas int32) (string, error) {
	if hpa != nil {
		outcome := fmt.Sprintf("HPA %s has its own minimum of %d", hpa.Name, hpa.OriginalMin())
		if !hpa.Marked() {
			return outcome, nil
		}
		return outcome, hpa.SetFloor(ctx, c, hpa.OriginalMin())
	}
	current := workload.Replicas(d)
	left := decide.HandBack(current, defaultReplicas)
	if left == current {
		return fmt.Sprintf("left at %d replicas", left), nil
	}
	return fmt.Sprintf("scaled from %d to the default of %d replicas", current, left), workload.Scale(ctx, c, d, left)
}

func (a *Applier) handBack(ctx context.Context, t *tick) error {
	if t.policy.Paused {
		t.warn("HandBackPaused", "", fmt.Sprintf("it cannot be handed back while it is paused; run kubectl tidetable resume -n %s %s",
			t.Deployment.Namespace, t.Deployment.Name))
		return nil
	}
	outcome, err := handBack(ctx, a.Kube, t.Deployment, t.hpa, t.stored.DefaultReplicas)
	if err != nil {
		return err
	}
	t.status.Active = false
	a.announce(ctx, t, corev1.EventTypeNormal, string(decide.HandedBack), handedBack+outcome)
	if !t.policy.Settings.Enabled {
		t.status.Decision = decide.Decision{Reason: decide.HandedBack}
	}
	return nil
}

// leave is the tick of a Deployment that is not opted in and is owed nothing. Its ConfigMap stays,
// so that an opt-in that a rollout undo dropped comes back to its schedule and its controls.
func (a *Applier) leave(ctx context.Context, t *tick) error {
	a.exchange(t.tracker, nil)
	a.export(t.tracker, nil)
	// A mistyped opt-in would otherwise be silent.
	t.diagnoseSettings()
	a.tellProblems(ctx, t)
	if t.stored.OptedIn {
		t.status = store.Status{Controls: t.stored.Controls, Revision: t.stored.Revision, Decision: decide.Decision{Reason: decide.NotOptedIn}}
		if err := a.saveStatus(ctx, t); err != nil {
			return err
		}
	}
	if len(t.problems) == 0 {
		a.forget(client.ObjectKeyFromObject(t.Deployment))
		t.done = true
	}
	return nil
}
