package applier

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
)

var afterConflicts = wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5}

// A Releaser hands Deployments back from outside the applier.
type Releaser struct {
	Kube client.Client
	// Stopped is the namespace of the install whose applier has been stopped. Another install's Deployments are then
	// left alone. Without it each Deployment is paused, so that no applier takes it over again.
	Stopped string
	Now     time.Time
}

// Release says what it left, or "" if nothing was owed.
func (r Releaser) Release(ctx context.Context, d *appsv1.Deployment) (string, error) {
	var outcomes []string
	err := retry.RetryOnConflict(afterConflicts, func() error {
		// After a conflict on the status, the second round finds the count already raised.
		left, err := r.release(ctx, d)
		if len(left) > 0 && len(outcomes) == 0 {
			outcomes = left
		}
		return err
	})
	outcome := strings.Join(outcomes, ", and ")
	if err == nil && outcome != "" {
		// The Event is a courtesy, which a person may lack the right to.
		_ = r.Kube.Create(ctx, workload.NewEvent(r.Now, d, Component, corev1.EventTypeNormal, string(decide.HandedBack), handedBack+outcome))
	}
	return outcome, err
}

func (r Releaser) release(ctx context.Context, d *appsv1.Deployment) (outcomes []string, err error) {
	record, err := store.Get(ctx, r.Kube, d)
	if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, store.ErrNotOurs) {
		return nil, err
	}
	status, readable := record.Status()
	if s := settings.Parse(d.Annotations, settings.Install{}); !readable || !status.OptedIn && !status.Active {
		status.Active, status.DefaultReplicas = s.Enabled && !s.Observe, s.DefaultReplicas
	}
	if !status.Active || r.leaves(status) {
		return nil, nil
	}
	var unpaused error
	if r.Stopped == "" {
		if unpaused = pause(ctx, r.Kube, &record, d); apierrors.IsConflict(unpaused) {
			return nil, unpaused
		}
	}
	key := client.ObjectKeyFromObject(d)
	if err := r.Kube.Get(ctx, key, d); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var all autoscalingv2.HorizontalPodAutoscalerList
	if err := r.Kube.List(ctx, &all, client.InNamespace(d.Namespace)); err != nil {
		return nil, fmt.Errorf("list HPAs: %w", err)
	}
	first := workload.FindHPAs(d.Name, all.Items).First()
	outcome, err := handBack(ctx, r.Kube, d, first, status.DefaultReplicas)
	if err != nil {
		return nil, err
	}
	outcomes = []string{outcome}
	for i := range all.Items {
		// The one in the status may have been given another target since.
		hpa := workload.NewHPA(&all.Items[i])
		ours := workload.ScaledDeployment(&all.Items[i]) == d.Name || hpa.Name == status.HPA
		if ours && hpa.Marked() && (first == nil || hpa.Name != first.Name) {
			if err := hpa.GiveBack(ctx, r.Kube); err != nil {
				return outcomes, err
			}
			outcomes = append(outcomes, hpa.GivenBack())
		}
	}
	if unpaused != nil {
		return outcomes, fmt.Errorf("it could not be paused, so a running applier takes it over again; remove its annotation %s%s: %w",
			settings.Prefix, settings.KeyEnabled, unpaused)
	}
	if !readable {
		return outcomes, nil
	}
	status.Install, status.Active, status.Decision, status.Problems = "", false, decide.Decision{Reason: decide.HandedBack}, nil
	// The count is safe, so a quota on ConfigMaps must not fail an uninstall.
	if err := record.SetStatus(ctx, r.Kube, status); !apierrors.IsForbidden(err) {
		return outcomes, err
	}
	return outcomes, nil
}

func (r Releaser) leaves(status store.Status) bool {
	return r.Stopped != "" && status.Install != "" && status.Install != r.Stopped
}

func pause(ctx context.Context, c client.Client, record *store.Record, d *appsv1.Deployment) error {
	paused := map[string]string{control.PausedKey: "true"}
	if record.Object != nil {
		return record.SetControls(ctx, c, paused)
	}
	_, err := store.Ensure(ctx, c, c, d, paused)
	return err
}

// ReleaseHPAs gives every wanted HPA of a namespace, or of all for "", the minimum that is still owed to it, whatever
// has become of its Deployment. It returns those that it changed.
func (r Releaser) ReleaseHPAs(ctx context.Context, namespace string, wanted func(target client.ObjectKey) bool) (released workload.HPAs, err error) {
	var all autoscalingv2.HorizontalPodAutoscalerList
	if err := r.Kube.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list HPAs: %w", err)
	}
	for i := range all.Items {
		hpa := workload.NewHPA(&all.Items[i])
		target := client.ObjectKey{Namespace: hpa.Namespace, Name: workload.ScaledDeployment(&all.Items[i])}
		if !hpa.Marked() || !wanted(target) || r.leaves(r.statusOf(ctx, target)) {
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
func (r Releaser) statusOf(ctx context.Context, key client.ObjectKey) (status store.Status) {
	var d appsv1.Deployment
	if r.Kube.Get(ctx, key, &d) == nil {
		record, _ := store.Get(ctx, r.Kube, &d)
		status, _ = record.Status()
	}
	return status
}
