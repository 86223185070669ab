//go:build e2e

// Package e2e tests the image and the chart on the cluster of the current kubeconfig, with real pods.
package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

// At 5 ms a request, a peak of 43 to 56 a second fills 3 pods of 100m and needs 4 to keep to 70%. The trough needs 1.
const defaultReplicas, neededAtPeak, plannedAtPeak, mostAtTrough = 6, 3, 4, 2

var (
	note      = realcluster.Note
	webServer = realcluster.Server("web", 5*time.Millisecond, "100m", "500m")
)

func squareWave(period time.Duration, peak float64) load.Wave {
	return load.Wave{Shape: load.Square, Low: 6, High: peak, Period: period}
}

func idleServer(name string) realcluster.App { return realcluster.Server(name, 0, "10m", "500m") }

// optIn annotates a Deployment, and returns its count as admitted, which is the webhook's doing and not the applier's.
func optIn(c *realcluster.Cluster, name string, settings ...string) string {
	return c.Kubectl(append([]string{"annotate", "deployment/" + name, "-o", "jsonpath={.spec.replicas}", "tidetable.io/enabled=true"}, settings...)...)
}

func inTrough(w *realcluster.Watch) func() bool {
	return func() bool { return w.Now().Replicas <= mostAtTrough && w.Now().Ready <= mostAtTrough }
}

func checkRequests(t *testing.T, requests realcluster.Load, from, to time.Time) {
	t.Helper()
	seconds := requests.Between(from, to)
	answered, failed := load.Count(seconds)
	note(fmt.Sprintf("since %s, %d requests were answered and %d failed", from.UTC().Format(time.TimeOnly), answered, failed))
	if answered == 0 {
		t.Error("no request was answered")
	}
	for _, second := range seconds {
		if second.Failed > 0 {
			t.Errorf("%d requests failed at %s", second.Failed, second.Start.Format(time.TimeOnly))
		}
	}
}

func TestTheWholeLoop(t *testing.T) {
	waves.join(t)
	wave := squareWave(300*time.Second, 52)
	c := realcluster.Connect(t)
	// The default delay is as long as this period, and would bridge every trough.
	c.Install(fmt.Sprint("defaultReplicas=", defaultReplicas), "trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s")
	c.Deploy(webServer)
	c.Deploy(idleServer("idle"))
	web, idle := c.Watch("web", wave), c.Watch("idle", load.Wave{})

	note("kubectl annotate deployment web tidetable.io/enabled=true")
	if stamp := optIn(c, "web"); stamp != fmt.Sprint(defaultReplicas) {
		t.Fatalf("the stamp is %q, want %d", stamp, defaultReplicas)
	}
	c.Await("the default replicas", 2*time.Minute, func() bool { return web.Now().Ready == defaultReplicas })

	began := time.Now()
	requests := c.StartLoad("web", wave, 80*time.Minute)
	note("the load starts")
	c.Await("a trusted schedule", 8*wave.Period, func() bool { return web.Now().Trusted() })
	for _, s := range web.Between(began, time.Now()) {
		if !s.Trusted() && s.Replicas < defaultReplicas {
			t.Fatalf("web fell to %d replicas with no trusted schedule", s.Replicas)
		}
	}
	fmt.Println(c.Kubectl("get", "configmap", "tidetable-web", "-o", `go-template={{printf "%.1500s" (index .data "schedule.txt")}}`))

	// A rise proves something only if it starts from the trough's count.
	c.Await("the first trough", 2*wave.Period, inTrough(web))
	for range 2 {
		rise := wave.NextRise(time.Now())
		if _, ready := realcluster.Fewest(web.Between(rise.Add(-time.Second), rise.Add(wave.Period/2))); ready < plannedAtPeak {
			t.Errorf("web had as few as %d Ready pods in the peak, want %d", ready, plannedAtPeak)
		}
		c.Await("the pods to leave after the fall", wave.Period/2, inTrough(web))
	}

	note("kubectl annotate deployment web tidetable.io/enabled-")
	c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled-")
	c.Await("the hand-back", time.Minute, func() bool { return web.Now().Replicas == defaultReplicas })
	note("kubectl scale deployment web --replicas=5")
	c.Kubectl("scale", "deployment/web", "--replicas=5")
	for _, s := range web.Between(time.Now().Add(time.Second), time.Now().Add(45*time.Second)) {
		if s.Replicas != 5 {
			t.Fatalf("web was scaled to %d after it was handed back", s.Replicas)
		}
	}
	checkRequests(t, requests, began, time.Now())

	note("idle opts in, and is pinned at 1")
	optIn(c, "idle")
	pin(c, "idle", 1)
	c.Await("the pin", time.Minute, func() bool { return idle.Now().Replicas == 1 })
	uninstall(c)
	if idle.Now().Replicas != defaultReplicas || web.Now().Replicas != 5 {
		t.Errorf("the uninstall left idle with %d replicas and web with %d, want %d and 5", idle.Now().Replicas, web.Now().Replicas, defaultReplicas)
	}
}

func pin(c *realcluster.Cluster, name string, replicas int) {
	c.Kubectl("wait", "configmap/tidetable-"+name, "--for=create", "--timeout=2m")
	c.Kubectl("annotate", "configmap/tidetable-"+name, fmt.Sprintf("tidetable.io/pin=%d for 3h", replicas))
}

func uninstall(c *realcluster.Cluster) {
	note("helm uninstall")
	c.Run("helm", c.System, "uninstall", c.Release, "--wait").OK()
	note("Tidetable is gone")
	// The watches take a moment to see what it left.
	time.Sleep(2 * time.Second)
}
