package integration

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

const defaultReplicasAnnotation = "tidetable.io/default-replicas"

// optedInManifest is the Deployment "web" as it would be kept in Git. A nil count leaves replicas out.
func optedInManifest(bed *testbed.Bed, replicas *int32) string {
	d := testbed.Spec{Name: "web", Settings: map[string]string{"enabled": "true"}}.Deployment()
	d.Spec.Replicas = replicas
	manifest, err := yaml.Marshal(d)
	bed.Must(err)
	return string(manifest)
}

func wantStamp(t *testing.T, app *testbed.App, replicas int32, recorded string) {
	t.Helper()
	d := app.Get()
	if got := d.Annotations[defaultReplicasAnnotation]; *d.Spec.Replicas != replicas || got != recorded {
		t.Fatalf("%s has %d replicas and the default %q, want %d and %q", app.Name, *d.Spec.Replicas, got, replicas, recorded)
	}
}

func wantWarning(t *testing.T, result testbed.Result, text string) {
	t.Helper()
	if !strings.Contains(result.OK().Stderr, text) {
		t.Fatalf("warned %q, want %q", result.Stderr, text)
	}
}

func TestWebhookStampsOnOptIn(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`defaults: {default-replicas: "3"}`)
	webhook := bed.StartWebhook()
	calls := func() float64 {
		count, _ := webhook.Metric("tidetable_admission_duration_seconds_count")
		return count
	}

	before := calls()
	small := bed.Deploy(testbed.Spec{Name: "small"})
	large := bed.Deploy(testbed.Spec{Name: "large", Replicas: 5})
	elsewhere := bed.Deploy(testbed.Spec{Name: "web", Namespace: bed.NewNamespace(), Settings: map[string]string{"enabled": "true"}})
	wantStamp(t, elsewhere, 1, "")
	if after := calls(); after != before || before == 0 {
		t.Errorf("calls went from %g to %g for Deployments that are not the webhook's", before, after)
	}

	wantWarning(t, bed.Kubectl("annotate", "deployment/small", "tidetable.io/enable=true"), "did you mean enabled?")
	bed.Kubectl("annotate", "deployment/small", "deployment/large", "tidetable.io/enabled=true").OK()
	wantStamp(t, small, 3, "3")
	wantStamp(t, large, 5, "5")

	bed.Kubectl("scale", "deployment/large", "--replicas=2").OK()
	wantStamp(t, large, 2, "5")
	wantWarning(t, bed.Kubectl("annotate", "deployment/large", "tidetable.io/tolerance=lots"), "tidetable.io/tolerance")
}

func TestWebhookKeepsTheCountThroughAnApply(t *testing.T) {
	for name, flags := range map[string][]string{"client side": nil, "server side": {"--server-side", "--force-conflicts"}} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			bed.StartWebhook()
			web := bed.App("web")
			bed.Apply(optedInManifest(bed, new(int32(3))), flags...).OK()
			wantStamp(t, web, 3, "3")

			web.Scale(7)
			wantWarning(t, bed.Apply(optedInManifest(bed, new(int32(3))), flags...), "kept 7 replicas, not 3")
			wantStamp(t, web, 7, "3")

			wantWarning(t, bed.Apply(optedInManifest(bed, nil), flags...), "kept 7 replicas, not 1")
			wantStamp(t, web, 7, "3")

			bed.Apply(optedInManifest(bed, new(int32(0))), flags...).OK()
			wantStamp(t, web, 0, "3")
		})
	}
}

func TestWebhookShowsItsStampInADryRun(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`defaults: {default-replicas: "4"}`)
	bed.StartWebhook()
	if got := bed.Apply(optedInManifest(bed, nil), "--dry-run=server", "-o", "jsonpath={.spec.replicas}").OK().Stdout; got != "4" {
		t.Errorf("the dry run shows %q replicas, want 4", got)
	}
	if got := bed.Kubectl("get", "deployments", "-o", "name").OK().Stdout; got != "" {
		t.Errorf("the dry run made %s", got)
	}
}

