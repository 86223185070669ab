package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// operatorObject stands in for the Prometheus Operator's types.
type operatorObject[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     Spec
}

type serviceMonitorSpec struct {
	Selector  metav1.LabelSelector
	Endpoints []struct {
		Port, Interval string
		HonorLabels    bool
	}
}

type alertRule struct {
	Alert, Expr string
	Annotations map[string]string
}

func renderMonitoring(t *testing.T, flags ...string) string {
	t.Helper()
	return renderChart(t, append(flags, somePrometheus, "--show-only=templates/monitoring.yaml",
		"--set=monitoring.serviceMonitor.enabled=true,monitoring.rules.enabled=true,monitoring.dashboard.enabled=true")...).OK().Stdout
}

func renderedAlerts(t *testing.T, manifests string) (file []byte, alerts []alertRule) {
	t.Helper()
	file = rendered[operatorObject[json.RawMessage]](t, manifests, "PrometheusRule").Spec
	var spec struct{ Groups []struct{ Rules []alertRule } }
	if err := json.Unmarshal(file, &spec); err != nil {
		t.Fatal(err)
	}
	return file, spec.Groups[0].Rules
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	rules, alerts := renderedAlerts(t, renderMonitoring(t))
	cases, err := os.ReadFile("testdata/alerts_test.yaml")
	dir := t.TempDir()
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600), os.WriteFile(filepath.Join(dir, "cases.yaml"), cases, 0o600)); err != nil {
		t.Fatal(err)
	}
	testbed.Run(t, exec.Command(testbed.Tool("promtool"), "check", "rules", filepath.Join(dir, "rules.yaml"))).OK()
	testbed.Run(t, exec.Command(testbed.Tool("promtool"), "test", "rules", filepath.Join(dir, "cases.yaml"))).OK()
	for _, alert := range alerts {
		if !strings.Contains(string(cases), alert.Alert) {
			t.Errorf("%s has no test", alert.Alert)
		}
	}
}

func TestMonitoringObjectsTakeTheirValues(t *testing.T) {
	t.Parallel()
	manifests := renderMonitoring(t, "--set=monitoring.serviceMonitor.labels.release=stack,monitoring.rules.labels.tier=1",
		"--set=monitoring.rules.runbookURL=https://wiki.example/tidetable,monitoring.rules.staleAfter=26h", `--set=monitoring.rules.matchers=job="pods"`)
	if got := rendered[operatorObject[json.RawMessage]](t, manifests, "PrometheusRule").Metadata.Labels; got["tier"] != "1" {
		t.Errorf("the rules' labels are %v", got)
	}
	file, alerts := renderedAlerts(t, manifests)
	for _, alert := range alerts {
		if !strings.HasPrefix(alert.Annotations["runbook_url"], "https://wiki.example/tidetable#") || !strings.Contains(alert.Expr, `{job="pods"`) {
			t.Errorf("%+v lacks the runbook or the matchers", alert)
		}
	}
	if !strings.Contains(string(file), "93600") {
		t.Errorf("no rule has 26 hours in seconds:\n%s", file)
	}

	monitor := rendered[operatorObject[serviceMonitorSpec]](t, manifests, "ServiceMonitor")
	if monitor.Metadata.Labels["release"] != "stack" {
		t.Errorf("the ServiceMonitor's labels are %v", monitor.Metadata.Labels)
	}
	for _, component := range []string{"applier", "webhook"} {
		service := rendered[corev1.Service](t, renderChart(t, somePrometheus, "--show-only=templates/"+component+".yaml").OK().Stdout, "Service")
		hasPort := slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == monitor.Spec.Endpoints[0].Port })
		if !hasPort || !labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)) {
			t.Errorf("the ServiceMonitor misses the %s's Service", component)
		}
	}
}

// dashboardQueries returns the panels' queries and the variables' selectors, with the variables filled in.
func dashboardQueries(t *testing.T, manifests, namespace string) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	if err := json.Unmarshal([]byte(rendered[corev1.ConfigMap](t, manifests, "ConfigMap").Data["tidetable.json"]), &dashboard); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("$namespace", namespace, "$deployment", ".*", "$__rate_interval", "5m").Replace
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, fill(target.Expr))
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, fill(labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)")))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestDashboardAlertsAndDocsMatchTheRealMetrics(t *testing.T) {
	bed := testbed.New(t)
	manifests := renderMonitoring(t, "--set=monitoring.rules.staleAfter=1s,monitoring.rules.forgottenAfter=1s")
	capped := bed.Deploy(testbed.Spec{Name: "capped", Settings: brisk("max-replicas", "2"), Model: steadyCPU(2.6)})
	capped.Backfill(threeDays)
	stuck := bed.Deploy(testbed.Spec{Name: "stuck", Settings: brisk(), Model: testbed.Model{Fate: testbed.Pending}})
	addHPA(t, bed, bed.Deploy(testbed.Spec{Name: "under-hpa", Settings: brisk()}), 1, 3)
	planThrough(t, bed, kubeClientFor(bed, bed.KubeconfigOf("planner")), time.Now().Add(-time.Hour))
	bed.Plan().OK()
	putControl(t, bed, stuck, control.PausedKey, "true")
	monitor := rendered[operatorObject[serviceMonitorSpec]](t, manifests, "ServiceMonitor")
	prometheus := bed.Scrape(monitor.Spec.Endpoints[0].HonorLabels,
		map[string]*testbed.Server{"tidetable-applier": bed.StartApplier(), "tidetable-webhook": bed.StartWebhook()})
	answer := func(query string) (vector model.Vector) {
		t.Helper()
		bed.Eventually(func() error {
			value, _, _, err := prometheus.Query(t.Context(), query, time.Now())
			if err != nil {
				t.Fatalf("%s: %v", query, err)
			}
			if vector = value.(model.Vector); len(vector) == 0 || math.IsNaN(float64(vector[0].Value)) {
				return fmt.Errorf("%s gives no number", query)
			}
			return nil
		})
		return vector
	}

	// Rates need something to happen after the first scrapes.
	answer(`count(up == 1) == 2`)
	answer(`tidetable_scale_writes_total`)
	capped.Set("max-replicas", "3")
	for _, query := range dashboardQueries(t, manifests, bed.Namespace) {
		answer(query)
	}

	_, alerts := renderedAlerts(t, manifests)
	about := map[string]*testbed.App{
		"TidetableStaleSchedule": capped, "TidetableAtMaximum": capped,
		"TidetableUsageUnknown": stuck, "TidetablePodsPending": stuck, "TidetableOverrideForgotten": stuck,
	}
	for _, alert := range alerts {
		if app := about[alert.Alert]; app != nil {
			answer(fmt.Sprintf(`(%s) and on (namespace, deployment) {__name__="tidetable_max_replicas", namespace=%q, deployment=%q}`, alert.Expr, app.Namespace, app.Name))
		} else {
			answer("absent(" + alert.Expr + ")")
		}
	}

	docs, err := os.ReadFile(testbed.Path("docs/monitoring.md"))
	bed.Must(err)
	for _, name := range regexp.MustCompile(`tidetable_\w+`).FindAllString(string(docs)+manifests, -1) {
		answer(fmt.Sprintf(`count({__name__=~"%s(_count)?"})`, name))
	}
	for _, series := range answer(`count by (__name__) ({__name__=~"tidetable_.+", __name__!~".+_(bucket|sum)"})`) {
		if name := strings.TrimSuffix(string(series.Metric[model.MetricNameLabel]), "_count"); !strings.Contains(string(docs), "`"+name+"`") {
			t.Errorf("docs/monitoring.md does not list %s", name)
		}
	}
}
