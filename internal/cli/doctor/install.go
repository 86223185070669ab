package doctor

import (
	"cmp"
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cli/checks"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// The labels by which the chart marks its objects.
const (
	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

func (in gatherer) gatherInstall(ctx context.Context, found kube.Install) checks.Install {
	namespace := found.ConfigMap.Namespace
	release := client.MatchingLabels{nameLabel: found.ConfigMap.Labels[nameLabel]}
	if instance, ok := found.ConfigMap.Labels[instanceLabel]; ok {
		release[instanceLabel] = instance
	}
	g := checks.Install{Now: in.Env.Now(), Namespace: namespace, ConfigErr: found.Err, Lacking: in.Lacking, Lease: in.ApplierOf(found, namespace)}
	for _, other := range in.Installs.Found {
		if other.ConfigMap != found.ConfigMap && found.Err == nil && other.Err == nil && slices.ContainsFunc(found.Config.Watched(), other.Config.Serves) {
			g.Overlapping = append(g.Overlapping, other.ConfigMap.Namespace)
		}
	}

	var deployments appsv1.DeploymentList
	g.DeploymentsErr = in.Client.List(ctx, &deployments, client.InNamespace(namespace), release)
	components := map[string]*appsv1.Deployment{}
	for _, d := range deployments.Items {
		components[d.Labels[componentLabel]] = &d
	}
	g.Applier, g.Webhook = components["applier"], components["webhook"]

	var registrations admissionregistrationv1.MutatingWebhookConfigurationList
	g.RegistrationErr = in.Client.List(ctx, &registrations, release)
	for _, registration := range registrations.Items {
		if hooks := registration.Webhooks; len(hooks) > 0 && hooks[0].ClientConfig.Service != nil && hooks[0].ClientConfig.Service.Namespace == namespace {
			g.Registration = &registration
		}
	}
	if g.Registration != nil {
		served := cmp.Or(found.Config.Watched()[0], namespace)
		if in.Namespace != "" && found.Config.Serves(in.Namespace) {
			served = in.Namespace
		}
		g.Stamped, g.StampErr = in.tryWebhook(ctx, served)
	}

	var cronJobs batchv1.CronJobList
	g.PlannerErr = in.Client.List(ctx, &cronJobs, client.InNamespace(namespace), release)
	if len(cronJobs.Items) > 0 {
		// Without the Jobs, the CronJob's own status still shows a planner that is overdue.
		var jobs batchv1.JobList
		release[componentLabel] = "planner"
		_ = in.Client.List(ctx, &jobs, client.InNamespace(namespace), release)
		g.Planner, g.Runs = &cronJobs.Items[0], jobs.Items
	}
	return g
}

// tryWebhook creates an opted-in Deployment in a dry run. The webhook fails open, so nothing else shows that it is called.
func (in gatherer) tryWebhook(ctx context.Context, namespace string) (stamped bool, err error) {
	// Admission's warnings about this made-up Deployment would only confuse.
	quiet := rest.CopyConfig(in.REST)
	quiet.WarningHandler = rest.NoWarnings{}
	kube, err := client.New(quiet, client.Options{Mapper: in.Client.RESTMapper()})
	if err != nil {
		return false, err
	}
	labels := map[string]string{"app": "tidetable-doctor"}
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "tidetable-doctor-", Annotations: map[string]string{
			settings.Prefix + settings.KeyEnabled: "true", settings.Prefix + "mode": "active",
		}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "never-run", Image: "never-run"}}},
			},
		},
	}
	err = kube.Create(ctx, d, client.DryRunAll)
	return d.Annotations[settings.Prefix+settings.KeyDefaultReplicas] != "", err
}
