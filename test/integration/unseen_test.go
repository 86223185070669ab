package integration

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func limitedToItsRequest() corev1.Container {
	c := testbed.Container("app", "1", "1Gi")
	c.Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	return c
}

// seeingOnly has Prometheus answer as if it scraped only some pods.
func seeingOnly(pods []string) testbed.Fault {
	return func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		r.Header.Del("Accept-Encoding")
		whole := httptest.NewRecorder()
		prometheus.ServeHTTP(whole, r)
		var reply struct {
			Status string `json:"status"`
			Data   struct {
				ResultType string            `json:"resultType"`
				Result     []json.RawMessage `json:"result"`
			} `json:"data"`
		}
		if err := json.Unmarshal(whole.Body.Bytes(), &reply); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		reply.Data.Result = slices.DeleteFunc(reply.Data.Result, func(series json.RawMessage) bool {
			return !slices.ContainsFunc(pods, func(pod string) bool { return strings.Contains(string(series), pod) })
		})
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func TestPodsThatPrometheusMissesAreStillDemand(t *testing.T) {
	bed := testbed.New(t)
	var seen []string
	deploy := func(name string, metricsAPI bool) *testbed.App {
		app := bed.Deploy(testbed.Spec{
			Name: name, Replicas: 4, Settings: brisk(), Edit: withContainers(limitedToItsRequest()), Model: testbed.Model{CPU: testbed.Flat(2.6), MetricsAPI: metricsAPI},
		})
		pods := bed.Kubectl("get", "pods", "-l", "app="+app.Get().Spec.Template.Labels["app"], "-o", "jsonpath={.items[*].metadata.name}").OK().Stdout
		seen = append(seen, strings.Fields(pods)[:2]...)
		return app
	}
	web, blind := deploy("web", true), deploy("blind", false)
	bed.Prometheus.Inject(seeingOnly(seen))
	bed.StartApplier()
	setCPU(web, 10)
	setCPU(blind, 10)
	// 13 pods are within tolerance of 10 cores.
	bed.Eventually(web.Between(13, 20))
	web.AwaitEvent("PrometheusUnavailable", "no series for")
	// With no metrics API, the two that are seen stand for the two that are not.
	bed.Eventually(blind.Between(7, 20))
}

func TestAWorkerWithWorkInProgressStaysAwake(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`queries: {queue: 'max(queue_length{namespace="${namespace}"})'}`)
	queue := map[string]string{"namespace": bed.Namespace}
	bed.WriteSeries("queue_length", queue, time.Now().Add(-3*oneDay), time.Now().Add(-time.Second), time.Minute, testbed.Flat(0))
	bed.FeedSeries("queue_length", queue, testbed.Flat(0))
	workers := map[*testbed.App]int32{}
	for name, targets := range map[string]string{"both": "queue=100,cpu=70%", "queue": "queue=100"} {
		worker := bed.Deploy(testbed.Spec{Name: name, Model: steadyCPU(0.02), Settings: brisk("targets", targets, "min-replicas", "0")})
		worker.Backfill(threeDays)
		setCPU(worker, 0.69)
		workers[worker] = 1
	}
	bed.Plan().OK()
	bed.StartApplier().AwaitReadings(3)
	allStay(bed, 2*pastTheDelay, workers)
	for worker := range workers {
		setCPU(worker, 0.02)
		worker.AwaitEvent("Idle", "from 1 to 0")
	}
}

func TestAutoKeepsRoomUnderTheCPULimit(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("targets", "cpu=auto"), Edit: withContainers(limitedToItsRequest()), Model: steadyCPU(7)})
	past := threeDays
	past.Replicas = always(10)
	web.Backfill(past)
	bed.Plan().OK()
	// At 90% it would be 8 pods, which a step of 30% to 9.1 cores would leave short.
	wantFlatPlan(t, bed, web, 10)
	startInstall(bed)
	terminal{t, bed}.await("status", "web 10/10 Scheduled")
	setCPU(web, 9.1)
	bed.Eventually(web.Between(12, 16))
}
