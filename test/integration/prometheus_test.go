package integration

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

var sampleValue = regexp.MustCompile(`(\[[\d.]+,)"[^"]*"\]`)

func everyValue(value string) testbed.Fault {
	return testbed.Rewrite(func(reply string) string { return sampleValue.ReplaceAllString(reply, `$1"`+value+`"]`) })
}

func TestBadRepliesAtThePeakRemoveNoPod(t *testing.T) {
	for name, c := range map[string]struct {
		fault testbed.Fault
		says  string
	}{
		"unreachable": {testbed.Down, "check prometheus.url"},
		"empty":       {testbed.Empty, "no fresh number for 4 of 4 pods"},
		"NaN":         {everyValue("NaN"), "no fresh number"},
		"Thanos":      {testbed.Partial, "partial"},
		"VictoriaMetrics": {testbed.Rewrite(func(reply string) string {
			return strings.Replace(reply, `"status":"success"`, `"status":"success","isPartial":true`, 1)
		}), "partial"},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk(), Model: steadyCPU(2.6)})
			bed.StartApplier()
			awaitHold(t, bed, web, "")

			bed.Prometheus.Inject(c.fault)
			web.AwaitEvent("UsageUnknown", c.says)
			setCPU(web, 0.3)
			web.StaysAt(4, 5*time.Second)
			bed.Plan()
			if s := planOf(t, bed, web); s.Trusted || s.Why == "" {
				t.Errorf("want an untrusted schedule that says why:\n%s", s.Text())
			}
			bed.Prometheus.Inject(nil)
			web.AwaitReplicas(2)
		})
	}
}

func TestZerosAfterAnOutageRemoveNoPod(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk(), Model: steadyCPU(2.6)})
	bed.StartApplier()
	awaitHold(t, bed, web, "")
	bed.Prometheus.Inject(testbed.Down)
	awaitHold(t, bed, web, decide.UsageUnknown)
	before := web.Replicas()
	bed.Prometheus.Inject(everyValue("0"))
	web.StaysAt(max(4, before), pastTheDelay)
}

func TestAnUpstreamOutageLeavesTheScheduleStanding(t *testing.T) {
	bed := testbed.New(t)
	began := time.Now().Add(-50 * time.Minute)
	daily := testbed.Sine(1, 4.6, oneDay, time.Now())
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 9, Settings: brisk(), Model: testbed.Model{CPU: func(at time.Time) float64 {
		if at.After(began) {
			return 0.02
		}
		return daily(at)
	}}})
	web.Backfill(testbed.History{Span: 7 * oneDay, Every: 30 * time.Second})
	bed.Plan().OK()
	wantFlatPlan(t, bed, web, 7)
	bed.StartApplier()
	web.AwaitReplicas(7)
	web.StaysAt(7, 4*time.Second)
}

func TestWithPrometheusDownTheMetricsAPIStandsIn(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: testbed.Model{CPU: testbed.Flat(2.6), MetricsAPI: true}})
	bed.Prometheus.Inject(testbed.Down)
	bed.StartApplier()
	web.AwaitReplicas(4)
	web.AwaitEvent("PrometheusUnavailable", "metrics API")
	setCPU(web, 0.3)
	web.AwaitReplicas(1)
}

func TestASharedStoreWithSlowScrapes(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk()})
	pod := strings.TrimSpace(bed.Kubectl("get", "pods", "-o", "jsonpath={.items[0].metadata.name}").OK().Stdout)
	from := time.Now().Add(-3 * oneDay)
	for cluster, cores := range map[string]float64{"ours": 1.9, "theirs": 8} {
		labels := map[string]string{"namespace": bed.Namespace, "pod": pod, "container": "app", "cluster": cluster}
		bed.WriteSeries("container_cpu_usage_seconds_total", labels, from, time.Now(), time.Minute,
			func(at time.Time) float64 { return cores * at.Sub(from).Seconds() })
	}
	// The first two tries of every query are turned away.
	var tries atomic.Int32
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		if status := []int{0, http.StatusTooManyRequests, http.StatusServiceUnavailable}[tries.Add(1)%3]; status != 0 {
			w.WriteHeader(status)
			return
		}
		prometheus.ServeHTTP(w, r)
	})
	bed.Configure("prometheus: {matchers: {cluster: ours}}")
	bed.Plan().OK()
	wantFlatPlan(t, bed, web, 3)

	// The applier would take minutes to count this pod as warm, so its reading is checked directly.
	cfg, err := config.Load(bed.ConfigFile())
	bed.Must(err)
	client, err := prom.New(cfg)
	bed.Must(err)
	query := prom.Query{Ref: workload.Ref{Kind: workload.Deployment, Namespace: bed.Namespace, Name: "web"}, Measure: workload.Measure{Target: "cpu"}, Pods: []string{pod}}
	if live := client.Live(t.Context(), []prom.Query{query})[0]; live.Scrape != time.Minute || math.Abs(live.ByPod(query)[pod].Total-1.9) > 0.01 {
		t.Errorf("want 1.9 cores, scraped every minute; got %+v", live)
	}
}

func TestSecretsReachNoLogEventOrConfigMap(t *testing.T) {
	bed := testbed.New(t)
	const secret = "s3cr3t-t0k3n"
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.3)})
	bed.Configure(fmt.Sprintf("prometheus: {params: {key: %s}, http: {authorization: {credentials_file: %s}}}", secret, bed.WriteFile("token", secret)))
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	applier := bed.StartApplier()
	web.AwaitEvent("UsageUnknown", "401", "check the credentials")
	refused := bed.Plan()
	bed.Prometheus.Inject(testbed.Down)
	dropped := bed.Plan()
	if refused.Code == 0 || dropped.Code == 0 {
		t.Error("a run that could read no history succeeded")
	}
	if got := bed.Prometheus.Requests()[0].Header.Get("Authorization"); got != "Bearer "+secret {
		t.Errorf("the token was not sent: %q", got)
	}
	for place, text := range map[string]string{
		"the applier's log": applier.Log(), "the planner's log": refused.Stderr + dropped.Stderr,
		"an object": bed.Kubectl("get", "events,configmaps", "-o", "yaml").OK().Stdout,
	} {
		if strings.Contains(text, secret) {
			t.Errorf("the secret is in %s:\n%s", place, text)
		}
	}
}
