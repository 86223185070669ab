package applier

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/placeholder"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
)

func (a *Applier) placeholders() placeholder.Pool {
	return placeholder.Pool{Kube: a.Kube, Uncached: a.uncached, Namespace: a.Install, Template: a.Placeholders}
}

// holdRoom keeps placeholders for the rise that is coming. A failure costs only their head start.
func (a *Applier) holdRoom(ctx context.Context, t *tick) {
	if a.Placeholders == "" {
		if t.Policy.Settings.Enabled && t.Policy.Settings.NodeTimeToStart > 0 {
			t.warn("PlaceholdersOff", "", "node-time-to-start has no effect in this install; have the chart's placeholders.enabled set")
		}
		return
	}
	set, err := a.placeholders().Get(ctx, t.Ref)
	d := t.next.Decision
	ahead, count := t.Policy.RoomAhead(t.Now, t.Replicas, d), int32(0)
	if d.Write && t.Policy.Settings.NodeTimeToStart > 0 {
		count = decide.Placeholders(ahead, max(t.Replicas, d.Replicas)-t.Placed(), set.Holding())
	}
	if err == nil {
		err = set.Resize(ctx, t.Workload, t.Now, count, ahead > 0)
	}
	if err != nil {
		t.warn("PlaceholdersFailed", "", "could not ask for room ahead of a rise: "+err.Error())
		return
	}
	was := t.next.Placeholders
	if count > was.Count {
		a.announce(ctx, t, corev1.EventTypeNormal, "Placeholders", fmt.Sprintf("Asked for room for %d more pods, with Job %s/%s", count, a.Install, set.Name))
	}
	if count == was.Count && set.Made() < count && t.Now.Sub(was.Since) > min(2*a.Interval, time.Minute) {
		t.warn("PlaceholdersCapped", "", fmt.Sprintf("only %d of %d placeholders were admitted; have the chart's placeholders.limits raised, or see the Events of Job %s/%s",
			set.Made(), count, a.Install, set.Name))
	}
	t.next.Placeholders, t.givingWay = was.Set(t.Now, count), count > ahead
}

func (a *Applier) dropRoom(ctx context.Context, ref workload.Ref) error {
	if a.Placeholders == "" || ref.Kind == nil {
		return nil
	}
	set, err := a.placeholders().Get(ctx, ref)
	if err != nil {
		return err
	}
	return set.Delete(ctx)
}
