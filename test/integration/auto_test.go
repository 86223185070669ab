package integration

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAnAutomaticTargetSavesUntilItsGuardBreaks(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	bed.Configure(`queries: {latency: 'max(latency_seconds{namespace="${namespace}"})'}`)
	var milliseconds atomic.Int32
	bed.FeedSeries("latency_seconds", map[string]string{"namespace": bed.Namespace}, func(time.Time) float64 { return float64(milliseconds.Load()) / 1000 })
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 12, Settings: brisk("targets", "cpu=auto", "guard", "latency<0.25"), Model: steadyCPU(6.8)})
	applier := startInstall(bed)
	web.AwaitReplicas(10)
	term.await("show web", "cpu has a fixed target for now")

	web.Backfill(threeDays)
	bed.Plan().OK()
	web.AwaitReplicas(8)
	term.await("show web", "to serve 99.9% of demand, pods run at up to 90%", "against a target of 900m")
	wantNoEvent(t, web, "RequestsChanged")

	// The guard goes by the highest utilisation that it has lately seen, which is up to 85%.
	milliseconds.Store(400)
	web.AwaitEvent("Warning GuardBroken", "latency<0.25")
	bed.Eventually(web.Between(10, 12))
	milliseconds.Store(100)
	bed.Eventually(func() error {
		if status, _ := recordOf(t, bed, web).Status(); status.Broke.Guard == "" {
			return fmt.Errorf("the status has no break: %+v", status)
		}
		return nil
	})
	applier.Stop()
	applier = bed.StartApplier()
	applier.AwaitReadings(pastTheDelay.Seconds())
	bed.Must(web.Between(10, 12)())

	web.Set("service-level", "99.5%")
	bed.Plan().OK()
	if s := planOf(t, bed, web); s.Replicas[0] < 10 || !strings.Contains(s.Targets[0].Choice(), "as the guard broke") {
		t.Errorf("the schedule says:\n%s", s.Text())
	}
}

func TestAnAutomaticTargetSaysHowToReplaceItsHPA(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("targets", "cpu=auto"), Model: steadyCPU(0.3)})
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	bed.StartApplier()
	_, commands, _ := strings.Cut(web.AwaitEvent("Warning AutoUnderHPA", "cannot save", "min-replicas=2", "max-replicas=20").Message, "run kubectl ")
	for command := range strings.SplitSeq(commands, ", and then kubectl ") {
		bed.Kubectl(strings.Fields(command)...).OK()
	}
	setCPU(web, 2.6)
	web.AwaitEvent("LiveUsage")
	setCPU(web, 0.3)
	web.AwaitReplicas(2)
}
