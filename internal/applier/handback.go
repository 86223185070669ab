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
func handBack(ctx context.Context, c client.Client, w *workload.Workload, needs decide.Unattended, asleep bool) (string, error) {
	current, hpa := w.Replicas, w.HPAs.First()
	left := w.Manner.HandBack(current, needs.Count(hpa != nil), asleep)
	switch {
	case hpa != nil && (current > 0 || left == 0):
		return hpa.GivenBack(), hpa.GiveBack(ctx, c)
	case hpa != nil:
		left = min(max(left, hpa.OriginalMin()), hpa.Spec.MaxReplicas)
		// The count comes first, so that a minimum that is refused keeps nothing asleep.
		if err := w.Scale(ctx, c, left); err != nil {
			return "", err
		}
		return fmt.Sprintf("woken to %d replicas, and %s", left, hpa.GivenBack()), hpa.GiveBack(ctx, c)
	case left == current:
		return fmt.Sprintf("left at %d replicas", left), nil
	case left > needs.DefaultReplicas && left == needs.PeakReplicas:
		return fmt.Sprintf("scaled from %d to the %d replicas that the last week's peak needed, as nothing else scales it", current, left), w.Scale(ctx, c, left)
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
	outcome, err := handBack(ctx, a.Kube, t.Workload, t.Policy.Unattended, t.Status.Sleep.Asleep)
	if err != nil {
		return err
	}
	if err := restoreSizes(ctx, a.Kube, t.Workload, t.Status.Sizing); err != nil {
		t.warn("ResizeFailed", "", err.Error())
	}
	if t.next.Active, t.next.Sizing = false, (requests.Sizing{}); t.hpa != nil && t.hpa.Marked() {
		t.wroteOver(t.hpa)
	}
	if t.asleep() {
		t.wroteOver(t.Object)
	}
	if t.asleep() && t.Policy.Settings.LeftOut.SleepOnly {
		outcome = fmt.Sprintf("woken to the %d replicas that it had", t.Policy.Unattended.DefaultReplicas)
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
		moved := hpa == t.hpa && hpa.Controller == "" && t.Manner.NoWrite == "" && (t.next.Active || s.Scaled() && !s.Observe)
		if _, written := t.overwritten[hpa.UID]; written {
			continue
		}
		if !hpa.Marked() || moved && !hpa.Spent(t.Now) {
			a.disown(ctx, hpa)
			continue
		}
		if err := hpa.GiveBack(ctx, a.Kube); err != nil {
			t.warn("WriteFailed", hpa.Name, fmt.Sprintf("could not give HPA %s its own minimum back: %v", hpa.Name, err))
			continue
		}
		if t.wroteOver(hpa); hpa.Floor() != hpa.OriginalMin() {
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
		t.next = store.Status{
			Controls: t.Status.Controls, Revision: t.Status.Revision, Sleep: t.Status.Sleep.Woken(t.Now),
			LeftOut: t.Policy.Settings.LeftOut.Cause != "", Decision: decide.Decision{Reason: t.Policy.NotOptedIn()},
		}
		if err := a.saveStatus(ctx, t); err != nil {
			return err
		}
	}
	if err := t.MarkAsleep(ctx, a.Kube, 0); err != nil {
		return err
	}
	// Until the status is stored, only the tracker knows that nothing is owed.
	if len(t.problems) == 0 && (t.refused == nil || !t.onRecord.OptedIn) {
		a.forget(t.Ref)
		t.done = true
	}
	return nil
}
