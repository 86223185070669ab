//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

// Prometheus must scrape pods by their prometheus.io annotations.
func TestAGuardBuysLatencyOnRealPods(t *testing.T) {
	steadyLoads.join(t)
	w := ward{realcluster.Connect(t), t}
	const series = `{namespace="${namespace}"\}[30s]))`
	w.Install("trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s",
		`queries.latency=sum(rate(work_seconds_sum`+series+`/sum(rate(work_seconds_count`+series)
	// With its limit at its request, a pod queues more the fuller it is. Three of them are 85% full, which takes the owner's leave.
	app := realcluster.Server("web", 5*time.Millisecond, "100m", "100m")
	w.Deploy(app)
	w.patch(app.Name, `{"template":{"metadata":{"annotations":{"prometheus.io/scrape":"true","prometheus.io/port":"8080"}}}}`)
	watch := w.admit(app, 4, "tidetable.io/targets=cpu=auto", "tidetable.io/max-utilization=90%", "tidetable.io/seasonalities=60s")
	requests := w.StartLoad(app.Name, steady(49), 45*time.Minute)
	measure := func(what string) (replicas int32, latency time.Duration) {
		from, to := time.Now(), time.Now().Add(90*time.Second)
		replicas, _ = realcluster.Fewest(watch.Between(from, to))
		latency = meanLatency(requests.Between(from, to))
		note(fmt.Sprintf("RESULT %s: %d replicas, and a mean latency of %s", what, replicas, latency.Round(time.Millisecond)))
		return replicas, latency
	}
	w.Await("a trusted schedule of 3", 20*time.Minute, func() bool { return watch.Now().Trusted() && watch.Now().Replicas == 3 })
	_, before := measure("with no guard")

	limit := before / 2
	w.Kubectl("annotate", "deployment/"+app.Name, fmt.Sprintf("tidetable.io/guard=latency<%.3f", limit.Seconds()))
	w.wantWarning(app.Name, "GuardBroken")
	w.Await("a schedule under the guard's ceiling", 5*time.Minute, func() bool {
		now := watch.Now()
		return now.Trusted() && now.Plan.Targets[0].Auto.Guarded && now.Ready > 3
	})
	if replicas, after := measure(fmt.Sprint("with a guard of ", limit.Round(time.Millisecond))); replicas < 4 || after >= before*3/4 {
		t.Errorf("the guard left %d replicas and %s, from 3 and %s", replicas, after, before)
	}
}

func meanLatency(seconds []load.Second) time.Duration {
	var all []float64
	for _, second := range seconds {
		all = append(all, second.Milliseconds...)
	}
	return time.Duration(stat.Mean(all, nil) * float64(time.Millisecond))
}
