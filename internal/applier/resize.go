package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/schedule"
)

// chooseSizes comes before the count, which must be decided for them. It goes by what the last tick saw.
func (a *Applier) chooseSizes(ctx context.Context, t *tick) {
	s := t.Policy.Settings
	if s.Enabled && s.Resize && !a.Config.Resize {
		t.warn("RequestsOff", "", "requests: auto has no effect in this install; have the chart's requests.enabled set")
	}
	t.Sizing = t.Status.Sizing
	if !t.Status.Active || !s.Enabled || s.Observe || t.Policy.Paused || t.Policy.Unreadable || !s.Resize && len(t.Sizing.Sizes) == 0 {
		return
	}
	next, why := t.Sizing.Next(requests.Signs{
		Now: t.Now, Advice: a.advice(t), Pods: t.PodSizes(t.Sizing.Sizes), Calm: requests.Calm(t.Now, t.Policy, t.Status.Decision) && !t.guardBroken,
		Template: func(container, resource string) float64 { return workload.RequestOf(t.Template, container, resource) },
		Usage:    t.lastUsage, GuardBroken: t.guardBroken,
	})
	switch {
	case why != "":
		a.announce(ctx, t, corev1.EventTypeWarning, "RequestsReverted", fmt.Sprintf("Took back the last change of requests, as %s; none is lowered before %s: %s",
			why, next.HeldUntil.Format("2 Jan 15:04 MST"), describeSizes(next.Sizes)))
	case !next.ChangedAt.Equal(t.Sizing.ChangedAt):
		a.announce(ctx, t, corev1.EventTypeNormal, "Resizing", "Pods now get "+describeSizes(next.Sizes))
	}
	t.Sizing, t.next.Sizing = next, next
}

// advice is nil where the template's sizes are wanted.
func (a *Applier) advice(t *tick) *schedule.Requests {
	inForce := t.Policy.Schedule
	switch {
	case !t.Policy.Settings.Resize || !a.Config.Resize:
		return nil
	case inForce == nil && !t.Controls.RolledBack():
		// A ConfigMap that was deleted is no reason to resize.
		return &schedule.Requests{Sizes: t.Sizing.Sizes}
	case inForce == nil || inForce.Requests == nil:
		return nil
	}
	advice := *inForce.Requests
	for _, why := range advice.LeftAlone {
		t.warn("RequestsLeftAlone", why, why)
	}
	// An HPA may have come since the advice.
	advice.Sizes = slices.DeleteFunc(slices.Clone(advice.Sizes), func(size schedule.Request) bool { return t.ScaledByUtilization(size.Resource) != "" })
	return &advice
}

func describeSizes(sizes []schedule.Request) string {
	var texts []string
	for _, size := range sizes {
		texts = append(texts, size.String())
	}
	return strings.Join(texts, "; ")
}

// resize waits for the sizes to be on record, so that a hand-back can always undo them.
func (a *Applier) resize(ctx context.Context, t *tick) {
	sizing := t.next.Sizing
	if t.lastUsage, t.guardBroken = nil, t.observation.GuardBroken; len(sizing.Sizes) == 0 {
		return
	}
	if t.lastUsage = t.observation.Usage; t.RollingOut || !slices.Equal(sizing.Sizes, t.onRecord.Sizing.Sizes) {
		return
	}
	pods := t.PodSizes(sizing.Sizes)
	if slices.ContainsFunc(pods, func(p requests.Pod) bool { return p.Stuck }) {
		t.warn("ResizeDeferred", "", "a pod's node has no room for its new size, so the count goes by its old one; free room there, or delete that pod")
	}
	// One round a tick leaves time to see what it did.
	if t.Now.Sub(t.resizedAt) < a.Interval {
		t.warnOfResize()
		return
	}
	t.resizeErr = nil
	for _, i := range sizing.Due(pods, t.next.Decision) {
		t.resizedAt, t.resizeErr = t.Now, errors.Join(t.resizeErr, ignoreGone(workload.Resize(ctx, a.Kube, &t.Pods[i], sizing.Sizes)))
	}
	t.warnOfResize()
}

func (t *tick) warnOfResize() {
	switch {
	case apierrors.IsNotFound(t.resizeErr):
		t.warn("NoInPlaceResize", "", "this cluster cannot resize a running pod, so only new pods get the new requests; restart the workload to have them all")
	case t.resizeErr != nil:
		t.warn("ResizeFailed", "", "could not resize a pod: "+t.resizeErr.Error())
	}
}

// ignoreGone tells a pod that is not found from a subresource that is not.
func ignoreGone(err error) error {
	if failure, ok := errors.AsType[*apierrors.StatusError](err); ok && failure.ErrStatus.Details != nil && failure.ErrStatus.Details.Name != "" {
		return client.IgnoreNotFound(err)
	}
	return err
}

// restoreSizes gives all pods the template's requests at once. Where the cluster cannot, they get them as they are replaced.
func restoreSizes(ctx context.Context, c client.Client, w *workload.Workload, sizing requests.Sizing) (err error) {
	sizes := slices.DeleteFunc(sizing.Restored(), func(size schedule.Request) bool {
		return workload.RequestOf(w.Template, size.Container, size.Resource) != size.From
	})
	for i := range w.Pods {
		if failure := client.IgnoreNotFound(workload.Resize(ctx, c, &w.Pods[i], sizes)); failure != nil {
			err = fmt.Errorf("give pod %s the template's requests: %w; restart the workload to have them", w.Pods[i].Name, failure)
		}
	}
	return err
}
