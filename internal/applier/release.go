package applier

import (
	"cmp"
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
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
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
		_ = r.Kube.Create(ctx, w.NewEvent(r.Now, Component, corev1.EventTypeNormal, string(decide.HandedBack), handedBack+outcome))
	}
	return outcome, err
}

func (r Releaser) release(ctx context.Context, w *workload.Workload) (outcomes []string, err error) {
	s, err := snapshot.Read(ctx, r.Kube, r.Now, w)
	if err != nil {
		return nil, err
	}
	status, record := s.Status, s.Record
	if set := s.Resolve(settings.Install{}, nil).Policy.Settings; !status.OptedIn && !status.Active {
		status.Active, status.Unattended = set.Scaled() && !set.Observe, status.Under(set.OptedInWith(0), s.Newest)
	} else if status.PeakReplicas == 0 && status.Decision.Max > 0 {
		// No applier has seen a schedule with a peak. The status has the maximum that the install's defaults gave.
		status.PeakReplicas = min(s.Policy.Unattended.PeakReplicas, status.Decision.Max)
	}
	if !status.Active || r.leaves(status) {
		return nil, nil
	}
	var unpaused error
	// A person's pause that has no end is left as it is.
	if endless := s.Policy.Paused && s.Controls.Paused.Until.IsZero(); r.Pause != "" && !endless {
		if unpaused = r.pause(ctx, &record, w); apierrors.IsConflict(unpaused) {
			return nil, unpaused
		}
	}
	// The webhook must not size the pods that the hand-back adds.
	if status.Sizing.Sizes = status.Sizing.Restored(); len(status.Sizing.Sizes) > 0 {
		if err := record.SetStatus(ctx, r.Kube, status); apierrors.IsConflict(err) {
			return nil, err
		}
	}
	manner := w.Manner
	if w, err = workload.Get(ctx, r.Kube, w.Ref); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	w.Manner = manner
	all, err := workload.ListHPAs(ctx, r.Kube, w.Namespace)
	if err != nil {
		return nil, err
	}
	w.HPAs = all.Of(w.Ref)
	outcome, err := handBack(ctx, r.Kube, w, status.Unattended, status.Sleep.Asleep)
	if err != nil {
		return nil, err
	}
	if outcomes = []string{outcome}; len(status.Sizing.Sizes) > 0 {
		// The count is safe, so requests that cannot be restored must not fail an uninstall.
		err := workload.AddPods(ctx, r.Kube, w.Namespace, []*workload.Workload{w})
		if err = cmp.Or(err, restoreSizes(ctx, r.Kube, w, status.Sizing)); err != nil {
			outcomes = append(outcomes, "could not "+err.Error())
		} else {
			outcomes = append(outcomes, "requests restored")
		}
	}
	for _, hpa := range all {
		// The one in the status may have been given another target since.
		if hpa.Marked() && hpa != w.HPAs.First() && (hpa.Target == w.Ref || hpa.Name == status.HPA) {
			if err := hpa.GiveBack(ctx, r.Kube); err != nil {
				return outcomes, err
			}
			outcomes = append(outcomes, hpa.GivenBack())
		}
	}
	if err := r.unmark(ctx, w); err != nil {
		return outcomes, err
	}
	if unpaused != nil {
		return outcomes, fmt.Errorf("it could not be paused, so a running applier takes it over again; remove its annotation %s%s: %w",
			settings.Prefix, settings.KeyEnabled, unpaused)
	}
	if !s.Stored {
		return outcomes, nil
	}
	status.Install, status.Active, status.Decision, status.Problems = "", false, decide.Decision{Reason: decide.HandedBack}, nil
	status.Sleep, status.Sizing = status.Sleep.Woken(r.Now), requests.Sizing{}
	// The count is safe, so a quota on ConfigMaps must not fail an uninstall.
	if err := record.SetStatus(ctx, r.Kube, status); !apierrors.IsForbidden(err) {
		return outcomes, err
	}
	return outcomes, nil
}

// unmark reads the workload again, as the hand-back has changed it.
func (r Releaser) unmark(ctx context.Context, w *workload.Workload) error {
	if w.WakeReplicas() == 0 {
		return nil
	}
	woken, err := workload.Get(ctx, r.Kube, w.Ref)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return woken.MarkAsleep(ctx, r.Kube, 0)
}

func (r Releaser) leaves(status store.Status) bool {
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
func (r Releaser) statusOf(ctx context.Context, ref workload.Ref) (status store.Status) {
	if w, err := workload.Get(ctx, r.Kube, ref); err == nil {
		record, _ := store.Get(ctx, r.Kube, w.Object)
		status, _ = record.Status()
	}
	return status
}
