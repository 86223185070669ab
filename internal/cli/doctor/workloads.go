package doctor

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/checks"
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// gatherWorkloads reads what surrounds the subjects, with one list of each kind.
func (in gatherer) gatherWorkloads(ctx context.Context, subjects []*inspect.Subject) []*checks.Workload {
	if len(subjects) == 0 {
		return nil
	}
	podsErr := in.AddPods(ctx, subjects)
	refusals, noResize := in.refusals(ctx), in.lacksResize()
	checked := make([]*checks.Workload, len(subjects))
	kube.ForEach(subjects, func(i int, s *inspect.Subject) {
		serving := in.Serving(in.Installs, s.Namespace)
		unserved := serving.ConfigMap == nil && in.Installs.Err == nil && !slices.ContainsFunc(in.Installs.Found, func(in kube.Install) bool { return in.Err != nil })
		checked[i] = &checks.Workload{
			Subject: s, PodsErr: podsErr, NoInPlaceResize: noResize, NotStored: refusals[s.Object.GetUID()], PlannerPeriod: serving.Config.Install().PlannerPeriod,
			// An applier that was started by hand has no install to find.
			Unserved: unserved && !s.Decided() && s.RecordErr == nil,
		}
		// A namesake lacks the label that schedules are listed by.
		if s.Record.Object == nil {
			if fresh, err := in.Fetch(ctx, s.Workload); err == nil {
				checked[i].Subject = fresh
			}
		}
	})
	in.readReleases(ctx, checked)
	in.fitWindows(ctx, subjects, checked)
	return checked
}

func (in gatherer) lacksResize() bool {
	server, err := discovery.NewDiscoveryClientForConfig(in.REST)
	if err != nil {
		return false
	}
	core, err := server.ServerResourcesForGroupVersion("v1")
	return err == nil && !slices.ContainsFunc(core.APIResources, func(r metav1.APIResource) bool { return r.Name == "pods/resize" })
}

// fitWindows tries each workload's largest window against the nodes and quotas, beside the others' present counts.
func (in gatherer) fitWindows(ctx context.Context, subjects []*inspect.Subject, checked []*checks.Workload) {
	var capacity *kube.Capacity
	for i, s := range subjects {
		windows := s.Windows(s.Now)
		if len(windows) == 0 || !s.Policy.Settings.Scaled() {
			continue
		}
		if capacity == nil {
			capacity = in.Capacity(ctx, subjects)
		}
		counts := make([]int32, len(subjects))
		for j, other := range subjects {
			counts[j] = other.Ready
		}
		largest := slices.MaxFunc(windows, func(a, b inspect.Occurrence) int { return cmp.Compare(a.Peak, b.Peak) })
		counts[i] = min(largest.Peak, s.Policy.Settings.MaxReplicas)
		checked[i].LargestWindow, checked[i].Shortage = largest, capacity.Fit(counts)[i]
	}
}

// refusals returns each workload's last Event about a ConfigMap that could not be written, and so holds no word of it.
func (in gatherer) refusals(ctx context.Context) map[types.UID]*corev1.Event {
	latest := map[types.UID]*corev1.Event{}
	for _, namespace := range in.Scope() {
		var events corev1.EventList
		_ = in.Client.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"reason": string(problem.ScheduleNotStored)})
		for _, event := range events.Items {
			if other := latest[event.InvolvedObject.UID]; other == nil || other.LastTimestamp.Before(&event.LastTimestamp) {
				latest[event.InvolvedObject.UID] = &event
			}
		}
	}
	return latest
}

// readReleases reads each Helm release once. The check says so of one that cannot be read.
func (in gatherer) readReleases(ctx context.Context, checked []*checks.Workload) {
	members := map[client.ObjectKey][]*checks.Workload{}
	for _, one := range checked {
		if namespace, name := checks.HelmRelease(one.Object); namespace != "" && name != "" {
			key := client.ObjectKey{Namespace: namespace, Name: name}
			members[key] = append(members[key], one)
		}
	}
	var group errgroup.Group
	group.SetLimit(kube.Workers)
	for key, checked := range members {
		group.Go(func() error {
			var secrets corev1.SecretList
			deployed := client.MatchingLabels{"owner": "helm", "name": key.Name, "status": "deployed"}
			if err := in.Client.List(ctx, &secrets, client.InNamespace(key.Namespace), deployed); err != nil || len(secrets.Items) == 0 {
				return err
			}
			newest := slices.MaxFunc(secrets.Items, func(a, b corev1.Secret) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
			release, err := checks.ParseRelease(newest.Data["release"])
			for _, one := range checked {
				one.Release = release
			}
			return err
		})
	}
	_ = group.Wait()
}
