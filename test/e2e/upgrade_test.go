//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A release's image must be in -image's repository.
type release struct {
	name, commit string
	image        *string
}

var releases = []release{
	{"0.1", "ba2f030", flag.String("image-0.1", "", "the image of commit ba2f030, to upgrade from")},
	{"0.2", "b595e01", flag.String("image-0.2", "", "the image of commit b595e01, to upgrade from")},
}

func TestAnUpgradeLosesNothing(t *testing.T) {
	t.Parallel()
	for _, from := range releases {
		t.Run(from.name, from.upgrade)
	}
}

func (from release) upgrade(t *testing.T) {
	if *from.image == "" {
		t.Skip("needs -image-" + from.name)
	}
	steadyLoads.join(t)
	c, source := realcluster.Connect(t), t.TempDir()
	archive := filepath.Join(source, "chart.tar")
	testbed.Run(t, exec.Command("git", "-C", testbed.Path("."), "archive", "-o", archive, from.commit, "manifests/chart")).OK()
	testbed.Run(t, exec.Command("tar", "-C", source, "-xf", archive)).OK()
	tag := func(image string) string { return "image.tag=" + image[strings.LastIndex(image, ":")+1:] }
	values, want := []string{tag(*from.image), "trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", "defaults.seasonalities=60s"}, map[string]int32{"pinned": 4, "floored": 3}
	// 0.1 could neither sleep nor resize.
	sleepsAndResizes := from.name != "0.1"
	if sleepsAndResizes {
		values, want["asleep"], want["resized"] = append(values, "requests.enabled=true"), 0, 2
	}
	c.InstallFrom(filepath.Join(source, "manifests/chart"), values...)

	for _, app := range []realcluster.App{webServer, idleServer("pinned"), idleServer("floored")} {
		c.Deploy(app)
	}
	c.Kubectl("autoscale", "deployment/floored", "--min=1", "--max=10")
	optIn(c, "web")
	optIn(c, "floored", "tidetable.io/windows=daily, at least 3")
	optIn(c, "pinned")
	pin(c, "pinned", 4)
	if sleepsAndResizes {
		c.Deploy(idleServer("asleep"))
		c.Deploy(realcluster.Server("resized", 0, "50m", "500m"))
		c.Kubectl("scale", "deployment/asleep", "deployment/resized", "--replicas=2")
		optIn(c, "asleep", "tidetable.io/windows=daily, at most 0")
		optIn(c, "resized", "tidetable.io/requests=auto", "tidetable.io/min-replicas=2", "tidetable.io/max-replicas=2", "tidetable.io/history=5m")
	}
	resized := func(field string) string {
		return c.Kubectl("get", "pods", "--selector=app=resized", "-o", "jsonpath={.items[*]"+field+"}")
	}
	const size = ".spec.containers[0].resources.requests.cpu"
	requests := c.StartLoad("web", steady(22), 50*time.Minute)
	watches := map[string]*realcluster.Watch{"web": c.Watch("web", load.Wave{})}
	for name := range want {
		watches[name] = c.Watch(name, load.Wave{})
	}
	web := watches["web"]
	c.Await("a trusted schedule", 20*time.Minute, func() bool { return web.Now().Trusted() })
	c.Await("the resize", 20*time.Minute, func() bool { return !strings.Contains(resized(size), "50m") })
	revision := web.Now().Plan.Revision
	c.Kubectl("annotate", "configmap/tidetable-web", fmt.Sprint("tidetable.io/rollback-to=", revision))
	kept := func() string {
		return c.Kubectl("get", "hpa/floored", "configmap/tidetable-web", "configmap/tidetable-pinned", "-o", "jsonpath={.items[*].metadata.annotations}{.items[0].spec.minReplicas}") +
			c.Kubectl("get", "configmaps", "-o", `jsonpath={range .items[*]}{"\n"}{.metadata.uid}{end}`) + "\n" + resized(".metadata.uid") + " " + resized(size)
	}
	status := func() string {
		return c.Kubectl("get", "configmap/tidetable-web", "-o", `jsonpath={.data.status\.json}`)
	}
	c.Await("the rollback", time.Minute, func() bool { return strings.Contains(status(), `"rollback"`) })

	before, began, counts := kept(), time.Now(), map[string]int32{}
	for name, watch := range watches {
		counts[name] = watch.Now().Replicas
	}
	want["web"] = counts["web"]
	if !maps.Equal(counts, want) || !strings.Contains(c.Kubectl("get", "configmaps"), "history") {
		t.Fatalf("the earlier release runs %v, with:\n%s", counts, c.Kubectl("get", "configmaps"))
	}
	note("helm upgrade --reuse-values")
	c.Run("helm", c.System, "upgrade", c.Release, testbed.Path("manifests/chart"), "--reuse-values", "--wait", "--set", tag(*realcluster.Image)).OK()
	upgraded := web.Now().Plan.Revision
	c.Await("two more plans", 5*time.Minute, func() bool { return web.Now().Plan.Revision >= upgraded+2 })

	for name, watch := range watches {
		for _, s := range watch.Between(began, time.Now()) {
			if s.Replicas < counts[name] || s.Replicas > counts[name] && name != "web" {
				t.Errorf("%s went from %d to %d", name, counts[name], s.Replicas)
				break
			}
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
	if sleepsAndResizes && (watches["asleep"].Now().Replicas != 2 || resized(size) != "50m 50m") {
		t.Errorf("the sleeper is left with %d replicas, and the resized pods with %s", watches["asleep"].Now().Replicas, resized(size))
	}
}
