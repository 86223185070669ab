package integration

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// replayed is what `backtest -o json` prints of one Deployment.
type replayed struct {
	Name, Targets, Error string
	Notes                []string
	Proposal             struct {
		Gain, Risk, Short, Deployer string
		Set, Commands, WayBack      []string
		HPATarget                   int32
		Requests                    []requests.Advice
		score.Comparison
	}
	backtest.Result
}

// runBacktest names the history's scrape interval, since a measured one depends on how long the pods have run.
func runBacktest(bed *testbed.Bed, args ...string) testbed.Result {
	bed.Configure("prometheus: {scrapeInterval: 30s}")
	return bed.Tidetable(append([]string{"backtest", "--config", bed.ConfigFile(), "--last", "3h"}, args...)...)
}

func backtestJSON[T replayed | []replayed](bed *testbed.Bed, args ...string) (out T) {
	bed.Must(json.Unmarshal([]byte(runBacktest(bed, append(args, "-o", "json")...).OK().Stdout), &out))
	return out
}

// slowStart leaves an HPA clearly behind.
const slowStart = "--set=application-time-to-start=5m"

// surgingApp has 3 days of history, in which 2 cores rise to 8 each day. They last did 2 hours ago.
func surgingApp(bed *testbed.Bed, spec testbed.Spec) *testbed.App {
	spec.Model.CPU = testbed.Square(2, 8, oneDay, time.Now().Add(-2*time.Hour).Truncate(5*time.Minute))
	app := bed.Deploy(spec)
	app.Backfill(threeDays)
	return app
}

func TestBacktestReplaysADeploymentThatIsNotOptedIn(t *testing.T) {
	bed := testbed.New(t)
	surgingApp(bed, testbed.Spec{Name: "web", Replicas: 12, Settings: map[string]string{"targets": "cpu=50%"}, Model: testbed.Model{StartTime: 3 * time.Second}})

	got := backtestJSON[replayed](bed, "deployment/web")
	if start := got.TimeToStart.Duration; got.Targets != "cpu=50%" || start < 7*time.Second || start > 45*time.Second {
		t.Errorf("the targets are %s and the start takes %s; want the annotation's, and about 8s", got.Targets, start)
	}
	if static := got.Outcome(backtest.Static); got.Today != backtest.Static || static.MeanPods != 12 {
		t.Errorf("today is %s, and the fixed count %v; want the 12 that run", got.Today, static.MeanPods)
	}
	// 8 cores at half of a request of 1.
	if ours := got.Outcome(backtest.Tidetable); got.Trusted < 1 || ours.PeakPods < 16 || ours.PeakPods > 19 {
		t.Errorf("trusted %v of the time, with %+v", got.Trusted, ours.Figures)
	}
}

