package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Configure merges YAML into the configuration file of components that start later. A null removes a key.
// At first the file names the bed's namespace and its proxy to Prometheus, and has a warmUp of 2s.
func (b *Bed) Configure(overrides string) {
	b.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(overrides))
	b.Must(err)
	b.config, err = jsonpatch.MergePatch(b.config, patch)
	b.Must(err)
}

// ConfigFile writes the configuration as it now stands, and returns the file's path.
func (b *Bed) ConfigFile() string {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "config.yaml")
	b.Must(os.WriteFile(path, b.config, 0o600))
	return path
}

// componentArgs run a component under its service account from the chart. Of a repeated flag, the last counts.
func (b *Bed) componentArgs(component string, flags ...string) []string {
	b.t.Helper()
	return append([]string{component, "--config", b.ConfigFile(), "--kubeconfig", b.KubeconfigOf(component)}, flags...)
}

// Plan runs the planner once, as its CronJob would.
func (b *Bed) Plan(flags ...string) Result {
	b.t.Helper()
	return b.Tidetable(b.componentArgs("planner", flags...)...)
}

// StartPlanner starts one run of the planner, for a test to interrupt.
func (b *Bed) StartPlanner(flags ...string) *Process {
	b.t.Helper()
	return b.start("planner", flags...)
}

// A Server is a running applier or webhook. It is killed when the test ends, and its log is shown if the test failed.
type Server struct {
	*Process
	// MetricsURL is where it serves its metrics.
	MetricsURL string

	bed *Bed
}

// StartApplier starts an applier that decides every second, and waits until it is ready.
// It elects no leader unless given --leader-elect.
func (b *Bed) StartApplier(flags ...string) *Server {
	b.t.Helper()
	return b.startServer("applier", append([]string{
		"--interval=1s", "--leader-elect=false", "--leader-election-namespace=" + b.Namespace,
	}, flags...))
}

// StartWebhook starts the webhook, and waits until the API server calls it. A bed can run one at a time.
func (b *Bed) StartWebhook(flags ...string) *Server {
	b.t.Helper()
	b.registerHook()
	server := b.startServer("webhook", append([]string{
		"--address=" + b.webhookPort.String(), "--namespace=" + b.Namespace, "--name=" + b.WebhookName(),
	}, flags...))
	b.AwaitWebhook()
	return server
}

// AwaitWebhook waits until the API server has the webhook stamp a Deployment, in a dry run.
func (b *Bed) AwaitWebhook() {
	b.t.Helper()
	probe := Spec{Name: "probe", Settings: map[string]string{"enabled": "true", "mode": "active"}}.Deployment()
	b.Eventually(func() error {
		admitted, err := b.Client.AppsV1().Deployments(b.Namespace).Create(
			b.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && len(admitted.Annotations) == len(probe.Annotations) {
			return errors.New("the webhook stamps nothing")
		}
		return err
	})
}

func (b *Bed) startServer(component string, flags []string) *Server {
	b.t.Helper()
	metrics, health := FreeAddress(), FreeAddress()
	process := b.start(component, append(flags, "--metrics-address="+metrics, "--health-address="+health)...)
	b.Must(process.awaitReady(http.DefaultClient, "http://"+health+"/readyz"))
	return &Server{Process: process, MetricsURL: "http://" + metrics + "/metrics", bed: b}
}

func (b *Bed) start(component string, flags ...string) *Process {
	b.t.Helper()
	cmd := exec.Command(shared.binary(), b.componentArgs(component, flags...)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+b.t.TempDir())
	return b.runUntilCleanup(component, cmd)
}

// MustMetric is Metric, and ends the test if there is no such series.
func (s *Server) MustMetric(name string, labels ...string) float64 {
	s.bed.t.Helper()
	sum, found := s.Metric(name, labels...)
	if !found {
		s.bed.t.Fatalf("there is no metric %s with the labels %q", name, labels)
	}
	return sum
}

// AwaitMetric waits until Metric finds a value.
func (s *Server) AwaitMetric(want float64, name string, labels ...string) {
	s.bed.t.Helper()
	s.bed.Eventually(func() error {
		if got, found := s.Metric(name, labels...); !found || got != want {
			return fmt.Errorf("%s%q is %g (found: %t), want %g", name, labels, got, found, want)
		}
		return nil
	})
}

// AwaitReadings waits until an applier has had so many more answers from Prometheus.
func (s *Server) AwaitReadings(count float64) {
	s.bed.t.Helper()
	const metric = "tidetable_query_duration_seconds_count"
	before, _ := s.Metric(metric)
	s.bed.Eventually(func() error {
		if now, _ := s.Metric(metric); now < before+count {
			return fmt.Errorf("the applier has made %g of %g queries", now-before, count)
		}
		return nil
	})
}

// Metric returns the sum of a metric's series that have all the given labels, each written as `name="value"`,
// and whether there are any.
func (s *Server) Metric(name string, labels ...string) (sum float64, found bool) {
	s.bed.t.Helper()
	page, err := get(http.DefaultClient, s.MetricsURL)
	s.bed.Must(err)
	for line := range strings.Lines(page) {
		lacks := func(label string) bool {
			return !strings.Contains(line, "{"+label) && !strings.Contains(line, ","+label)
		}
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		fields := strings.Fields(line)
		value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		s.bed.Must(err)
		sum, found = sum+value, true
	}
	return sum, found
}
