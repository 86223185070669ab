package cli

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/doctor"
	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// gatherDeployments reads what surrounds the subjects, with one list of each kind.
func (in *inspector) gatherDeployments(ctx context.Context, subjects []*inspect.Subject) []*doctor.Deployment {
	if len(subjects) == 0 {
		return nil
	}
	var workloads []*workload.Workload
	for _, s := range subjects {
		workloads = append(workloads, s.Workload)
	}
	podsErr := in.inScope(workloads, func(namespace string, own []*workload.Workload) error {
		// HPAs that cannot be listed only make for fewer findings.
		_ = workload.AddHPAs(ctx, in.kube, namespace, own)
		return workload.AddPods(ctx, in.kube, namespace, own)
	})
	refusals := in.refusals(ctx)
	patients := make([]*doctor.Deployment, len(subjects))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, s := range subjects {
		serving := in.serving(in.installs, s.Namespace)
		unserved := serving.home == nil && in.installs.err == nil && !slices.ContainsFunc(in.installs.found, func(in install) bool { return in.err != nil })
		patients[i] = &doctor.Deployment{
			Subject: s, PodsErr: podsErr, NotStored: refusals[s.Object.GetUID()], PlannerPeriod: serving.config.Install().PlannerPeriod,
			// An applier that was started by hand has no install to find.
			Unserved: unserved && !s.Decided() && s.RecordErr == nil,
		}
		group.Go(func() error {
			// A namesake lacks the label that schedules are listed by.
			if s.Record.Object == nil {
				if fresh, err := in.fetch(ctx, s.Workload); err == nil {
					patients[i].Subject = fresh
				}
			}
			return nil
		})
	}
	_ = group.Wait() // What cannot be read again stays as it was.
	in.readReleases(ctx, patients)
	return patients
}

// refusals returns each Deployment's last Event about a ConfigMap that could not be written, and so holds no word of it.
func (in *inspector) refusals(ctx context.Context) map[types.UID]*corev1.Event {
	latest := map[types.UID]*corev1.Event{}
	for _, namespace := range in.scope() {
		var events corev1.EventList
		_ = in.kube.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"reason": store.ScheduleNotStored})
		for _, event := range events.Items {
			if other := latest[event.InvolvedObject.UID]; other == nil || other.LastTimestamp.Before(&event.LastTimestamp) {
				latest[event.InvolvedObject.UID] = &event
			}
		}
	}
	return latest
}

// readReleases reads each Helm release once. The check says so of one that cannot be read.
func (in *inspector) readReleases(ctx context.Context, patients []*doctor.Deployment) {
	members := map[client.ObjectKey][]*doctor.Deployment{}
	for _, patient := range patients {
		if namespace, name := doctor.HelmRelease(patient.Object); namespace != "" && name != "" {
			key := client.ObjectKey{Namespace: namespace, Name: name}
			members[key] = append(members[key], patient)
		}
	}
	var group errgroup.Group
	group.SetLimit(workers)
	for key, patients := range members {
		group.Go(func() error {
			var secrets corev1.SecretList
			deployed := client.MatchingLabels{"owner": "helm", "name": key.Name, "status": "deployed"}
			if err := in.kube.List(ctx, &secrets, client.InNamespace(key.Namespace), deployed); err != nil || len(secrets.Items) == 0 {
				return err
			}
			newest := slices.MaxFunc(secrets.Items, func(a, b corev1.Secret) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
			release, err := doctor.ParseRelease(newest.Data["release"])
			for _, patient := range patients {
				patient.Release = release
			}
			return err
		})
	}
	_ = group.Wait()
}