func TestWebhookChangesNothingElse(t *testing.T) {
	bed := testbed.New(t)
	bed.StartWebhook()
	admitted := func(settings map[string]string) *appsv1.Deployment {
		d := testbed.Spec{Name: "web", Settings: settings}.Deployment()
		sidecar := testbed.Container("proxy", "100m", "")
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		d.Spec.Template.Spec.InitContainers = []corev1.Container{sidecar}
		d, err := bed.Client.AppsV1().Deployments(bed.Namespace).Create(t.Context(), d, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		bed.Must(err)
		return d
	}
	want, got := admitted(nil), admitted(map[string]string{"enabled": "true", "default-replicas": "6"})
	want.Spec.Replicas = new(int32(6))
	if diff := cmp.Diff(want.Spec, got.Spec); diff != "" {
		t.Error(diff)
	}
}

func TestWebhookTellsHowToMendARolloutUndo(t *testing.T) {
	bed := testbed.New(t)
	bed.StartWebhook()
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2})
	bed.Kubectl("set", "image", "deployment/web", "app=app:2").OK()
	web.AwaitRollout()
	web.Set("enabled", "true")
	const windows = "weekdays from 08:00 for 10h, at least 12;\n2030-11-27, x3"
	web.Set("windows", windows)

	undo := bed.Kubectl("rollout", "undo", "deployment/web")
	wantWarning(t, undo, "to put them back")
	wantStamp(t, web, 2, "")

	_, command, _ := strings.Cut(undo.Stderr, "run kubectl ")
	runInShell(t, bed, "kubectl "+command).OK()
	wantStamp(t, web, 2, "2")
	if got := web.Get().Annotations; got["tidetable.io/enabled"] != "true" || got["tidetable.io/windows"] != windows {
		t.Errorf("the printed command left %q", got)
	}
}

func TestWebhookFailsOpenAndComesBack(t *testing.T) {
	bed := testbed.New(t)
	if code := bed.StartWebhook().Stop(); code != 0 {
		t.Errorf("asked to stop, the webhook exits with %d", code)
	}
	bed.Apply(optedInManifest(bed, new(int32(2)))).OK()
	wantStamp(t, bed.App("web"), 2, "")

	issued := webhookSecret(t, bed).Data[corev1.TLSCertKey]
	bed.StartWebhook()
	if !bytes.Equal(webhookSecret(t, bed).Data[corev1.TLSCertKey], issued) {
		t.Error("a restart replaced a good certificate")
	}
}

func webhookSecret(t *testing.T, bed *testbed.Bed) *corev1.Secret {
	secret, err := bed.Client.CoreV1().Secrets(bed.Namespace).Get(t.Context(), bed.WebhookName(), metav1.GetOptions{})
	bed.Must(err)
	return secret
}

func TestWebhookRotatesItsCertificateWithoutARestart(t *testing.T) {
	bed := testbed.New(t)
	bed.StartWebhook()
	trustsANewCA := func(old []byte) func() error {
		return func() error {
			configuration, err := bed.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), bed.WebhookName(), metav1.GetOptions{})
			bed.Must(err)
			switch trusted := configuration.Webhooks[0].ClientConfig.CABundle; {
			case len(trusted) == 0 || bytes.Equal(trusted, old):
				return fmt.Errorf("the API server has no new CA: %q", trusted)
			case !bytes.Equal(trusted, webhookSecret(t, bed).Data["ca.crt"]):
				return errors.New("the API server's CA is not the Secret's")
			}
			return nil
		}
	}

	old := webhookSecret(t, bed).Data["ca.crt"]
	bed.Kubectl("patch", "secret", bed.WebhookName(), "-p", `{"data": null}`).OK()
	bed.Eventually(trustsANewCA(old))
	bed.AwaitWebhook()

	// A tool that replaces the configuration wipes its CA.
	bed.Kubectl("patch", "mutatingwebhookconfiguration", bed.WebhookName(), "--type=json",
		"-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`).OK()
	bed.Eventually(trustsANewCA(old))
	bed.AwaitWebhook()
}
