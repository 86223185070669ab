package integration

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// These tests hold the simulated node to what the others assume of it.

func queryIsNear(bed *testbed.Bed, query string, at time.Time, want float64) error {
	if got := bed.Query(query, at); len(got) != 1 || math.Abs(float64(got[0].Value)-want) > 0.02*want {
		return fmt.Errorf("%s is %v, want %g", query, got, want)
	}
	return nil
}

func TestNodeReportsTheModelLiveAndInHistory(t *testing.T) {
	bed := testbed.New(t)
	now := time.Now()
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Model: testbed.Model{
		CPU:        testbed.Square(1, 4, oneDay, now.Add(-time.Hour)),
		Containers: map[string]testbed.Overhead{"app": {IdleCPU: 0.25}},
	}})
	web.Backfill(testbed.History{Span: 14 * oneDay})
	cpu := func(matcher, window string) string {
		return fmt.Sprintf(`sum(rate(container_cpu_usage_seconds_total{namespace=%q,pod=~"web-[4-9bcdf]{6,10}-.{5}"%s}[%s]))`,
			bed.Namespace, matcher, window)
	}

	bed.Must(queryIsNear(bed, cpu(`,container!=""`, "5m"), now.Add(-13*oneDay), 4.25))
	bed.Must(queryIsNear(bed, cpu(`,container!=""`, "5m"), now.Add(-2*time.Hour), 1.25))
	bed.Eventually(func() error { return queryIsNear(bed, cpu(`,container!=""`, "4s"), time.Now(), 4.5) })

	// A query that takes the pod's total too counts everything twice.
	web.Change(func(m *testbed.Model) { m.CPU = testbed.Flat(1) })
	bed.Eventually(func() error { return queryIsNear(bed, cpu("", "4s"), time.Now(), 2*1.5) })
}

func TestNodeHoldsBackPodsThatAreNotHealthy(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web"})
	shows := func(want string) func() error {
		return func() error {
			if got := bed.Kubectl("get", "pods").OK().Stdout; !strings.Contains(got, want) {
				return fmt.Errorf("no pod is %s:\n%s", want, got)
			}
			return nil
		}
	}

	web.Change(func(m *testbed.Model) { m.Fate = testbed.Pending })
	web.Scale(2)
	bed.Eventually(shows("Pending"))
	web.Change(func(m *testbed.Model) { m.Fate = testbed.CrashLooping })
	bed.Eventually(shows("CrashLoopBackOff"))
	web.Change(func(m *testbed.Model) { m.Fate, m.StartTime = testbed.Healthy, time.Second })
	web.AwaitRollout()
}

func TestNodeServesTheMetricsAPIToTheRealHPA(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: testbed.Model{CPU: testbed.Flat(1.5), MetricsAPI: true}})
	bed.Kubectl("autoscale", "deployment/web", "--max=10", "--cpu=50%").OK()
	web.AwaitReplicas(3)
}
