//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// chartWithAnHPA writes the chart of an application that has opted in. Its values are the HPA's minimum and a version.
func chartWithAnHPA(t *testing.T, c *realcluster.Cluster, app realcluster.App) string {
	manifest := strings.NewReplacer(
		"kind: Deployment\nmetadata: {name: web}", "kind: Deployment\nmetadata: {name: web, annotations: {tidetable.io/enabled: 'true', tidetable.io/default-replicas: '1'}}",
		"metadata: {labels: {app: web}}", "metadata: {labels: {app: web, version: 'v{{ .Values.version }}'}}",
		"  selector: {matchLabels", "  strategy: {rollingUpdate: {maxUnavailable: 0}}\n  selector: {matchLabels",
	).Replace(app.Manifest()) + `---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: {{ .Values.least }}
  maxReplicas: 10
  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 85}}}]
`
	chart := t.TempDir()
	c.Must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	c.Must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	c.Must(os.WriteFile(filepath.Join(chart, "templates", "web.yaml"), []byte(manifest), 0o600))
	return chart
}

func TestAChartWithAnHPAIsDeployedInMidPeak(t *testing.T) {
	steadyLoads.join(t)
	c := realcluster.Connect(t)
	c.Install("trainEvaluatePeriod=1m")
	chart := chartWithAnHPA(t, c, webServer)
	helm := func(args ...string) {
		note("helm " + args[0])
		c.Run("helm", c.Apps, append(args, "--wait")...).OK()
	}
	minimum := func() string { return c.Kubectl("get", "hpa/web", "-o", "jsonpath={.spec.minReplicas}") }
	helm("install", "shop", chart, "--set=least=1,version=1")
	c.Kubectl("annotate", "deployment/web", "tidetable.io/windows=daily, at least 6")
	web := c.Watch("web", load.Wave{})
	c.Await("the peak's pods", 3*time.Minute, func() bool { return minimum() == "6" && web.Now().Ready == 6 })

	requests, began := c.StartLoad("web", steady(20), 10*time.Minute), time.Now()
	helm("upgrade", "shop", chart, "--set=least=1,version=2")
	helm("upgrade", "shop", chart, "--set=least=2,version=2")
	helm("rollback", "shop", "1")
	if replicas, ready := realcluster.Fewest(web.Between(began, time.Now().Add(30*time.Second))); replicas < 6 || ready < 6 {
		t.Errorf("it fell to %d replicas and %d Ready pods, want 6", replicas, ready)
	}
	checkRequests(t, requests, began, time.Now())

	upgrade := func(value string) testbed.Result {
		return c.Run("helm", c.System, "upgrade", c.Release, testbed.Path("manifests/chart"), "--reuse-values", "--wait", "--timeout=2m", "--set", value)
	}
	if bad := upgrade("defaults.targets=cpu=70"); bad.Code == 0 || !strings.Contains(bad.Stdout+bad.Stderr, "70%") {
		t.Errorf("an upgrade with a bad target ends with %d:\n%s%s", bad.Code, bad.Stdout, bad.Stderr)
	}
	upgrade("namespaces={" + c.System + "}").OK()
	if minimum() != "1" {
		t.Errorf("a namespace that is no longer served keeps a minimum of %s", minimum())
	}
	helm("upgrade", "shop", chart, "--set=least=2,version=1")
}

func TestANamespaceIsOptedInAndHandedBack(t *testing.T) {
	steadyLoads.join(t)
	c := realcluster.Connect(t)
	c.Install("trainEvaluatePeriod=1m", "defaults.scale-down-delay=30s", "defaults.seasonalities=60s")
	// Each kind is named web, behind a Service of its own.
	c.Deploy(webServer)
	c.Apply(strings.NewReplacer("kind: Deployment", "kind: StatefulSet", "app: web", "app: set", "kind: Service\nmetadata: {name: web}", "kind: Service\nmetadata: {name: set}").
		Replace(realcluster.Server("web", 5*time.Millisecond, "50m", "500m").Manifest()))
	c.Kubectl("scale", "deployment/web", "statefulset/web", "--replicas=5")
	c.Kubectl("rollout", "status", "statefulset/web", "--timeout=3m")
	c.StartLoad("web", steady(32), 30*time.Minute)
	c.StartLoad("set", steady(4), 30*time.Minute)
	counts := func() string {
		return c.Kubectl("get", "deployment/web", "statefulset/web", "-o", "jsonpath={.items[*].spec.replicas}")
	}

	note("kubectl annotate namespace tidetable.io/enabled=true")
	c.Kubectl("annotate", "namespace", c.Apps, "tidetable.io/enabled=true")
	c.Kubectl("wait", "configmap/tidetable-web", "--for=create", "--timeout=2m")
	if stored := c.Kubectl("get", "configmaps", "-o", "name"); strings.Contains(stored, "statefulset") {
		t.Errorf("the Namespace opted the StatefulSet in:\n%s", stored)
	}
	c.Kubectl("annotate", "statefulset/web", "tidetable.io/enabled=true")
	c.Await("both to follow their schedules", 20*time.Minute, func() bool {
		var planned []string
		for text := range strings.SplitSeq(c.Kubectl("get", "configmaps", "-o", `jsonpath={range .items[*]}{.data.schedule\.json}{"\f"}{end}`), "\f") {
			if plan, err := schedule.Parse([]byte(text)); err == nil && plan.Trusted {
				planned = append(planned, fmt.Sprint(plan.Replicas[0]))
			}
		}
		slices.Sort(planned)
		return len(planned) == 2 && planned[0] == "1" && planned[1] < "5" && counts() == planned[1]+" 2"
	})
	note("RESULT the Deployment and the StatefulSet follow their schedules, at " + counts())

	c.Kubectl("annotate", "namespace", c.Apps, "tidetable.io/enabled-")
	c.Kubectl("annotate", "statefulset/web", "tidetable.io/enabled-")
	c.Await("the hand-back", 3*time.Minute, func() bool { return counts() == "5 5" })
	note("RESULT both are back at 5")
}
