package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/requests"
)

const handedBack = "Tidetable no longer scales it: "

// handBack makes the writes that leave a workload safe without Tidetable, and says what it left.
// It is harmless to repeat.
func handBack(ctx context.Context, c client.Client, w *workload.Workload, status store.Status) (string, error) {
	current := w.Replicas
	left := w.Manner.HandBack(current, status.DefaultReplicas, status.Sleep.Asleep)
	if hpa := w.HPAs.First(); hpa != nil {
		outcome, err := hpa.GivenBack(), hpa.GiveBack(ctx, c)
		if err != nil || current > 0 || left == 0 {
			return outcome, err
		}
		left = min(max(left, hpa.OriginalMin()), hpa.Spec.MaxReplicas)
		return fmt.Sprintf("woken to %d replicas, and %s", left, outcome), w.Scale(ctx, c, left)
	}
	if left == current {
		return fmt.Sprintf("left at %d replicas", left), nil
	}
	return fmt.Sprintf("scaled from %d to the default of %d replicas", current, left), w.Scale(ctx, c, left)
}

func (a *Applier) handBack(ctx context.Context, t *tick) error {
	// The webhook must not size the pods that the hand-back adds.
	if restored := t.Status.Sizing.Restored(); !slices.Equal(restored, t.Status.Sizing.Sizes) {
		t.next.Sizing.Sizes = restored
		if err := a.saveStatus(ctx, t); err != nil {
			return err
		}
	}
	outcome, err := handBack(ctx, a.Kube, t.Workload, t.Status)
	if err != nil {
		return err
	}
	if err := restoreSizes(ctx, a.Kube, t.Workload, t.Status.Sizing); err != nil {
		t.warn("ResizeFailed", "", err.Error())
	}
	if t.next.Active, t.next.Sizing = false, (requests.Sizing{}); t.hpa != nil && t.hpa.Marked() {
		t.wroteOver(t.hpa)
	}
	a.announce(ctx, t, corev1.EventTypeNormal, string(decide.HandedBack), handedBack+outcome)
	if t.next.Decision.HandBack = false; !t.Policy.Settings.Enabled {
		t.next.Decision = decide.Decision{Reason: decide.HandedBack}
	}
	return nil
}

// giveBackUnused restores every minimum but the one that is being moved. It also drops what was saved before the
// owner's last edit, which would otherwise pass for current once the two values met again.
func (a *Applier) giveBackUnused(ctx context.Context, t *tick) {
	s := t.Policy.Settings
	for _, hpa := range t.HPAs {
		moved := hpa == t.hpa && hpa.Controller == "" && (t.next.Active || s.Enabled && !s.Observe)
		if _, written := t.overwritten[hpa.UID]; written {
			continue
		}
		if !hpa.Marked() || moved && !hpa.Reclaimed() {
			a.disown(ctx, hpa)
			continue
		}
		if err := hpa.GiveBack(ctx, a.Kube); err != nil {
			t.warn("WriteFailed", hpa.Name, fmt.Sprintf("could not give HPA %s its own minimum back: %v", hpa.Name, err))
			continue
		}
		if t.wroteOver(hpa); !hpa.Reclaimed() {
			a.announce(ctx, t, corev1.EventTypeNormal, string(decide.HandedBack), hpa.GivenBack()+" again")
		}
	}
}

// disown makes up for a crash between the two patches of a minimum, and for release 0.1, which made only the first.
func (a *Applier) disown(ctx context.Context, hpa *workload.HPA) {
	if err := hpa.Disown(ctx, a.Kube); err != nil {
		a.Log.Warn("could not give up the ownership of minReplicas", "namespace", hpa.Namespace, "hpa", hpa.Name, "error", err)
	}
}

// abandon restores the minimums of HPAs whose target is gone, or is no concern of Tidetable's. What is owed is
// on the HPA itself, so nothing else need have survived.
func (a *Applier) abandon(ctx context.Context, target workload.Ref) error {
	hpas, err := workload.ListHPAs(ctx, a.Kube, target.Namespace, a.byTarget(target)...)
	for _, hpa := range hpas.Of(target) {
		if hpa.Marked() {
			a.Log.Info(hpa.GivenBack()+" again", "namespace", hpa.Namespace)
			err = errors.Join(err, hpa.GiveBack(ctx, a.Kube))
		} else {
			a.disown(ctx, hpa)
		}
	}
	return err
}

// leave is the tick of a workload that is not opted in and is owed nothing. Its ConfigMap stays,
// so that an opt-in that a rollout undo dropped comes back to its schedule and its controls.
func (a *Applier) leave(ctx context.Context, t *tick) error {
	a.exchange(t.tracker, nil)
	a.export(t.tracker, nil)
	a.giveBackUnused(ctx, t)
	// A mistyped opt-in would otherwise be silent.
	t.diagnoseSettings()
	a.tellProblems(ctx, t)
	if t.Status.OptedIn || t.onRecord.OptedIn {
		t.next = store.Status{Controls: t.Status.Controls, Revision: t.Status.Revision, Sleep: t.Status.Sleep.Woken(t.Now), Decision: decide.Decision{Reason: decide.NotOptedIn}}
		if err := a.saveStatus(ctx, t); err != nil {
			return err
		}
	}
	// Until the status is stored, only the tracker knows that nothing is owed.
	if len(t.problems) == 0 && (t.refused == nil || !t.onRecord.OptedIn) {
		a.forget(t.Ref)
		t.done = true
	}
	return nil
}
