//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

const release01 = "ba2f030"

var earlierImage = flag.String("earlier-image", "", "the image of commit "+release01+", in -image's repository, to upgrade from")

func TestAnUpgradeFromTheFirstReleaseLosesNothing(t *testing.T) {
	if *earlierImage == "" {
		t.Skip("needs -earlier-image")
	}
	steadyLoads.join(t)
	c, source := realcluster.Connect(t), t.TempDir()
	archive := filepath.Join(source, "chart.tar")
	testbed.Run(t, exec.Command("git", "-C", testbed.Path("."), "archive", "-o", archive, release01, "manifests/chart")).OK()
	testbed.Run(t, exec.Command("tar", "-C", source, "-xf", archive)).OK()
	tag := func(image string) string { return "image.tag=" + image[strings.LastIndex(image, ":")+1:] }
	c.InstallFrom(filepath.Join(source, "manifests/chart"), tag(*earlierImage), "trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", "defaults.seasonalities=60s")

	for _, app := range []realcluster.App{webServer, idleServer("pinned"), idleServer("floored")} {
		c.Deploy(app)
	}
	c.Kubectl("autoscale", "deployment/floored", "--min=1", "--max=10")
	optIn(c, "web")
	optIn(c, "floored", "tidetable.io/windows=daily, at least 3")
	optIn(c, "pinned")
	pin(c, "pinned", 4)
	requests := c.StartLoad("web", steady(22), 40*time.Minute)
	watches := map[string]*realcluster.Watch{}
	for _, name := range []string{"web", "pinned", "floored"} {
		watches[name] = c.Watch(name, load.Wave{})
	}
	web := watches["web"]
	c.Await("a trusted schedule", 20*time.Minute, func() bool { return web.Now().Trusted() })
	revision := web.Now().Plan.Revision
	c.Kubectl("annotate", "configmap/tidetable-web", fmt.Sprint("tidetable.io/rollback-to=", revision))
	kept := func() string {
		return c.Kubectl("get", "hpa/floored", "configmap/tidetable-web", "configmap/tidetable-pinned", "-o", "jsonpath={.items[*].metadata.annotations}{.items[0].spec.minReplicas}") +
			c.Kubectl("get", "configmaps", "-o", `jsonpath={range .items[*]}{"\n"}{.metadata.uid}{end}`)
	}
	status := func() string {
		return c.Kubectl("get", "configmap/tidetable-web", "-o", `jsonpath={.data.status\.json}`)
	}
	c.Await("the rollback", time.Minute, func() bool { return strings.Contains(status(), `"rollback"`) })

	before, began, counts := kept(), time.Now(), map[string]int32{}
	for name, watch := range watches {
		counts[name] = watch.Now().Replicas
	}
	if counts["pinned"] != 4 || counts["floored"] != 3 || !strings.Contains(c.Kubectl("get", "configmaps"), "history") {
		t.Fatalf("the first release runs %v, with:\n%s", counts, c.Kubectl("get", "configmaps"))
	}
	note("helm upgrade --reuse-values")
	c.Run("helm", c.System, "upgrade", c.Release, testbed.Path("manifests/chart"), "--reuse-values", "--wait", "--set", tag(*realcluster.Image)).OK()
	upgraded := web.Now().Plan.Revision
	c.Await("two more plans", 5*time.Minute, func() bool { return web.Now().Plan.Revision >= upgraded+2 })

	for name, watch := range watches {
		if replicas, _ := realcluster.Fewest(watch.Between(began, time.Now())); replicas < counts[name] {
			t.Errorf("%s dipped from %d to %d", name, counts[name], replicas)
		}
	}
	after := kept()
	for line := range strings.SplitSeq(before, "\n") {
		if !strings.Contains(after, line) {
			t.Errorf("%s is lost; there is:\n%s", line, after)
		}
	}
	if now := status(); !web.Now().Trusted() || !strings.Contains(now, fmt.Sprintf(`"revision":%d`, revision)) || !strings.Contains(now, c.System) || strings.Contains(now, `"problems"`) {
		t.Errorf("after the upgrade the status is %s", now)
	}
	checkRequests(t, requests, began, time.Now())
	uninstall(c)
	if least := c.Kubectl("get", "hpa/floored", "-o", "jsonpath={.spec.minReplicas}"); least != "1" {
		t.Errorf("the HPA is left with a minimum of %s", least)
	}
}
