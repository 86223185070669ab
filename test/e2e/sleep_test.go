//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

func between(from, to time.Time, bound string) string {
	return fmt.Sprintf("%s to %s, %s", from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339), bound)
}

func TestANamespaceSleepsAndWakesThroughARestartWithoutItsConfigMap(t *testing.T) {
	steadyLoads.join(t)
	c := realcluster.Connect(t)
	c.Install()
	c.Deploy(webServer)
	c.Kubectl("scale", "deployment/web", "--replicas=3")
	c.Kubectl("rollout", "status", "deployment/web")
	web, morning := c.Watch("web", load.Wave{}), time.Now().Add(2*time.Minute).Truncate(time.Second)
	c.Kubectl("annotate", "namespace", c.Apps, "tidetable.io/enabled=true", "tidetable.io/windows="+between(time.Now(), morning, "at most 0"))
	c.Await("sleep", time.Minute, func() bool { return web.Now().Replicas == 0 && web.Now().Ready == 0 })

	c.Run("kubectl", c.System, "scale", "deployment/"+c.Release+"-applier", "--replicas=0").OK()
	c.Run("kubectl", c.System, "wait", "pods", "--selector=app.kubernetes.io/component=applier", "--for=delete", "--timeout=1m").OK()
	c.Kubectl("delete", "configmap/tidetable-web")
	c.Run("kubectl", c.System, "scale", "deployment/"+c.Release+"-applier", "--replicas=2").OK()
	if _, ready := realcluster.Fewest(web.Between(morning, morning.Add(10*time.Second))); ready != 3 {
		t.Errorf("%d pods were Ready when the window ended, want 3", ready)
	}

	c.Kubectl("annotate", "--overwrite", "namespace", c.Apps, "tidetable.io/windows=daily, at most 0")
	c.Await("sleep", time.Minute, func() bool { return web.Now().Replicas == 0 })
	c.Run("helm", c.System, "uninstall", c.Release).OK()
	c.Await("the uninstall to wake it", time.Minute, func() bool { return web.Now().Ready == 3 })
}

// freeMillicores is of the whole cluster, which should have one node.
func freeMillicores(t *testing.T, c *realcluster.Cluster) (free int64) {
	nodes, err := c.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	c.Must(err)
	pods, err := c.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	c.Must(err)
	for _, node := range nodes.Items {
		free += node.Status.Allocatable.Cpu().MilliValue()
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			free -= container.Resources.Requests.Cpu().MilliValue()
		}
	}
	return free
}

func TestRealPodsTakeTheRoomOfTheirPlaceholders(t *testing.T) {
	c := realcluster.Connect(t)
	c.Install("placeholders.enabled=true")
	// There is room for four pods, and not for five.
	size := fmt.Sprint(freeMillicores(t, c)*2/9, "m")
	c.Deploy(realcluster.Server("web", time.Millisecond, size, size))
	placeholders := func(phase string) int {
		return len(strings.Fields(c.Run("kubectl", c.System, "get", "pods", "-o", "name",
			"--selector=app.kubernetes.io/component=placeholder", "--field-selector=status.phase"+phase).OK().Stdout))
	}
	web, rise := c.Watch("web", load.Wave{}), time.Now().Add(80*time.Second).Truncate(time.Second)
	c.Kubectl("annotate", "deployment/web", "tidetable.io/enabled=true", "tidetable.io/node-time-to-start=10m", "tidetable.io/application-time-to-start=20s",
		"tidetable.io/windows="+between(rise, rise.Add(time.Minute), "at least 4"))
	c.Await("three placeholders to run", 50*time.Second, func() bool { return placeholders("=Running") == 3 })
	if _, ready := realcluster.Fewest(web.Between(rise, rise.Add(10*time.Second))); ready != 4 || placeholders("!=Failed") > 0 {
		t.Errorf("at the rise there are %d Ready pods and %d placeholders, want 4 and none", ready, placeholders("!=Failed"))
	}

	rise = time.Now().Add(5 * time.Minute)
	c.Kubectl("annotate", "--overwrite", "deployment/web", "tidetable.io/windows="+between(rise, rise.Add(time.Minute), "at least 6"))
	c.Await("placeholders that wait for a node", time.Minute, func() bool { return placeholders("=Pending") > 0 })
	c.Run("helm", c.System, "uninstall", c.Release).OK()
	c.Await("the uninstall to take them", time.Minute, func() bool { return placeholders("!=Failed") == 0 })
}
