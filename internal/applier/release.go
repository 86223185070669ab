package applier

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/control"
	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/workload"
)

// Release hands a Deployment back from outside the applier, and says what it left, or "" if nothing was owed.
// pause keeps an applier that is running from taking the Deployment over again.
func Release(ctx context.Context, c client.Client, d *appsv1.Deployment, pause bool, now time.Time) (outcome string, err error) {
	err = retry.RetryOnConflict(wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5}, func() error {
		left, err := release(ctx, c, d, pause)
		// After a conflict on the status, the second round finds the count already raised.
		if outcome == "" {
			outcome = left
		}
		return err
	})
	if err == nil && outcome != "" {
		// The Event is a courtesy, which a person may lack the right to.
		_ = c.Create(ctx, workload.NewEvent(now, d, Component, corev1.EventTypeNormal, string(decide.HandedBack), handedBack+outcome))
	}
	return outcome, err
}

func release(ctx context.Context, c client.Client, d *appsv1.Deployment, pause bool) (string, error) {
	record, err := store.Get(ctx, c, d)
	if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, store.ErrNotOurs) {
		return "", err
	}
	status, readable := record.Status()
	if !readable {
		s := settings.Parse(d.Annotations, settings.Install{})
		status = store.Status{Active: s.Enabled && !s.Observe, DefaultReplicas: s.DefaultReplicas}
	}
	if !status.Active {
		return "", nil
	}
	if pause && record.Object != nil {
		if err := record.SetControls(ctx, c, map[string]string{control.PausedKey: "true"}); err != nil {
			return "", err
		}
	}
	if err := c.Get(ctx, client.ObjectKeyFromObject(d), d); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	hpa, err := workload.LoadHPA(ctx, c, d)
	if err != nil {
		return "", err
	}
	outcome, err := handBack(ctx, c, d, hpa, status.DefaultReplicas)
	if err != nil {
		return "", err
	}
	if !readable {
		return outcome, nil
	}
	status.Active, status.Decision, status.Problems = false, decide.Decision{Reason: decide.HandedBack}, nil
	return outcome, record.SetStatus(ctx, c, status)
}
