//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

func steady(rate float64) load.Wave {
	return load.Wave{Shape: load.Sine, Low: rate, High: rate, Period: time.Minute}
}

// A testCluster is a cluster with the test that its checks fail.
type testCluster struct {
	*realcluster.Cluster
	t *testing.T
}

// The faults that keep idle pods begin first and are judged last, as their window takes half an hour.
func TestSickPods(t *testing.T) {
	steadyLoads.join(t)
	c := testCluster{realcluster.Connect(t), t}
	c.Install("trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", "defaultReplicas=1")
	forgotten := []func(){c.pauseARolloutUnderAnHPA(), c.surgeWithACrashingPod()}
	c.evictMostPods()
	c.rollOutOtherSizes()
	for _, check := range forgotten {
		check()
	}
}

func (c testCluster) deployOptedIn(app realcluster.App, replicas int, settings ...string) *realcluster.Watch {
	c.Deploy(app)
	c.Kubectl("scale", "deployment/"+app.Name, fmt.Sprint("--replicas=", replicas))
	c.Kubectl("rollout", "status", "deployment/"+app.Name, "--timeout=3m")
	optIn(c.Cluster, app.Name, append(settings, "tidetable.io/default-replicas=1")...)
	return c.Watch(app.Name, load.Wave{})
}

func (c testCluster) patch(name, spec string) {
	c.Kubectl("patch", "deployment/"+name, "-p", `{"spec":`+spec+`}`)
}

func (c testCluster) pods(name string) []string {
	return strings.Fields(c.Kubectl("get", "pods", "--selector=app="+name, "--sort-by=.metadata.creationTimestamp", "-o", "name"))
}

func (c testCluster) awaitHold(name string, hold decide.Reason) {
	c.Await(fmt.Sprintf("the hold %q on %s", hold, name), 5*time.Minute, func() bool {
		status := c.Kubectl("get", "configmap/tidetable-"+name, "--ignore-not-found", "-o", `jsonpath={.data.status\.json}`)
		return strings.Contains(status, fmt.Sprintf(`"hold":%q`, hold)) || hold == "" && status != "" && !strings.Contains(status, `"hold"`)
	})
}

// stays fails unless the count keeps within bounds for some minutes.
func (c testCluster) stays(what string, watch *realcluster.Watch, low, high int32) {
	samples := watch.Between(time.Now(), time.Now().Add(3*time.Minute))
	fewest, _ := realcluster.Fewest(samples)
	most := fewest
	for _, s := range samples {
		most = max(most, s.Replicas)
	}
	note(fmt.Sprintf("RESULT %s: %d to %d replicas", what, fewest, most))
	if fewest < low || most > high {
		c.t.Errorf("%s: it ran %d to %d replicas, want %d to %d", what, fewest, most, low, high)
	}
}

func (c testCluster) evictMostPods() {
	// Its pods can only be placed beside the anchor, so without that their replacements stay Pending.
	c.Deploy(idleServer("anchor"))
	app := realcluster.Server("evicted", 3*time.Millisecond, "50m", "50m")
	c.Deploy(app)
	c.patch(app.Name, `{"template":{"spec":{"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":
		[{"labelSelector":{"matchLabels":{"app":"anchor"}},"topologyKey":"kubernetes.io/hostname"}]}}}}}`)
	watch := c.deployOptedIn(app, 10, "tidetable.io/mode=observe")
	c.StartLoad(app.Name, steady(110), 10*time.Minute)
	c.Kubectl("delete", "deployment/anchor", "--cascade=foreground")
	c.awaitHold(app.Name, "")
	c.Kubectl("annotate", "deployment/"+app.Name, "tidetable.io/mode-")
	c.Await("the applier to take over", 5*time.Minute, func() bool {
		return strings.Contains(c.Kubectl("get", "configmap/tidetable-"+app.Name, "-o", `jsonpath={.data.status\.json}`), `"active":true`)
	})
	// Pods that opted in hold their count for one scale-down delay.
	watch.Between(time.Now(), time.Now().Add(time.Minute))
	c.awaitHold(app.Name, "")

	before := watch.Now().Replicas
	note(fmt.Sprintf("FAULT all but 2 of %d pods are evicted", before))
	c.Kubectl(append([]string{"delete", "--wait=false"}, c.pods(app.Name)[2:]...)...)
	c.stays("two throttled pods, and the others Pending", watch, max(before, 8), 2*before)
	c.Kubectl("delete", "deployment/"+app.Name)
}

