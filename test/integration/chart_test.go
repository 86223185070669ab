package integration

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite generated files instead of checking them")

const somePrometheus = "--set=prometheus.url=http://prometheus-operated.monitoring.svc:9090"

var chartDir = testbed.Path("manifests/chart")

func renderChart(t *testing.T, flags ...string) testbed.Result {
	t.Helper()
	testbed.NeedTools(t)
	return testbed.Run(t, exec.Command(testbed.Tool("helm"), append([]string{"template", "tidetable", chartDir, "--namespace=tidetable"}, flags...)...))
}

// rendered returns the first object of a kind.
func rendered[T any](t *testing.T, manifests, kind string) (object T) {
	t.Helper()
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			if err := yaml.UnmarshalStrict([]byte(document), &object); err != nil {
				t.Fatal(err)
			}
			return object
		}
	}
	t.Fatalf("no %s in:\n%s", kind, manifests)
	return object
}

func renderedConfig(t *testing.T, manifests string) config.Config {
	t.Helper()
	parsed, err := config.Parse([]byte(rendered[corev1.ConfigMap](t, manifests, "ConfigMap").Data[config.Key]))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestPlainManifestsMatchTheChart(t *testing.T) {
	path := testbed.Path("manifests/plain/tidetable.yaml")
	chart := renderChart(t, somePrometheus, "--no-hooks").OK().Stdout
	want := "# Rendered from the chart by `make manifests`. Do not edit.\n" + chart
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("run `make manifests`: %v\n%s", err, diff)
	}

	plain := testbed.Run(t, exec.Command(testbed.Tool("kubectl"), "kustomize", testbed.Path("manifests/plain"))).OK().Stdout
	if got, want := renderedConfig(t, plain), renderedConfig(t, chart); !reflect.DeepEqual(got, want) {
		t.Errorf("manifests/plain/config.yaml gives\n%+v\nand the chart\n%+v", got, want)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for value, want := range map[string]string{
		"prometheus.url=":                                 "prometheus.url is not set",
		"prometheus.url=prometheus:9090":                  "/prometheus/url",
		"prometheus.url=http://me:hush@prometheus":        "prometheus.url would put a secret in a ConfigMap",
		"prometheus.http.basic_auth.password=hush":        "prometheus.http.basic_auth.password would put a secret",
		"prometheus.http.http_headers.Key.secrets={hush}": "prometheus.http.http_headers.Key.secrets would put a secret",
		"defaultReplica=3":                                "defaultReplica",
		"planner.shards=0":                                "/planner/shards",
	} {
		if got := renderChart(t, somePrometheus, "--set="+value); got.Code == 0 || !strings.Contains(got.Stderr, want) || strings.Contains(got.Stderr, "hush") {
			t.Errorf("%s: exit code %d and %q, want %q", value, got.Code, got.Stderr, want)
		}
	}
}

func TestChartRunsThePlannerAsOftenAsAsked(t *testing.T) {
	for values, want := range map[string]string{
		"trainEvaluatePeriod=":                              "*/15 * * * * Etc/UTC",
		"trainEvaluatePeriod=30s":                           "*/1 * * * * Etc/UTC",
		"trainEvaluatePeriod=5m":                            "*/5 * * * * Etc/UTC",
		"trainEvaluatePeriod=1d":                            "*/15 * * * * Etc/UTC",
		"trainEvaluatePeriod=*/2 * * * *":                   "*/2 * * * * Etc/UTC",
		"trainEvaluatePeriod=CRON_TZ=Europe/Kyiv 0 3 * * *": "0 3 * * * Europe/Kyiv",
		"trainEvaluatePeriod=2h,planner.schedule=@hourly":   "@hourly Etc/UTC",
	} {
		manifests := renderChart(t, somePrometheus, "--set="+values).OK().Stdout
		renderedConfig(t, manifests)
		if spec := rendered[batchv1.CronJob](t, manifests, "CronJob").Spec; spec.Schedule+" "+*spec.TimeZone != want {
			t.Errorf("%s gives %s %s, want %s", values, spec.Schedule, *spec.TimeZone, want)
		}
	}
}

func TestChartPassesItsValuesOn(t *testing.T) {
	manifests := renderChart(t, "--values", testbed.Path("test/integration/testdata/values.yaml")).OK().Stdout

	got := renderedConfig(t, manifests)
	if diff := cmp.Diff(map[string]string{"default-replicas": "3", "min-replicas": "2", "train-evaluate-period": "30m"}, got.Defaults); diff != "" {
		t.Error(diff)
	}
	if p := got.Prometheus; p.Matchers["cluster"] != "7" || p.Params["dedup"] != "true" || p.Timeout != 20*time.Second ||
		p.HTTP.Authorization.CredentialsFile != "/etc/tidetable/secrets/login/token" || !strings.Contains(got.Queries["requests"], "${pods}") {
		t.Errorf("the configuration is %+v", got)
	}

	job := rendered[batchv1.CronJob](t, manifests, "CronJob").Spec.JobTemplate.Spec
	planner := job.Template.Spec.Containers[0]
	mounted := slices.ContainsFunc(planner.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/etc/tidetable/secrets/login" })
	if !mounted || *job.CompletionMode != batchv1.IndexedCompletion || *job.Completions != 4 || !slices.Contains(planner.Args, "--shards=4") {
		t.Errorf("the planner's Job is %+v", job)
	}
	if strings.Contains(manifests, "kind: Cluster") || strings.Contains(manifests, "MutatingWebhookConfiguration") {
		t.Errorf("an install with namespaces and no webhook has a cluster-wide object:\n%s", manifests)
	}
}

// installChart installs a release into the bed's namespace, where pods that break the restricted level draw a warning.
func installChart(t *testing.T, bed *testbed.Bed, flags ...string) {
	t.Helper()
	bed.Kubectl("label", "namespace", bed.Namespace, "pod-security.kubernetes.io/warn=restricted").OK()
	result := bed.Helm(append([]string{"upgrade", "--install", bed.Namespace, chartDir, "--no-hooks", "--set=prometheus.url=" + bed.Prometheus.URL}, flags...)...)
	if strings.Contains(result.OK().Stderr, "PodSecurity") {
		t.Error(result.Stderr)
	}
}

func TestChartUpgradesWithoutLosingTheCertificate(t *testing.T) {
	bed := testbed.New(t)
	served := "--set=namespaces={" + bed.Namespace + "}"
	installChart(t, bed, served)
	// No pod runs here, so the test writes what the webhook would.
	name := bed.WebhookName()
	bed.Kubectl("patch", "secret", name, "--field-manager=tidetable-webhook", "-p", `{"data": {"ca.crt": "Y2E="}}`).OK()
	bed.Kubectl("patch", "mutatingwebhookconfiguration", name, "--field-manager=tidetable-webhook",
		"-p", `{"webhooks": [{"name": "deployments.tidetable.io", "clientConfig": {"caBundle": "Y2E="}}]}`).OK()
	wantKept := func(after string) {
		t.Helper()
		got := bed.Kubectl("get", "secret/"+name, "mutatingwebhookconfiguration/"+name, "-o", `jsonpath={..ca\.crt} {..caBundle}`).OK().Stdout
		if got != "Y2E= Y2E=" {
			t.Errorf("after %s the Secret's CA and the API server's are %q", after, got)
		}
	}

	applier := bed.App(bed.Namespace + "-tidetable-applier")
	before := applier.Get().Spec.Template.Annotations
	installChart(t, bed, served, "--set=defaultReplicas=2,webhook.timeoutSeconds=2")
	wantKept("helm upgrade")
	if cmp.Equal(applier.Get().Spec.Template.Annotations, before) {
		t.Error("a new configuration does not restart the applier")
	}

	// This takes in the hook's Job too.
	manifests := bed.Helm("template", bed.Namespace, chartDir, served, "--set=prometheus.url="+bed.Prometheus.URL).OK().Stdout
	if result := bed.Apply(manifests, "--validate=strict").OK(); strings.Contains(result.Stderr, "PodSecurity") {
		t.Error(result.Stderr)
	}
	wantKept("kubectl apply")
	bed.Helm("uninstall", bed.Namespace, "--no-hooks").OK()
}

func TestChartGrantsLeastPrivilege(t *testing.T) {
	type right struct{ component, verb, group, resource, subresource, name string }
	for _, scope := range []string{"whole cluster", "one namespace"} {
		t.Run(scope, func(t *testing.T) {
			bed := testbed.New(t)
			other := bed.NewNamespace()
			args := []string{"template", bed.Namespace, chartDir, somePrometheus, "--show-only=templates/rbac.yaml"}
			if scope == "one namespace" {
				args = append(args, "--set=namespaces={"+bed.Namespace+"}")
			}
			bed.Apply(bed.Helm(args...).OK().Stdout).OK()
			check := func(r right, namespace string, want bool) error {
				review, err := bed.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
					Spec: authorizationv1.SubjectAccessReviewSpec{
						User: fmt.Sprintf("system:serviceaccount:%[1]s:%[1]s-tidetable-%s", bed.Namespace, r.component),
						ResourceAttributes: &authorizationv1.ResourceAttributes{
							Namespace: namespace, Verb: r.verb, Group: r.group, Resource: r.resource, Subresource: r.subresource, Name: r.name,
						},
					},
				}, metav1.CreateOptions{})
				if err == nil && review.Status.Allowed != want {
					return fmt.Errorf("%+v in %q: allowed is %t", r, namespace, !want)
				}
				return err
			}

			scale := right{"applier", "update", "apps", "deployments", "scale", "web"}
			bed.Eventually(func() error {
				return check(right{"webhook", "update", "", "secrets", "", bed.WebhookName()}, bed.Namespace, true)
			})
			bed.Eventually(func() error { return check(scale, bed.Namespace, true) })
			bed.Must(check(scale, other, scope == "whole cluster"))

			bed.Must(check(right{"planner", "update", "apps", "deployments", "scale", "web"}, bed.Namespace, false))
			bed.Must(check(right{"webhook", "update", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", "", "another"}, "", false))
			for _, component := range []string{"planner", "applier", "webhook"} {
				for _, verb := range []string{"create", "update", "patch", "delete"} {
					bed.Must(check(right{component, verb, "apps", "deployments", "", "web"}, bed.Namespace, false))
					bed.Must(check(right{component, verb, "", "pods", "", "web"}, bed.Namespace, false))
				}
				bed.Must(check(right{component, "list", "", "secrets", "", ""}, bed.Namespace, false))
				bed.Must(check(right{component, "get", "", "secrets", "", "login"}, bed.Namespace, false))
			}
		})
	}
}
