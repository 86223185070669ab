package cli

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	pods := workload.Pods{}
	for _, s := range subjects {
		pods.Want(s.Deployment)
	}
	podsErr := eachPage(ctx, in.cluster, "pods", pods.Add, workload.OfDeployments)
	neighbours, hpas := in.neighbours(ctx)
	refusals := in.refusals(ctx)
	patients := make([]*doctor.Deployment, len(subjects))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, s := range subjects {
		d, serving := s.Deployment, in.serving(in.installs, s.Deployment.Namespace)
		unserved := serving.home == nil && in.installs.err == nil && !slices.ContainsFunc(in.installs.found, func(in install) bool { return in.err != nil })
		patients[i] = &doctor.Deployment{
			Subject: s, Pods: pods.Of(d).Pods, PodsErr: podsErr, HPA: workload.FindHPAs(d.Name, hpas[d.Namespace]).First(),
			Neighbours: neighbours[d.Namespace], NotStored: refusals[d.UID], PlannerPeriod: serving.config.Install().PlannerPeriod,
			// An applier that was started by hand has no install to find.
			Unserved: unserved && !s.Decided() && s.RecordErr == nil,
		}
		group.Go(func() error {
			// A namesake lacks the label that schedules are listed by.
			if s.Record.Object == nil {
				if fresh, err := in.fetch(ctx, d); err == nil {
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

// neighbours returns Deployments' names and HPAs by namespace. Those that cannot be listed only make for fewer findings.
func (in *inspector) neighbours(ctx context.Context) (map[string][]string, map[string][]autoscalingv2.HorizontalPodAutoscaler) {
	names, hpas := map[string][]string{}, map[string][]autoscalingv2.HorizontalPodAutoscaler{}
	for _, namespace := range in.scope() {
		deployments := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DeploymentList"}}
		_ = in.kube.List(ctx, &deployments, client.InNamespace(namespace))
		for _, d := range deployments.Items {
			names[d.Namespace] = append(names[d.Namespace], d.Name)
		}
		var list autoscalingv2.HorizontalPodAutoscalerList
		_ = in.kube.List(ctx, &list, client.InNamespace(namespace))
		for _, hpa := range list.Items {
			hpas[hpa.Namespace] = append(hpas[hpa.Namespace], hpa)
		}
	}
	return names, hpas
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
		if namespace, name := doctor.HelmRelease(patient.Deployment); namespace != "" && name != "" {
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
