package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// anyBed stands for a bed's namespace, so that the chart is rendered only once.
const anyBed = "any-bed"

func renderChart(values ...string) (string, error) {
	values = append(values, "prometheus.url=http://127.0.0.1", "namespaces={"+anyBed+"}")
	output, err := exec.Command(Tool("helm"), "template", anyBed, Path("manifests/chart"), "--namespace", anyBed, "--set", strings.Join(values, ",")).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("render the chart: %w\n%s", err, output)
	}
	return string(output), nil
}

// WithChart sets values for the rights and the webhook of components that start later, and applies the objects of some kinds.
func (b *Bed) WithChart(values string, kinds ...string) {
	b.t.Helper()
	var err error
	b.chart, err = renderChart(values)
	b.Must(err)
	if len(kinds) > 0 {
		b.Apply(b.chartObjects(kinds...)).OK()
	}
}

// chartName is the name of a component's objects in a release that is named after the bed's namespace.
func (b *Bed) chartName(component string) string { return b.Namespace + "-tidetable-" + component }

// chartObjects returns that release's objects of some kinds.
func (b *Bed) chartObjects(kinds ...string) string {
	const separator = "\n---\n"
	documents := strings.Split(strings.ReplaceAll(b.chart, anyBed, b.Namespace), separator)
	return strings.Join(slices.DeleteFunc(documents, func(document string) bool {
		var object metav1.TypeMeta
		b.Must(yaml.Unmarshal([]byte(document), &object))
		return !slices.Contains(kinds, object.Kind)
	}), separator)
}

func (b *Bed) applyRBAC() {
	b.Apply(b.chartObjects("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Secret"), "--server-side").OK()
}

// KubeconfigOf returns a file with only the rights that the chart gives "planner", "applier" or "webhook".
func (b *Bed) KubeconfigOf(component string) string {
	b.t.Helper()
	b.grantRights()
	request, err := b.Client.CoreV1().ServiceAccounts(b.Namespace).CreateToken(
		b.t.Context(), b.chartName(component), &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	b.Must(err)
	path := filepath.Join(b.t.TempDir(), "kubeconfig")
	b.Must(shared.writeKubeconfig(path, request.Status.Token, b.Namespace))
	return path
}

// WebhookName is the name of the webhook's Secret and of its MutatingWebhookConfiguration.
func (b *Bed) WebhookName() string { return b.chartName("webhook") }

// applyWebhook registers the chart's webhook, with its Service leading to this machine.
func (b *Bed) applyWebhook() {
	var configuration admissionregistrationv1.MutatingWebhookConfiguration
	b.Must(yaml.Unmarshal([]byte(b.chartObjects("MutatingWebhookConfiguration")), &configuration))
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig.Service.Port = new(int32(b.webhookPort))
		// Failing open because the machine is busy would only make tests flaky.
		configuration.Webhooks[i].TimeoutSeconds = new(int32(20))
	}

	_, err := b.Client.CoreV1().Services(b.Namespace).Create(b.t.Context(), localService(b.WebhookName()), metav1.CreateOptions{})
	b.Must(err)
	configurations := b.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err = configurations.Create(b.t.Context(), &configuration, metav1.CreateOptions{})
	b.Must(err)
	b.t.Cleanup(func() {
		b.Must(configurations.Delete(context.Background(), configuration.Name, metav1.DeleteOptions{}))
	})
}

func localService(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}
}