func TestBacktestUsesTheDeploymentsOwnHPA(t *testing.T) {
	bed := testbed.New(t)
	surgingApp(bed, testbed.Spec{Name: "web", Replicas: 3})
	bed.Apply(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: own}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 3
  maxReplicas: 9
  metrics:
  - {type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 80}}}
  - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "5"}}}
  behavior:
    scaleUp:
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
`).OK()

	got := backtestJSON[replayed](bed, "deploy/web", "--set=application-time-to-start=1m")
	// From 3 to 9 a pod at a time, of which the first five leave it short for 5 minutes each.
	if hpa := got.Outcome(backtest.HPA); got.Today != backtest.HPA || hpa.PeakPods != 9 || hpa.Changes != 6 || math.Abs(hpa.MinutesShort-22) > 6 {
		t.Errorf("today is %s, and the HPA gives %+v", got.Today, hpa.Figures)
	}
	if ours := got.Outcome(backtest.Tidetable); ours.PeakPods != 9 || ours.MinutesShort > 5 {
		t.Errorf("raising the minimum gives %+v", ours.Figures)
	}
	if notes := strings.Join(got.Notes, "\n"); !strings.Contains(notes, "External metric") {
		t.Errorf("the notes do not say what was left out:\n%s", notes)
	}
}

func TestBacktestsProposalSurvivesBeingApplied(t *testing.T) {
	bed := testbed.New(t)
	surgingApp(bed, testbed.Spec{Name: "web", Replicas: 12})
	surgingApp(bed, testbed.Spec{Name: "fixed", Replicas: 16})
	bed.Apply(hpaManifest(3, 40, 50)).OK()
	all := backtestJSON[[]replayed](bed, "-n", bed.Namespace, slowStart, "--core-hour-price=0.5", "--set=max-utilization=90%")
	if fixed := all[0].Proposal; fixed.Gain != "Saves" || fixed.Rival.CoreHours != all[0].Outcome(backtest.Static).PodHours || *fixed.SavedCost != fixed.Saving.CoreHours/2 ||
		strings.Join(fixed.Set, " ") != "application-time-to-start=5m max-utilization=90% targets=cpu=auto" {
		t.Errorf("for a fixed count it proposes %+v", fixed)
	}
	if under := all[1].Proposal; under.HPATarget != 90 || strings.Contains(strings.Join(under.Commands, " "), "delete") {
		t.Errorf("under an HPA it proposes %+v", under)
	}
	for _, before := range all {
		for _, command := range before.Proposal.Commands {
			runInShell(t, bed, command).OK()
		}
		_, name, _ := strings.Cut(before.Name, "/")
		after := backtestJSON[replayed](bed, "deployment/"+name)
		if got, want := after.Outcome(backtest.Tidetable).PodHours, before.Proposal.Tidetable.PodHours; math.Abs(got-want) > 0.02*want || after.Targets != "cpu=auto" || after.Today != before.Today {
			t.Errorf("%s takes %g pod-hours at %s, and %g were promised by %q", name, got, after.Targets, want, before.Proposal.Commands)
		}
	}
}

func TestBacktestOfManyGoesPastTheBadOnes(t *testing.T) {
	bed := testbed.New(t)
	bed.Deploy(testbed.Spec{Name: "bare", Edit: func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers = []corev1.Container{testbed.Container("app", "", "")}
	}})
	bed.Deploy(testbed.Spec{Name: "new"})
	surgingApp(bed, testbed.Spec{Name: "web", Replicas: 12, Settings: map[string]string{"tolerance": "lots"}})

	path := filepath.Join(t.TempDir(), "fleet.html")
	got := backtestJSON[[]replayed](bed, "-n", bed.Namespace, slowStart, "--report", path)
	if len(got) != 3 || !strings.Contains(got[0].Error, "no cpu request") || got[1].Error == "" || got[2].Verdict.Finding != backtest.Helps {
		t.Fatalf("got %+v", got)
	}
	if !strings.Contains(strings.Join(got[2].Notes, "\n"), "tidetable.io/tolerance") {
		t.Errorf("the bad annotation is not in the notes: %q", got[2].Notes)
	}
	if page, err := os.ReadFile(path); err != nil || !strings.Contains(string(page), "Skipped: there is no cpu request") || !strings.Contains(string(page), "<img") {
		t.Errorf("the report lacks the chart or the skipped Deployment: %v", err)
	}

	bed.Kubectl("label", "deployment", "web", "bare", "replay="+bed.Namespace).OK()
	table := runBacktest(bed, "-A", "-l", "replay="+bed.Namespace, slowStart).OK()
	if words := strings.Join(strings.Fields(table.Stdout), " "); !strings.Contains(words, "/bare Skipped "+bed.Namespace+"/web Saves") || !strings.Contains(words, "TOTAL") {
		t.Errorf("got\n%s", table.Stdout)
	}

	bed.Prometheus.Inject(testbed.Status(http.StatusForbidden))
	if down := runBacktest(bed, "-n", bed.Namespace); down.Code == 0 || !strings.Contains(down.Stderr, "403") {
		t.Errorf("without Prometheus: exit code %d, and %s", down.Code, down.Stderr)
	}
}

// The API server proxies to no loopback address. So it is shown to understand the path, and then a stand-in serves it.
func TestBacktestReachesPrometheusThroughTheServiceProxyAndWritesNothing(t *testing.T) {
	bed := testbed.New(t)
	surgingApp(bed, testbed.Spec{Name: "web", Replicas: 12})
	bed.Kubectl("create", "service", "clusterip", "prometheus", "--tcp", "9090").OK()
	bed.Apply("apiVersion: v1\nkind: Endpoints\nmetadata: {name: prometheus}").OK()
	args := []string{"deployment/web", slowStart, "--prometheus-url", "http://prometheus." + bed.Namespace + ".svc:9090"}
	prefix := "/api/v1/namespaces/" + bed.Namespace + "/services/http:prometheus:9090/proxy"
	if got := runBacktest(bed, args...); got.Code == 0 || !strings.Contains(got.Stderr, "503") || !strings.Contains(got.Stderr, "check that the Service") {
		t.Errorf("a Service with no pods gives exit code %d, and %s", got.Code, got.Stderr)
	}

	restConfig := restConfigFor(bed, bed.Kubeconfig)
	address, err := url.Parse(restConfig.Host)
	bed.Must(err)
	apiServer := httputil.NewSingleHostReverseProxy(address)
	apiServer.Transport, err = rest.TransportFor(restConfig)
	bed.Must(err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, bed.Prometheus))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.URL.Query().Get("dryRun") != "All" {
			t.Errorf("the backtest sent %s %s", r.Method, r.URL)
		}
		apiServer.ServeHTTP(w, r)
	})
	front := httptest.NewServer(mux)
	defer front.Close()
	got := runBacktest(bed, append(args, "--server", front.URL)...).OK()
	if !strings.Contains(got.Stdout, "/web: Saves") {
		t.Errorf("got\n%s", got.Stdout)
	}
}
