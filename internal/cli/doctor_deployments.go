package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/config"
	"github.com/tidetable/tidetable/internal/demand"
	"github.com/tidetable/tidetable/internal/doctor"
	"github.com/tidetable/tidetable/internal/inspect"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/internal/workload"
)

// doctorPatience is how long Prometheus is given for the probe, and again for live usage.
const doctorPatience = 15 * time.Second

// gatherDeployments reads what surrounds the subjects, with one list of each kind.
func (in *inspector) gatherDeployments(ctx context.Context, subjects []*inspect.Subject) []*doctor.Deployment {
	if len(subjects) == 0 {
		return nil
	}
	pods, podsErr := in.podsOf(ctx, subjects)
	neighbours, hpas := in.neighbours(ctx)
	patients := make([]*doctor.Deployment, len(subjects))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, s := range subjects {
		d, serving := s.Deployment, in.serving(in.installs, s.Deployment.Namespace)
		unserved := serving.home == nil && in.installs.err == nil && !slices.ContainsFunc(in.installs.found, func(in install) bool { return in.err != nil })
		patients[i] = &doctor.Deployment{
			Subject: s, Pods: workload.New(d, pods[podsKey(d)]).Pods, PodsErr: podsErr, HPA: workload.FindHPA(d.Name, hpas[d.Namespace]),
			Neighbours: neighbours[d.Namespace], PlannerPeriod: serving.config.Install().PlannerPeriod,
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

func podsKey(d *appsv1.Deployment) client.ObjectKey {
	return client.ObjectKey{Namespace: d.Namespace, Name: workload.Key(d.Name)}
}

func (in *inspector) podsOf(ctx context.Context, subjects []*inspect.Subject) (map[client.ObjectKey][]corev1.Pod, error) {
	pods := map[client.ObjectKey][]corev1.Pod{}
	for _, s := range subjects {
		pods[podsKey(s.Deployment)] = nil
	}
	return pods, eachPage(ctx, in.cluster, "pods", func(page *corev1.PodList) {
		for _, pod := range page.Items {
			key := client.ObjectKey{Namespace: pod.Namespace, Name: workload.OwnerKey(&pod)}
			if others, wanted := pods[key]; wanted {
				workload.SlimPod(&pod)
				pods[key] = append(others, pod)
			}
		}
	}, client.HasLabels{appsv1.DefaultDeploymentUniqueLabelKey})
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

// gatherPrometheus probes an install's Prometheus, and marks the Deployments for which it has nothing.
func (in *inspector) gatherPrometheus(ctx context.Context, cfg config.Config, patients []*doctor.Deployment) doctor.Prometheus {
	p := doctor.Prometheus{ConfiguredScrape: cfg.Prometheus.ScrapeInterval, ReachedInCluster: slices.ContainsFunc(patients, readsPrometheus)}
	var queries []usage.Query
	var askers []*doctor.Deployment
	for _, patient := range patients {
		w := workload.Workload{Deployment: patient.Deployment, Pods: patient.Pods}
		for _, measure := range w.Measures(patient.Policy.Settings) {
			if measure.Err == nil && len(w.Serving()) > 0 {
				queries, askers = append(queries, usage.NewQuery(w, measure)), append(askers, patient)
			}
		}
	}
	prometheus, err := in.prometheus(cfg)
	if p.Err = err; err != nil {
		return p
	}
	probing, cancel := context.WithTimeout(ctx, doctorPatience)
	defer cancel()
	if p.Probe, p.Err = prometheus.Probe(probing, queries, in.env.Now()); p.Err != nil || p.Probe.Series == 0 {
		return p
	}
	measuring, cancel := context.WithTimeout(ctx, doctorPatience)
	defer cancel()
	for i, reading := range prometheus.Live(measuring, queries) {
		if why := whyUnmeasured(askers[i], queries[i], reading, cfg.WarmUp); why != "" {
			if askers[i].Unmeasured == nil {
				askers[i].Unmeasured = map[string]string{}
			}
			askers[i].Unmeasured[queries[i].Measure.Target] = why
		}
	}
	return p
}

// readsPrometheus reports whether a running applier has the Deployment's usage, and not from the metrics API.
func readsPrometheus(d *doctor.Deployment) bool {
	return d.Decided() && slices.ContainsFunc(d.Status.Usage, func(u store.UsageStatus) bool { return u.Known }) &&
		!slices.ContainsFunc(d.Status.Problems, func(p store.Problem) bool { return p.Reason == "PrometheusUnavailable" })
}

func whyUnmeasured(d *doctor.Deployment, query usage.Query, reading usage.Reading, warmUp time.Duration) string {
	if reading.Err != nil {
		return reading.Err.Error()
	}
	serving := workload.Workload{Deployment: d.Deployment, Pods: d.Pods}.Serving()
	live := demand.Sum(d.Now, serving, reading.ByPod(query), demand.Timing{WarmUp: warmUp, Scrape: reading.Scrape})
	if !usage.IsBuiltIn(query.Measure.Target) || live.Missing == 0 {
		return ""
	}
	return fmt.Sprintf("Prometheus has no fresh %s usage for %d of %d pods", query.Measure.Target, live.Missing, live.Warm)
}
