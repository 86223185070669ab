package applier

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
)

var afterConflicts = wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5}

// A Releaser hands workloads back from outside the applier.
type Releaser struct {
	Kube client.Client
	// Install is the namespace of the one that lets go, whose rivals' workloads are left alone. Empty means any.
	Install string
	// Pause is the control that keeps a running applier from taking a workload over again. A stopped one needs none.
	Pause string
	Now   time.Time
}

// Release says what it left, or "" if nothing was owed.
func (r Releaser) Release(ctx context.Context, w *workload.Workload) (string, error) {
	var outcomes []string
	err := retry.RetryOnConflict(afterConflicts, func() error {
		// After a conflict on the status, the second round finds the count already raised.
		left, err := r.release(ctx, w)
		if len(left) > 0 && len(outcomes) == 0 {
			outcomes = left
		}
		return err
	})
	outcome := strings.Join(outcomes, ", and ")
	if err == nil && outcome != "" {
		// The Event is a courtesy, which a person may lack the right to.
		_ = r.Kube.Create(ctx, w.NewEvent(r.Now, Component, corev1.EventTypeNormal, string(decide.HandedBack), tick.HandedBack+outcome))
	}
	return outcome, err
}

func (r Releaser) release(ctx context.Context, w *workload.Workload) ([]string, error) {
	s, err := snapshot.Read(ctx, r.Kube, r.Now, w)
	if err != nil {
		return nil, err
	}
	if owed := s.Resolve(settings.Install{}, nil).Owed(); !owed.Active || r.leaves(owed) {
		return nil, nil
	}
	var unpaused error
	// A person's pause that has no end is left as it is.
	if endless := s.Policy.Paused && s.Controls.Paused.Until.IsZero(); r.Pause != "" && !endless {
		if unpaused = r.pause(ctx, &s.Record, w); apierrors.IsConflict(unpaused) {
			return nil, unpaused
		}
	}
	// Until the pause, the applier may have changed them.
	if s.Workload, err = workload.Get(ctx, r.Kube, w.Ref); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	all, err := workload.ListHPAs(ctx, r.Kube, w.Namespace)
	if err != nil {
		return nil, err
	}
	s.HPAs, s.ConfigMap.Exists = all.Of(w.Ref), s.Record.Object != nil
	outcomes, err := r.handBack(ctx, s, unpaused == nil)
	// The one in the status may have been given another target since.
	for _, hpa := range all {
		if err == nil && hpa.Marked() && hpa.Name == s.Status.HPA && hpa.Target != w.Ref {
			outcomes, err = append(outcomes, hpa.GivenBack()), hpa.GiveBack(ctx, r.Kube)
		}
	}
	if err == nil && unpaused != nil {
		err = fmt.Errorf("it could not be paused, so a running applier takes it over again; remove its annotation %s%s: %w", settings.Prefix, settings.KeyEnabled, unpaused)
	}
	return outcomes, err
}

// handBack says what it left if the count is safe. Neither requests that cannot be restored nor a quota on ConfigMaps may fail an uninstall.
func (r Releaser) handBack(ctx context.Context, s *snapshot.Snapshot, storesStatus bool) ([]string, error) {
	var unresized error
	resized := len(s.Status.Sizing.Sizes)+len(s.Marks().Sizes) > 0
	if resized {
		unresized = workload.AddPods(ctx, r.Kube, s.Namespace, []*workload.Workload{s.Workload})
	}
	writes, outcomes := tick.Release(r.Now, s.ForTick())
	for _, w := range writes {
		if w.Kind == tick.StoreStatus && !storesStatus || w.Kind == tick.MarkSizes && unresized != nil {
			continue
		}
		switch _, err := s.Apply(ctx, r.Kube, r.Kube, w); {
		case err == nil, w.Kind == tick.StoreStatus && apierrors.IsForbidden(err):
		case w.Kind == tick.ResizePods, w.Kind == tick.MarkSizes:
			unresized = err
		case w.Kind == tick.MarkAsleep || w.Kind == tick.StoreStatus && !w.Status.Active:
			return outcomes, err
		case w.Kind != tick.StoreStatus || apierrors.IsConflict(err):
			return nil, err
		}
	}
	if unresized != nil {
		outcomes = append(outcomes, "could not give its pods the template's requests: "+unresized.Error())
	} else if resized {
		outcomes = append(outcomes, "requests restored")
	}
	return outcomes, nil
}

func (r Releaser) leaves(status tick.Status) bool {
	return r.Install != "" && status.Install != "" && status.Install != r.Install
}

func (r Releaser) pause(ctx context.Context, record *store.Record, w *workload.Workload) error {
	paused := map[string]string{control.PausedKey: r.Pause}
	if record.Object != nil {
		return record.SetControls(ctx, r.Kube, paused)
	}
	_, err := store.Ensure(ctx, r.Kube, r.Kube, w.Object, paused)
	return err
}

// ReleaseHPAs gives every wanted HPA of a namespace, or of all for "", the minimum that is still owed to it, whatever
// has become of its workload. It returns those that it changed.
func (r Releaser) ReleaseHPAs(ctx context.Context, namespace string, wanted func(target workload.Ref) bool) (released workload.HPAs, err error) {
	all, err := workload.ListHPAs(ctx, r.Kube, namespace)
	for _, hpa := range all {
		if !hpa.Marked() || !wanted(hpa.Target) || r.leaves(r.statusOf(ctx, hpa.Target)) {
			continue
		}
		failure := retry.RetryOnConflict(afterConflicts, func() error {
			if err := r.Kube.Get(ctx, client.ObjectKeyFromObject(hpa), hpa.HorizontalPodAutoscaler); err != nil {
				return client.IgnoreNotFound(err)
			}
			return hpa.GiveBack(ctx, r.Kube)
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("release HPA %s/%s: %w", hpa.Namespace, hpa.Name, failure))
			continue
		}
		released = append(released, hpa)
	}
	return released, err
}

// statusOf is empty where there is none to be read.
func (r Releaser) statusOf(ctx context.Context, ref workload.Ref) (status tick.Status) {
	if w, err := workload.Get(ctx, r.Kube, ref); err == nil {
		record, _ := store.Get(ctx, r.Kube, w.Object)
		status, _ = record.Status()
	}
	return status
}
