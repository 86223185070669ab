package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A guardedApp has run 10 pods for three days, at 4 to 8 cores and 100 requests a second for each. It is at 6 now.
type guardedApp struct {
	*testbed.App
	// milliseconds is its latency from now on.
	milliseconds atomic.Int32
}

func deployGuarded(bed *testbed.Bed, targets string, slowAbove float64) *guardedApp {
	bed.Configure(`queries: {latency: 'max(latency_seconds{namespace="${namespace}"})', rps: 'sum(rps{namespace="${namespace}"})'}`)
	labels, cores := map[string]string{"namespace": bed.Namespace}, testbed.Sine(4, 8, oneDay, time.Now().Add(-6*time.Hour))
	rps := func(at time.Time) float64 { return 100 * cores(at) }
	app := &guardedApp{App: bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("targets", targets, "guard", "latency<0.25"), Model: testbed.Model{CPU: cores}})}
	past := threeDays
	past.Replicas = always(10)
	app.Backfill(past)
	bed.BackfillSeries("latency_seconds", labels, past.Span, func(at time.Time) float64 { return 0.25 * math.Pow(cores(at)/10/slowAbove, 4) })
	bed.BackfillSeries("rps", labels, past.Span, rps)
	app.milliseconds.Store(100)
	bed.FeedSeries("latency_seconds", labels, func(time.Time) float64 {
		if ms := app.milliseconds.Load(); ms > 0 {
			return float64(ms) / 1000
		}
		return math.NaN()
	})
	bed.FeedSeries("rps", labels, rps)
	return app
}

func wantLimit(t *testing.T, g *schedule.Guard, evidence schedule.Evidence, limit float64) {
	t.Helper()
	if g == nil || g.Evidence != evidence || math.Abs(g.Limit/limit-1) > 0.03 {
		t.Fatalf("the guard is %+v, want %s at %g", g, evidence, limit)
	}
}

func TestTheFirstPlanIsUnderTheLimitThatHistoryShows(t *testing.T) {
	bed := testbed.New(t)
	term, web := terminal{t, bed}, deployGuarded(bed, "cpu=auto", 0.5)
	bed.Plan().OK()
	wantLimit(t, planOf(t, bed, web.App).Targets[0].Guard, schedule.Measured, 0.5)
	startInstall(bed)
	bed.Eventually(web.Between(13, 15))
	term.await("show web", "latency<0.25 has a measured limit")

	page := filepath.Join(t.TempDir(), "web.html")
	term.run("show web --report " + page)
	if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "latency&lt;0.25 has a measured limit") {
		t.Errorf("the page lacks the guard: %v", err)
	}
	got := backtestJSON[replayed](bed, "deployment/web")
	if ours, theirs := got.Outcome(backtest.Tidetable).GuardMet, got.Outcome(backtest.HPA).GuardMet; ours == nil || *ours < 0.99 || *theirs > 0.1 {
		t.Errorf("the replay gives %+v", got.Outcomes)
	}
}

func TestReportGivesTheShareThatMetTheGuard(t *testing.T) {
	bed := testbed.New(t)
	deployGuarded(bed, "cpu=auto", 0.7)
	planSince(t, bed, time.Now().Add(-12*time.Hour), 2*time.Hour)
	// Load was above 7 cores for 8 of those 12 hours.
	var got struct{ Items []struct{ GuardMet float64 } }
	bed.Must(json.Unmarshal([]byte(bed.Tidetable("report", "-o", "json").OK().Stdout), &got))
	if met := got.Items[0].GuardMet; met < 0.1 || met > 0.35 {
		t.Errorf("%g of demand met the guard", met)
	}
	terminal{t, bed}.run("report").says("of demand met the guard")
}

func TestABreakThatLoadDoesNotExplainBuysNoPods(t *testing.T) {
	bed := testbed.New(t)
	web := deployGuarded(bed, "cpu=auto", 2)
	bed.Plan().OK()
	wantLimit(t, planOf(t, bed, web.App).Targets[0].Guard, schedule.LowerBound, 0.83)
	applier := startInstall(bed)
	web.AwaitReplicas(8)

	web.milliseconds.Store(2000)
	web.AwaitEvent("Warning GuardUnexplained", "latency<0.25", "no pods are added")
	applier.AwaitReadings(pastTheDelay.Seconds())
	bed.Must(web.Between(8, 8)())
	wantNoEvent(t, web.App, "GuardBroken")

	web.milliseconds.Store(0)
	web.AwaitEvent("Warning GuardUnknown", "pods get no fuller")
}

