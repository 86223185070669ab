//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

var localPrometheus = flag.String("local-prometheus-url", "", "Prometheus' address from this machine, where the API server cannot proxy to it")

const hpaAtHalf = `---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  behavior: {scaleDown: {stabilizationWindowSeconds: 30}}
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 45}}}]
`

// It follows docs/getting-started.md. Its history is of minutes, so it also names a short cycle.
func TestGettingStartedWithAChartThatHasAnHPA(t *testing.T) {
	steadyLoads.join(t)
	c, dir := realcluster.Connect(t), t.TempDir()
	write := func(name, text string) {
		c.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		c.Must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	deploy := func(manifest string) {
		write("shop/templates/web.yaml", manifest)
		c.Run("helm", c.Apps, "upgrade", "--install", "shop", filepath.Join(dir, "shop"), "--wait").OK()
	}
	program := filepath.Join(dir, "tidetable")
	testbed.Run(t, exec.Command("go", "build", "-o", program, testbed.Path("cmd/tidetable"))).OK()
	tidetable := func(args ...string) string {
		return testbed.Run(t, exec.Command(program, append(args, "-n", c.Apps)...)).OK().Stdout
	}

	// The load is 245m, which 3 pods hold.
	const needed = 3
	before := strings.ReplaceAll(realcluster.Server("web", 5*time.Millisecond, "100m", "500m").Manifest()+hpaAtHalf, "metadata: {name: web}", "metadata: {name: web, namespace: "+c.Apps+"}")
	write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	deploy(before)
	requests, web := c.StartLoad("web", steady(49), 45*time.Minute), c.Watch("web", load.Wave{})
	c.Await("the HPA's pods", 5*time.Minute, func() bool { return web.Now().Ready >= 5 })
	hpa, began := c.Kubectl("get", "hpa/web", "-o", "jsonpath={.metadata.uid}"), time.Now()
	web.Between(began, began.Add(12*time.Minute))

	patches := tidetable("backtest", "deployment/web", "--prometheus-url", cmp.Or(*localPrometheus, *realcluster.PrometheusURL), "-o", "patch", "--last=5m",
		"--set=max-utilization=90%", "--set=seasonalities=60s", "--set=step=5s", "--set=scale-down-delay=30s")
	note("the plan is:\n" + patches)
	if !strings.Contains(patches, "Helm owns it") {
		t.Fatal("there is no plan to commit")
	}
	c.Install("trainEvaluatePeriod=1m")
	write("before.yaml", before)
	write("plan.yaml", patches)
	write("kustomization.yaml", "{resources: [before.yaml], patches: [{path: plan.yaml}]}")
	deploy(c.Kubectl("kustomize", dir))

	var report struct{ Total score.Comparison }
	c.Await("a saving in the report", 15*time.Minute, func() bool {
		c.Must(json.Unmarshal([]byte(tidetable("report", "-o", "json")), &report))
		return report.Total.SavingShare > 0.2
	})
	note(fmt.Sprintf("RESULT %d replicas, and the report says:\n%s", web.Now().Replicas, tidetable("report")))

	deploy(before)
	c.Await("the HPA's pods again", 5*time.Minute, func() bool { return web.Now().Ready >= 5 })
	uninstall(c)
	if got := c.Kubectl("get", "hpa/web", "-o", "jsonpath={.metadata.uid} {.spec.minReplicas} {.spec..averageUtilization}"); got != hpa+" 2 45" {
		t.Errorf("the HPA was %s, and is %s", hpa, got)
	}
	end := time.Now()
	if replicas, ready := realcluster.Fewest(web.Between(began, end)); min(replicas, ready) < needed {
		t.Errorf("it fell to %d replicas and %d Ready pods", replicas, ready)
	}
	checkRequests(t, requests, began, end)
}
