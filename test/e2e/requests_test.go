//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/realcluster"
)

func TestOversizedPodsAreResizedUnderLoad(t *testing.T) {
	steadyLoads.join(t)
	c := realcluster.Connect(t)
	c.Install("requests.enabled=true", "trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", "defaults.seasonalities=60s", "defaults.history=10m")
	// Each of two pods uses about 50m, and so needs a request of 70m.
	app := realcluster.Server("web", 5*time.Millisecond, "350m", "1")
	c.Deploy(app)
	c.Kubectl("scale", "deployment/web", "--replicas=2")
	c.Kubectl("rollout", "status", "deployment/web")
	each := func(field string) []string {
		return strings.Fields(c.Kubectl("get", "pods", "--selector=app=web", "-o", "jsonpath={.items[*]"+field+"}"))
	}
	inForce := func() []string { return slices.Compact(each(".status.containerStatuses[0].resources.requests.cpu")) }
	first, wave := each(".metadata.uid"), steady(18)
	web, requests, began := c.Watch("web", wave), c.StartLoad("web", wave, 40*time.Minute), time.Now()
	c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled=true", "tidetable.io/requests=auto", "tidetable.io/min-replicas=2")

	c.Await("every pod to be resized", 25*time.Minute, func() bool { return len(inForce()) == 1 && inForce()[0] != "350m" })
	note("RESULT the pods have " + inForce()[0])
	c.Await("a schedule for the new size to be followed", 5*time.Minute, func() bool {
		now := web.Now()
		return now.Trusted() && now.Plan.Targets[0].Request < 0.15 && now.Ready == max(2, now.Plan.Replicas[0])
	})
	c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled-")
	c.Await("the template's size", 2*time.Minute, func() bool { return slices.Equal(inForce(), []string{"350m"}) })

	last, restarts := each(".metadata.uid"), slices.Compact(each(".status.containerStatuses[0].restartCount"))
	if slices.ContainsFunc(first, func(uid string) bool { return !slices.Contains(last, uid) }) || !slices.Equal(restarts, []string{"0"}) {
		t.Errorf("the pods were %q, and are %q with the restarts %q", first, last, restarts)
	}
	if events := c.Kubectl("get", "events", "-o", "name", "--field-selector=reason=RequestsChanged"); events != "" {
		t.Error("its own resize caused a hold")
	}
	checkRequests(t, requests, began, time.Now())
}

func TestASizeThatAQuotaRefusesIsTakenBack(t *testing.T) {
	waves.join(t)
	c := testCluster{realcluster.Connect(t), t}
	c.Install("requests.enabled=true", "trainEvaluatePeriod=1m", "defaults.history=3m")
	// Each of two pods uses about 50m.
	c.Deploy(realcluster.Server("web", 5*time.Millisecond, "20m", "1"))
	c.Kubectl("scale", "deployment/web", "--replicas=2")
	c.Kubectl("rollout", "status", "deployment/web")
	c.StartLoad("web", steady(18), 20*time.Minute)
	c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled=true", "tidetable.io/requests=auto", "tidetable.io/min-replicas=2", "tidetable.io/max-replicas=2")
	inForce := func() []string {
		return strings.Fields(c.Kubectl("get", "pods", "--selector=app=web", "-o", "jsonpath={.items[*].status.containerStatuses[0].resources.requests.cpu}"))
	}
	c.Await("both pods to be raised", 15*time.Minute, func() bool { return len(inForce()) == 2 && !slices.Contains(inForce(), "20m") })
	note("RESULT the pods have " + inForce()[0])

	// Beside the load's 100m, this holds three pods of the template's size.
	c.Kubectl("create", "quota", "team", "--hard=requests.cpu=160m")
	c.Kubectl("wait", "resourcequota/team", `--for=jsonpath={.status.used.requests\.cpu}`)
	c.Kubectl("delete", strings.Fields(c.Kubectl("get", "pods", "--selector=app=web", "-o", "name"))[0], "--wait=false")
	deleted := time.Now()
	c.Await("two pods of the template's size", time.Minute, func() bool { return slices.Equal(inForce(), []string{"20m", "20m"}) })
	note("RESULT they had the template's size after " + time.Since(deleted).Round(time.Second).String())
	c.wantWarning("web", "RequestsReverted")
	c.Kubectl("rollout", "status", "deployment/web", "--timeout=1m")
}