func TestABreakAboveWhatHasHeldIsAnsweredAtOnce(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`queries: {latency: 'max(latency_seconds{namespace="${namespace}"})'}`)
	var milliseconds atomic.Int32
	bed.FeedSeries("latency_seconds", map[string]string{"namespace": bed.Namespace}, func(time.Time) float64 { return float64(milliseconds.Load()) / 1000 })
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("targets", "cpu=auto", "guard", "latency<0.25"), Model: steadyCPU(6.8)})
	applier := startInstall(bed)
	applier.AwaitReadings(pastTheDelay.Seconds())

	milliseconds.Store(400)
	web.AwaitEvent("Warning GuardBroken", "latency<0.25")
	bed.Eventually(web.Between(12, 14))
	milliseconds.Store(100)
	bed.Eventually(func() error {
		if status, _ := recordOf(t, bed, web).Status(); status.Broke.Load == 0 {
			return fmt.Errorf("the status has no break: %+v", status)
		}
		return nil
	})
	applier.Stop()
	bed.StartApplier().AwaitReadings(pastTheDelay.Seconds())
	bed.Must(web.Between(12, 14)())
}

func TestANamedQueryLearnsWhatAPodCanTake(t *testing.T) {
	bed := testbed.New(t)
	term, web := terminal{t, bed}, deployGuarded(bed, "rps=auto", 0.5)
	bed.Plan().OK()
	wantLimit(t, planOf(t, bed, web.App).Targets[0].Guard, schedule.Measured, 50)
	startInstall(bed)
	bed.Eventually(web.Between(13, 16))
	term.await("show web", "has a measured limit", "of rps a pod")
	got := backtestJSON[replayed](bed, "deployment/web")
	if met := got.Outcome(backtest.Tidetable).GuardMet; met == nil || *met < 0.99 {
		t.Errorf("in the replay, the share that met the guard is %v", met)
	}
}

// chartQueries returns a function that runs one of the chart's named queries for a workload.
func chartQueries(bed *testbed.Bed) func(query, workload string) model.Vector {
	var values struct{ Queries map[string]string }
	bed.Must(yaml.Unmarshal([]byte(bed.Helm("show", "values", testbed.Path("manifests/chart")).OK().Stdout), &values))
	return func(query, workload string) model.Vector {
		fill := strings.NewReplacer("${namespace}", bed.Namespace, "${deployment}", workload, "${pods}", workload+"-.*", "${matchers}", "")
		return bed.Query(fill.Replace(values.Queries[query]), time.Now())
	}
}

func TestTheChartsLatencyQueriesAllowForLowTraffic(t *testing.T) {
	bed := testbed.New(t)
	queries, began := chartQueries(bed), time.Now().Add(-time.Hour)
	for name, rps := range map[string]float64{"busy": 10, "quiet": 0.1} {
		for source, s := range map[string]struct {
			metric string
			second float64
			labels map[string]string
		}{
			"http":  {"http_request_duration_seconds", 1, map[string]string{"namespace": bed.Namespace, "pod": name + "-1"}},
			"nginx": {"nginx_ingress_controller_request_duration_seconds", 1, map[string]string{"exported_namespace": bed.Namespace, "exported_service": name}},
			"istio": {"istio_request_duration_milliseconds", 1000, map[string]string{"reporter": "destination", "destination_workload_namespace": bed.Namespace, "destination_workload": name}},
		} {
			count := func(share float64) testbed.Curve {
				return func(at time.Time) float64 { return share * rps * at.Sub(began).Seconds() }
			}
			bed.BackfillSeries(s.metric+"_count", s.labels, 10*time.Minute, count(1))
			for bound, share := range map[float64]float64{0.1: 0.9, 0.3: 1, math.Inf(1): 1} {
				labels := maps.Clone(s.labels)
				labels["le"] = fmt.Sprint(bound * s.second)
				bed.BackfillSeries(s.metric+"_bucket", labels, 10*time.Minute, count(share))
			}
			latency, rate := queries(source+"-latency", name), queries(source+"-rps", name)
			if len(rate) != 1 || math.Abs(float64(rate[0].Value)/rps-1) > 0.01 {
				t.Errorf("%s-rps gives %v, want %g", source, rate, rps)
			}
			if name == "quiet" && len(latency) > 0 || name == "busy" && (len(latency) != 1 || math.Abs(float64(latency[0].Value)-0.2) > 0.001) {
				t.Errorf("%s-latency gives %v for the %s service", source, latency, name)
			}
		}
	}
}
