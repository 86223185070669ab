package integration

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestANamespaceSleepsThroughAppliesAndWakes(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Model: steadyCPU(0.3)})
	set := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "db", Replicas: 2, Model: steadyCPU(0.3)})
	addHPA(t, bed, web, 2, 10)
	bed.Prometheus.Inject(testbed.Down)
	applier := startInstall(bed)
	bed.StartWebhook()
	annotateNamespace(bed, "enabled=true", "windows.night="+windowFrom(time.Now().Add(-time.Minute), "at most 0"))
	web.AwaitReplicas(0)
	set.AwaitReplicas(0)
	term.await("status", "web 0/0 Asleep", "3 in 5")
	term.run("show web").says("a pin wakes it", "allows at most 0", "> ceiling 0")
	term.run("show web -o json").says(`"name": "ceiling", "replicas": 0`)
	term.run("outlook").says("TOTAL")

	web.Edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(3)) })
	bed.Must(web.Between(0, 0)())

	term.run("pin web 2 --for 8s").omits("no effect")
	web.AwaitReplicas(2)
	web.AwaitReplicas(0)

	applier.Kill()
	annotateNamespace(bed, "windows.night="+windowFrom(time.Now().Add(-time.Hour), "at most 0"))
	bed.StartApplier()
	web.AwaitReplicas(3)
	set.AwaitReplicas(2)
}

func TestAWorkerSleepsWhileItsQueueIsEmpty(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`queries: {queue: 'max(queue_length{namespace="${namespace}"})'}`)
	var waiting atomic.Int32
	queue := map[string]string{"namespace": bed.Namespace}
	bed.WriteSeries("queue_length", queue, time.Now().Add(-3*oneDay), time.Now().Add(-time.Second), time.Minute, testbed.Flat(0))
	bed.FeedSeries("queue_length", queue, func(time.Time) float64 { return float64(waiting.Load()) })
	worker := bed.Deploy(testbed.Spec{Name: "worker", Settings: brisk("targets", "queue=10", "min-replicas", "0")})
	applier := bed.StartApplier()
	bed.Plan().OK()
	worker.AwaitEvent("Idle", "from 1 to 0")

	applier.Stop()
	applier = bed.StartApplier()
	applier.AwaitReadings(3)
	wantNoEvent(t, worker, "from 0 to")
	waiting.Store(25)
	worker.AwaitReplicas(3)
	waiting.Store(0)
	worker.AwaitReplicas(0)

	bed.Prometheus.Inject(testbed.Down)
	worker.AwaitReplicas(1)
}

func TestReportAndBacktestKnowOfSleep(t *testing.T) {
	bed := testbed.New(t)
	term, now := terminal{t, bed}, time.Now()
	night := fmt.Sprintf("%s for 9h, at most 0", now.Add(-4*time.Hour).UTC().Format(time.RFC3339))
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Model: steadyCPU(2), Settings: brisk("windows", night, "default-replicas", "4")})
	past := threeDays
	past.End, past.Replicas = now.Add(-4*time.Hour), always(4)
	web.Backfill(past)
	planAt(t, bed, now.Add(-5*time.Hour))
	newSteppedApplier(t, bed, config.Default(), func(prom.Query) prom.Reading { return prom.Reading{} }).decide(web, past.End.Add(time.Second))
	web.AwaitReplicas(0)
	bed.Plan().OK()
	if plan := wantFlatPlan(t, bed, web, 3); !plan.Trusted {
		t.Errorf("sleep cost the forecast its trust: %s", plan.Why)
	}
	// It ran for one hour with no applier, and slept for four.
	term.run("report web").says("slept 100%", "not in charge for", "less than a replay").omits("gaps")
	window := fmt.Sprintf("windows=daily %s for 6h, at most 0", now.Add(-12*time.Hour).UTC().Format("15:04"))
	term.run("backtest deployment/web --last 12h --config "+bed.ConfigFile(), "--set", window).says("A window lets it sleep")
}
