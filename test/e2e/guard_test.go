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

// Prometheus must scrape pods by their prometheus.io annotations. It joins no lane, since its pods request most of 2 cores.
func TestOneGuardSuitsTwoServicesOnRealPods(t *testing.T) {
	c := testCluster{realcluster.Connect(t), t}
	const (
		objective = 250 * time.Millisecond
		slowFor   = 3 * time.Minute
		// The load is 245m, for which an HPA at 70% of 100m runs so many pods.
		hpaReplicas = 4
	)
	c.Install("trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", realcluster.LatencyQuery)
	slowFrom := time.Now().Add(13 * time.Minute)
	// A lock keeps a pod of the first to 10 requests a second, which is half of its request.
	services := []struct {
		name     string
		hold     time.Duration
		replicas int
		load     realcluster.Load
		watch    *realcluster.Watch
	}{{name: "locked", hold: 90 * time.Millisecond, replicas: 5}, {name: "roomy", replicas: 3}}
	for i := range services {
		s := &services[i]
		app := realcluster.Server(s.name, 5*time.Millisecond, "100m", "500m")
		app.Args = append(app.Args, fmt.Sprint("-hold=", s.hold), fmt.Sprint("-slow-from=", slowFrom.Unix()), fmt.Sprint("-slow-for=", slowFor))
		c.Deploy(app)
		c.Kubectl("scale", "deployment/"+s.name, fmt.Sprint("--replicas=", s.replicas))
		c.Scrape(s.name)
		s.load, s.watch = c.StartLoad(s.name, steady(49), 35*time.Minute), c.Watch(s.name, load.Wave{})
	}
	// Each has some minutes of history before it opts in.
	services[1].load.Between(time.Now(), time.Now().Add(4*time.Minute))
	for _, s := range services {
		optIn(c.Cluster, s.name, "tidetable.io/targets=cpu=auto", fmt.Sprint("tidetable.io/guard=latency<", objective.Seconds()),
			"tidetable.io/seasonalities=60s", "tidetable.io/default-replicas=1")
	}

	measure := func(when string, to time.Time) (counts []int32) {
		for _, s := range services {
			from := to.Add(-2 * time.Minute)
			latency := meanLatency(s.load.Between(from, to))
			replicas, _ := realcluster.Fewest(s.watch.Between(from, to))
			note(fmt.Sprintf("RESULT %s, %s: %d replicas, and a mean latency of %s; %s", s.name, when, replicas, latency.Round(time.Millisecond), s.watch.Now().Plan.Targets[0].Limit()))
			if latency >= objective {
				t.Errorf("%s, %s has a mean latency of %s", when, s.name, latency)
			}
			counts = append(counts, replicas)
		}
		return counts
	}
	before := measure("before the slow dependency", slowFrom)
	if before[0] <= hpaReplicas || before[1] >= hpaReplicas {
		t.Errorf("they run %v replicas, where an HPA runs %d of each", before, hpaReplicas)
	}
	if after := measure("after it", slowFrom.Add(slowFor+7*time.Minute)); after[0] > before[0] || after[1] > before[1] {
		t.Errorf("a slow dependency took them from %v replicas to %v", before, after)
	}
	for _, s := range services {
		c.wantWarning(s.name, "GuardUnexplained")
	}
}

func meanLatency(seconds []load.Second) time.Duration {
	var all []float64
	for _, second := range seconds {
		all = append(all, second.Milliseconds...)
	}
	return time.Duration(stat.Mean(all, nil) * float64(time.Millisecond))
}
