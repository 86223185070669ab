package applier

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func (t *tick) asleep() bool { return t.Status.Sleep.Asleep && t.Replicas == 0 }

// noteSleep takes a decision that has been carried out, or is about to be.
func (t *tick) noteSleep() {
	t.next.Sleep = t.Policy.SleepAfter(t.Now, t.Replicas, t.next.Decision)
	if t.woken || !t.next.Active && !t.next.Decision.Write {
		t.next.Sleep = t.next.Sleep.Woken(t.Now)
	}
}

// mark has the workload show whether its 0 is Tidetable's, and the count that a lost status would have woken it with.
func (a *Applier) mark(ctx context.Context, t *tick) error {
	var count int32
	switch {
	case !t.next.Sleep.Asleep:
	case t.Policy.Settings.LeftOut.SleepOnly:
		count = t.next.DefaultReplicas
	default:
		count = max(1, t.next.DefaultReplicas, t.next.OptInReplicas)
	}
	read := t.Object
	err := t.MarkAsleep(ctx, a.Kube, count)
	if t.Object != read {
		t.wroteOver(read)
	}
	if err != nil && !apierrors.IsConflict(err) {
		t.warn("WriteFailed", "mark", "could not "+err.Error()+"; it goes to sleep only with that, so grant the applier the chart's rights")
	}
	return err
}

// syncMark removes the mark of a workload that is awake, and puts back one that an edit dropped.
// After a write of the count, that is left to the tick which the write brings.
func (a *Applier) syncMark(ctx context.Context, t *tick) {
	if _, written := t.overwritten[t.Object.GetUID()]; !written {
		// The next tick tries again.
		_ = a.mark(ctx, t)
	}
}