func (c testCluster) rollOutOtherSizes() {
	app := realcluster.Server("resized", 3*time.Millisecond, "50m", "500m")
	watch := c.deployOptedIn(app, 3, "tidetable.io/seasonalities=60s")
	c.StartLoad(app.Name, steady(28), 25*time.Minute)
	c.Await("a trusted schedule of 3", 15*time.Minute, func() bool {
		now := watch.Now()
		return now.Trusted() && now.Plan.Replicas[0] == 3 && now.Ready == 3
	})
	request := func(cores string) {
		// A new pod is Ready and never counts as available, which stops the rollout at one.
		c.patch(app.Name, fmt.Sprintf(`{"minReadySeconds":3600,"progressDeadlineSeconds":7200,"template":{"spec":{"containers":[{"name":"app",
			"resources":{"requests":{"cpu":%q},"limits":{"cpu":null}}}]}}}`, cores))
	}
	note("FAULT a rollout's pod is too large for any node")
	request("1000")
	c.stays("a large Pending pod", watch, 3, 4)
	if plan := watch.Now().Plan; !plan.Trusted || plan.Targets[0].Request != 0.05 || plan.Replicas[0] < 3 {
		c.t.Errorf("the schedule is not for the pods that serve:\n%.800s", plan.Text())
	}
	note("FAULT a canary has a quarter of the request")
	request("12m")
	c.stays("a small canary", watch, 3, 4)
}

func (c testCluster) surgeWithACrashingPod() (check func()) {
	app := realcluster.Server("crashing", 3*time.Millisecond, "30m", "500m")
	watch := c.deployOptedIn(app, 2, "tidetable.io/min-replicas=2")
	c.awaitHold(app.Name, "")
	note("FAULT one pod crash-loops, and a surge comes")
	// Tidetable's own image knows no command serve.
	c.Kubectl("set", "image", c.pods(app.Name)[0], "app="+*realcluster.Image)
	c.awaitHold(app.Name, decide.PodsFailing)
	c.StartLoad(app.Name, steady(35), 2*time.Minute)
	ended := time.Now().Add(2 * time.Minute)
	c.Await("the surge's pods", 3*time.Minute, func() bool { return watch.Now().Replicas >= 6 })
	return func() {
		c.Await("the surge to be forgotten", time.Until(ended.Add(time.Hour)), func() bool { return watch.Now().Replicas <= 3 })
		samples := watch.Between(ended, time.Now())
		fell := samples[slices.IndexFunc(samples, func(s realcluster.Sample) bool { return s.Replicas <= 3 })]
		note(fmt.Sprintf("RESULT a crash-looping pod: from %d replicas to %d, %s after the surge", samples[0].Replicas, fell.Replicas, fell.At.Sub(ended).Round(time.Second)))
		c.wantWarning(app.Name, "HeldTooLong")
	}
}

func (c testCluster) pauseARolloutUnderAnHPA() (check func()) {
	app := idleServer("paused")
	c.Deploy(app)
	c.Kubectl("autoscale", "deployment/"+app.Name, "--min=1", "--max=10", "--cpu=500%")
	optIn(c.Cluster, app.Name, "tidetable.io/default-replicas=1", "tidetable.io/windows=daily, at least 8")
	minimum := func() string { return c.Kubectl("get", "hpa/"+app.Name, "-o", "jsonpath={.spec.minReplicas}") }
	watch := c.Watch(app.Name, load.Wave{})
	c.Await("a raised minimum", 3*time.Minute, func() bool { return minimum() == "8" && watch.Now().Ready == 8 })
	note("FAULT a rollout is paused under an HPA, and then the window ends")
	c.Kubectl("rollout", "pause", "deployment/"+app.Name)
	c.Kubectl("set", "env", "deployment/"+app.Name, "VERSION=2")
	c.awaitHold(app.Name, decide.RollingOut)
	c.Kubectl("annotate", "deployment/"+app.Name, "tidetable.io/windows-")
	ended := time.Now()
	return func() {
		c.Await("the HPA's own minimum", time.Until(ended.Add(time.Hour)), func() bool { return minimum() == "1" })
		note(fmt.Sprintf("RESULT a paused rollout: the HPA's minimum went from 8 to 1 within %s", time.Since(ended).Round(time.Second)))
		c.wantWarning(app.Name, "HeldTooLong")
	}
}

func (c testCluster) wantWarning(name, reason string) {
	c.Await("the Warning "+reason+" on "+name, 2*time.Minute, func() bool {
		return c.Kubectl("get", "events", "-o", "name", "--field-selector=involvedObject.name="+name+",reason="+reason) != ""
	})
}
