//go:build neighbours

package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func startThanos(bed *testbed.Bed, args ...string) (process *testbed.Process, url, store string) {
	address, store := testbed.FreeAddress(), testbed.FreeAddress()
	args = append(args, "--http-address="+address, "--grpc-address="+store)
	return bed.StartProgram(testbed.Neighbour("thanos"), "http://"+address+"/-/ready", nil, args...), "http://" + address, store
}

func TestRealThanosOverTwoReplicas(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("train-evaluate-period", "1s"), Model: steadyCPU(1.9)})
	history := threeDays
	history.Stores = []string{bed.StartReplica("cluster: east, replica: a"), bed.StartReplica("cluster: east, replica: b")}
	web.Backfill(history)
	// Another cluster has a namesake with other pods.
	west := threeDays
	west.Stores = []string{bed.StartReplica("cluster: west, replica: a")}
	web.Backfill(west)

	var sidecars []*testbed.Process
	query := []string{"query", "--query.replica-label=replica"}
	for _, replica := range append(history.Stores, west.Stores...) {
		sidecar, _, store := startThanos(bed, "sidecar", "--prometheus.url="+replica)
		sidecars, query = append(sidecars, sidecar), append(query, "--endpoint="+store)
	}
	_, querier, _ := startThanos(bed, query...)
	bed.Configure(fmt.Sprintf("prometheus: {url: '%s', liveURL: '%s', matchers: {cluster: east}}", querier, history.Stores[0]))
	replan := func() error {
		bed.Plan()
		if !planOf(t, bed, web).Trusted {
			return errors.New(planOf(t, bed, web).Why)
		}
		return nil
	}
	bed.Eventually(replan)
	wantFlatPlan(t, bed, web, 3)
	bed.StartApplier()
	web.AwaitEvent("Scheduled", "from 1 to 3")

	// The querier may not have missed the store yet. It then refuses, or else it answers from the other.
	sidecars[1].Kill()
	bed.Eventually(func() error {
		result := bed.Plan()
		wantFlatPlan(t, bed, web, 3)
		if result.Code == 0 {
			return nil
		}
		if !strings.Contains(result.Stderr, "connection refused") {
			t.Logf("the planner says: %s", result.Stderr)
		}
		return errors.New(result.Stderr)
	})
	setCPU(web, 4)
	web.AwaitEvent("LiveUsage")
	setCPU(web, 0.5)
	web.AwaitReplicas(3)
}
