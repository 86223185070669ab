package integration

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

const workerQueries = `queries: {jobs: 'sum(jobs{namespace="${namespace}",consumer="${deployment}"})', queue: 'sum(queue{namespace="${namespace}",consumer="${deployment}"})'}`

func TestAWorkerLearnsItsCapacityAndDrainsItsBacklog(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(workerQueries)
	term, labels := terminal{t, bed}, map[string]string{"namespace": bed.Namespace, "consumer": "worker"}
	app := bed.Deploy(testbed.Spec{Name: "worker", Replicas: 10, Settings: brisk("targets", "jobs=auto", "backlog", "queue within 1m"), Model: steadyCPU(1)})
	past := threeDays
	past.Replicas = always(10)
	app.Backfill(past)
	// Ten pods finish 50 jobs a second. 18 come, but 52 for an hour of each day, which last ended five hours ago.
	rush := time.Now().Add(-6*time.Hour - 3*oneDay)
	arrivals := func(at time.Time) float64 {
		if at.Sub(rush)%oneDay < time.Hour {
			return 52
		}
		return 18
	}
	var queued float64
	bed.BackfillSeries("jobs", labels, past.Span, arrivals)
	bed.BackfillSeries("queue", labels, past.Span, func(at time.Time) float64 {
		queued = max(0, queued+30*(arrivals(at)-50))
		return queued
	})
	var waiting atomic.Int32
	bed.FeedSeries("jobs", labels, arrivals)
	bed.FeedSeries("queue", labels, func(time.Time) float64 { return float64(waiting.Load()) })

	planSince(t, bed, time.Now().Add(-8*time.Hour), 4*time.Hour)
	bed.Plan().OK()
	if target := planOf(t, bed, app).Targets[0]; target.Backlog.Evidence != schedule.Measured || math.Abs(target.Request-5) > 0.1 {
		t.Fatalf("a pod does %g, by %+v", target.Request, target.Backlog)
	}
	startInstall(bed)
	app.AwaitReplicas(4)
	term.await("show worker", "as full pods did while work waited")
	waiting.Store(1800)
	app.AwaitReplicas(10)
	waiting.Store(0)
	app.AwaitReplicas(4)

	var got struct {
		Items []struct{ StartedInTime float64 }
	}
	bed.Must(json.Unmarshal([]byte(bed.Tidetable("report", "-o", "json").OK().Stdout), &got))
	if share := got.Items[0].StartedInTime; share < 0.75 || share > 0.9 {
		t.Errorf("%g started in time, where the last 35 minutes of the rush did not", share)
	}
	replay := backtestJSON[replayed](bed, "deployment/worker")
	if ours := replay.Outcome(backtest.Tidetable); ours.StartedInTime == nil || *ours.StartedInTime < 1 || ours.MeanPods > 5 {
		t.Errorf("the replay gives %+v", ours.Figures)
	}
}

func TestWorkloadsShareARequestForANamedQuery(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`queries: {jobs: 'jobs{namespace="${namespace}",consumer="${deployment}"} # a second', three: 'scalar(vector(3))'}`)
	apps := map[int32]*testbed.App{}
	for _, jobs := range []int32{2, 4, 5} {
		name := fmt.Sprint("worker", jobs)
		bed.FeedSeries("jobs", map[string]string{"namespace": bed.Namespace, "consumer": name}, testbed.Flat(float64(jobs)))
		apps[jobs] = bed.Deploy(testbed.Spec{Name: name, Settings: brisk("targets", "jobs=1")})
	}
	lacking := bed.Deploy(testbed.Spec{Name: "lacking", Settings: brisk("targets", "jobs=1")})
	scalars := []*testbed.App{bed.Deploy(testbed.Spec{Name: "a", Settings: brisk("targets", "three=1")}), bed.Deploy(testbed.Spec{Name: "b", Settings: brisk("targets", "three=1")})}
	bed.StartApplier()
	for jobs, app := range apps {
		app.AwaitReplicas(jobs)
	}
	for _, app := range scalars {
		app.AwaitReplicas(3)
	}
	lacking.AwaitEvent("Warning UsageUnknown", "gives no number", `consumer="lacking"`)
	bed.Eventually(func() error {
		var last string
		for _, request := range bed.Prometheus.Requests() {
			if query := request.Form.Get("query"); strings.Contains(query, "jobs{") {
				last = query
			}
		}
		if strings.Count(last, "jobs{") != 4 {
			return fmt.Errorf("the last request was %s", last)
		}
		return nil
	})
}

func TestTheChartsQueueQueries(t *testing.T) {
	bed := testbed.New(t)
	queries, began, ns := chartQueries(bed), time.Now().Add(-time.Hour), bed.Namespace
	growing := func(rate float64) testbed.Curve {
		return func(at time.Time) float64 { return rate * at.Sub(began).Seconds() }
	}
	pod := map[string]string{"namespace": ns, "pod": "w-1"}
	for source, c := range map[string]struct {
		labels map[string]string
		series map[string]testbed.Curve
	}{
		"kafka":    {map[string]string{"topic": ns + ".w", "consumergroup": "w"}, map[string]testbed.Curve{"kafka_topic_partition_current_offset": growing(5), "kafka_consumergroup_lag": testbed.Flat(7)}},
		"rabbitmq": {map[string]string{"vhost": ns, "queue": "w"}, map[string]testbed.Curve{"rabbitmq_detailed_queue_exchange_messages_published_total": growing(5), "rabbitmq_detailed_queue_messages_ready": testbed.Flat(7)}},
		"sqs":      {map[string]string{"dimension_QueueName": ns + "_w"}, map[string]testbed.Curve{"aws_sqs_number_of_messages_sent_sum": testbed.Flat(1500), "aws_sqs_approximate_number_of_messages_visible_average": testbed.Flat(7)}},
		"nats":     {map[string]string{"stream_name": ns + "_w", "is_consumer_leader": "true"}, map[string]testbed.Curve{"jetstream_stream_last_seq": growing(5), "jetstream_consumer_num_pending": testbed.Flat(7)}},
		"vllm":     {pod, map[string]testbed.Curve{"vllm:request_success_total": growing(4), "vllm:num_requests_running": growing(1), "vllm:num_requests_waiting": testbed.Flat(7)}},
		"sglang":   {pod, map[string]testbed.Curve{"sglang:num_requests_total": growing(4), "sglang:num_running_reqs": growing(1), "sglang:num_queue_reqs": testbed.Flat(7)}},
	} {
		for metric, curve := range c.series {
			bed.BackfillSeries(metric, c.labels, 10*time.Minute, curve)
		}
		for name, want := range map[string]float64{source + "-jobs": 5, source + "-queue": 7} {
			if got := queries(name, "w"); len(got) != 1 || math.Abs(float64(got[0].Value)-want) > 0.01 {
				t.Errorf("%s gives %v, want %g", name, got, want)
			}
		}
	}
}
