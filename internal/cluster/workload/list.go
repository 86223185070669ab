package workload

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PageSize keeps a list's reply small, since only a little of each object is kept.
const PageSize = 200

// A List is a kind that a fleet has too many of to read at once.
type List interface {
	appsv1.DeploymentList | corev1.PodList | corev1.ConfigMapList
}

// A Page is one reply of a List.
type Page[L List] interface {
	*L
	client.ObjectList
}

// EachPage lists a kind, a page at a time.
func EachPage[L List, P Page[L]](ctx context.Context, c client.Reader, visit func(P), options ...client.ListOption) error {
	for next := ""; ; {
		page := P(new(L))
		if err := c.List(ctx, page, append(options, client.Limit(PageSize), client.Continue(next))...); err != nil {
			return err
		}
		visit(page)
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// OfDeployments leaves other pods out of a list.
var OfDeployments = client.HasLabels{appsv1.DefaultDeploymentUniqueLabelKey}

// Pods gathers the pods of many Deployments from one list.
type Pods map[client.ObjectKey][]corev1.Pod

// Want has a Deployment's pods kept.
func (p Pods) Want(d *appsv1.Deployment) { p[podsKey(d)] = nil }

// Add keeps a slim copy of the pods that are wanted.
func (p Pods) Add(page *corev1.PodList) {
	for i := range page.Items {
		pod := &page.Items[i]
		key := client.ObjectKey{Namespace: pod.Namespace, Name: OwnerKey(pod)}
		if others, wanted := p[key]; wanted {
			SlimPod(pod)
			p[key] = append(others, *pod)
		}
	}
}

// Of returns a Deployment with its live pods.
func (p Pods) Of(d *appsv1.Deployment) Workload { return New(d, p[podsKey(d)]) }

func podsKey(d *appsv1.Deployment) client.ObjectKey {
	return client.ObjectKey{Namespace: d.Namespace, Name: Key(d.Name)}
}
