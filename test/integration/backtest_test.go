package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tidetable/tidetable/internal/applier"
	"github.com/tidetable/tidetable/internal/backtest"
	"github.com/tidetable/tidetable/internal/config"
	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/store"
	"github.com/tidetable/tidetable/internal/usage"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// replayed is what `backtest -o json` prints of one Deployment.
type replayed struct {
	Name, Targets, Error string
	Notes                []string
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
	const day = 24 * time.Hour
	spec.Model.CPU = testbed.Square(2, 8, day, time.Now().Add(-2*time.Hour).Truncate(5*time.Minute))
	app := bed.Deploy(spec)
	app.Backfill(testbed.History{Span: 3 * day, Every: 30 * time.Second})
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
	if words := strings.Join(strings.Fields(table.Stdout), " "); !strings.Contains(words, "/bare Skipped "+bed.Namespace+"/web Helps") {
		t.Errorf("got\n%s", table.Stdout)
	}

	bed.Prometheus.Inject(testbed.Status(http.StatusForbidden))
	if down := runBacktest(bed, "-n", bed.Namespace); down.Code == 0 || !strings.Contains(down.Stderr, "403") {
		t.Errorf("without Prometheus: exit code %d, and %s", down.Code, down.Stderr)
	}
}

func bedRESTConfig(bed *testbed.Bed) *rest.Config {
	restConfig, err := clientcmd.BuildConfigFromFlags("", bed.Kubeconfig)
	bed.Must(err)
	restConfig.QPS = -1
	return restConfig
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

	restConfig := bedRESTConfig(bed)
	address, err := url.Parse(restConfig.Host)
	bed.Must(err)
	apiServer := httputil.NewSingleHostReverseProxy(address)
	apiServer.Transport, err = rest.TransportFor(restConfig)
	bed.Must(err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, bed.Prometheus))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("the backtest sent %s %s", r.Method, r.URL)
		}
		apiServer.ServeHTTP(w, r)
	})
	front := httptest.NewServer(mux)
	defer front.Close()
	got := runBacktest(bed, append(args, "--server", front.URL)...).OK()
	if !strings.Contains(got.Stdout, "Prediction helps") {
		t.Errorf("got\n%s", got.Stdout)
	}
}

// scheduledAndUnforeseen is 4 days of requests that surge at 22:45, and on the last evening at 23:25 too.
func scheduledAndUnforeseen() (samples []forecast.Sample) {
	end := time.Now().UTC().Truncate(24 * time.Hour)
	for at := end.AddDate(0, 0, -4); !at.After(end); at = at.Add(time.Minute) {
		load, minute := 200.0, at.Hour()*60+at.Minute()-22*60
		switch {
		case minute >= 45 && minute < 60:
			load = 650
		case minute >= 85 && minute < 95 && end.Sub(at) < time.Hour:
			load = 450 + 30*float64(minute-85)
		}
		samples = append(samples, forecast.Sample{Time: at, Value: load})
	}
	return samples
}

func TestApplierAndBacktestDecideAlike(t *testing.T) {
	bed := testbed.New(t)
	cfg := config.Default()
	cfg.Queries = map[string]string{"requests": "unused"}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: map[string]string{
		"enabled": "true", "targets": "requests=90", "default-replicas": "3", "application-time-to-start": "2m", "scale-down-limit": "2/1m",
	}})
	samples := scheduledAndUnforeseen()
	r, err := backtest.Run(t.Context(), backtest.Scenario{
		Settings: settings.Parse(web.Get().Annotations, cfg.Install()), Last: 90 * time.Minute,
		Measures: []backtest.Measure{{Name: "requests", Samples: samples, Request: 90 / 0.7}},
	}, nil)
	bed.Must(err)
	want := r.Outcome(backtest.Tidetable)
	if want.Changes < 8 {
		t.Fatalf("the backtest changes the count only %d times", want.Changes)
	}

	kube, err := client.New(bedRESTConfig(bed), client.Options{})
	bed.Must(err)
	var tick int
	a := applier.New(applier.Options{
		Kube: kube, Config: cfg, Interval: backtest.Tick, Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return r.At(tick) },
		Live: func(context.Context, []usage.Query) []usage.Reading {
			var lastMinute float64
			for back := 1; back <= 4; back++ {
				lastMinute += r.Demand[max(0, tick-back)] * 90 / 0.7 / 4
			}
			return []usage.Reading{{Total: lastMinute}}
		},
	})
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(web.Get())}
	plans, got := r.Plans, []int32{}
	for tick = range want.Replicas {
		for ; len(plans) > 0 && !plans[0].PlannedAt.After(r.At(tick)); plans = plans[1:] {
			record, err := store.Ensure(t.Context(), kube, kube, web.Get(), nil)
			bed.Must(err)
			bed.Must(record.Publish(t.Context(), kube, &plans[0]))
		}
		a.Measure(t.Context())
		bed.Eventually(func() error {
			result, err := a.Reconcile(t.Context(), request)
			if err == nil && result.RequeueAfter < time.Second {
				err = fmt.Errorf("the applier wants to try again in %s", result.RequeueAfter)
			}
			return err
		})
		if got = append(got, web.Replicas()); tick > 0 && got[tick] != got[tick-1] {
			web.AwaitRollout()
		}
	}
	if !slices.Equal(got, want.Replicas) {
		t.Errorf("by tick, the applier set\n%v\nand the backtest\n%v", got, want.Replicas)
	}
}
