package applier

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tidetable/tidetable/internal/cluster/placeholder"
	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// errPutOff ends a tick before a status that the next one will store.
var errPutOff = fmt.Errorf("the status can wait: %w", tick.ErrOvertaken)

// A performer carries out one tick's writes.
type performer struct {
	*Applier
	tracker *tracker
	read    *snapshot.Snapshot
	set     *placeholder.Set
	// busy is set where the count was written while many others were.
	busy bool
}

// readPlaceholders does not fail, since that would cost more than their head start.
func (p *performer) readPlaceholders(ctx context.Context, in *tick.Snapshot) {
	if p.Placeholders == "" {
		return
	}
	set, err := p.placeholders().Get(ctx, p.read.Ref)
	p.set, in.Placeholders = set, tick.Placeholders{Name: p.Install + "/" + set.Name, Exists: set.Exists(), Made: set.Made()}
	// The allowance takes several requests, so it is read only before a rise.
	if err == nil && in.Policy.Settings.Enabled && in.Policy.Settings.NodeTimeToStart > 0 && in.PeakBeforeNodes(p.read.Now, p.read.HPAs.First().Bounds()) > p.read.Replicas {
		in.Placeholders.Allowance, err = set.Allowance(ctx, p.read.Workload)
	}
	if err != nil {
		in.Measured.Problems.Add(problem.WriteFailed.Because(fmt.Sprintf("could not read what its placeholders depend on (%v)", err)))
	}
}

func (p *performer) perform(ctx context.Context, w tick.Write) error {
	s := p.read
	switch w.Kind {
	case tick.Announce:
		p.Log.Info(w.Message, "deployment", s.String(), "reason", w.Reason)
		p.publish(ctx, s.NewEvent(s.Now, Component, corev1.EventTypeNormal, w.Reason, w.Message))
		return nil
	case tick.Warn:
		p.warn(ctx, w.Problem)
		return nil
	case tick.HoldPlaceholders:
		return p.set.Resize(ctx, s.Workload, s.Now, w.Replicas, w.Renew)
	case tick.Scale, tick.MoveMinimum:
		p.scaling.Add(1)
		defer func() { p.busy = p.scaling.Add(-1) >= workers/4 }()
	case tick.StoreStatus:
		if w.CanWait && p.busy {
			// A fleet that is due at once is scaled first. The count's write brings another tick, at the end of the queue.
			return errPutOff
		}
	}
	replaced, err := s.Apply(ctx, p.Kube, p.uncached, w)
	if apierrors.IsConflict(err) {
		return tick.ErrOvertaken
	} else if err != nil {
		return err
	}
	if replaced != nil {
		p.tracker.overwritten[versionOf(replaced)] = true
	}
	if w.Reason != "" {
		p.metrics.writes.WithLabelValues(w.Reason).Inc()
	}
	return nil
}

func (p *performer) warn(ctx context.Context, found problem.Problem) {
	s := p.read
	event := s.NewEvent(s.Now, Component, corev1.EventTypeWarning, string(found.Code), found.Message)
	if !found.Inherited {
		p.Log.Info(found.Message, "deployment", s.String(), "reason", found.Code)
		p.publish(ctx, event)
	} else if p.namespaces.firstToTell(s.Now, s.Namespace, found) {
		s.NamespaceMeta.MoveEvent(event)
		p.Log.Info(found.Message, "namespace", s.Namespace, "reason", found.Code)
		p.publish(ctx, event)
	}
}

func (a *Applier) createEvent(ctx context.Context, event *corev1.Event) {
	if err := a.Kube.Create(ctx, event); err != nil {
		a.Log.Warn("could not record an Event", "reason", event.Reason, "error", err)
	}
}
