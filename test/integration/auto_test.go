package integration

import (
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAnAutomaticTargetSavesOnceItsForecastIsTrusted(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 12, Settings: brisk("targets", "cpu=auto"), Model: steadyCPU(6.8)})
	startInstall(bed)
	web.AwaitReplicas(10)
	term.await("show web", "cpu has a fixed target for now")

	web.Backfill(threeDays)
	bed.Plan().OK()
	web.AwaitReplicas(8)
	term.await("show web", "to serve 99.9% of demand, pods run at up to 90%", "against a target of 900m")
	wantNoEvent(t, web, "RequestsChanged")
}

func TestAnAutomaticTargetSavesUnderAnHPA(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("targets", "cpu=auto"), Model: steadyCPU(6.8)})
	web.Backfill(threeDays)
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	bed.Plan().OK()
	applier := bed.StartApplier()
	web.AwaitEvent("Warning AutoUnderHPA", "saves nothing", "set a guard")
	web.Set("max-utilization", "90%")
	web.AwaitEvent("Warning AutoUnderHPA", "raise its target to 90%")
	bed.Apply(hpaManifest(2, 20, 90)).OK()
	hpaSays(bed, "8 2")
	setCPU(web, 9.8)
	hpaSays(bed, "11 2")
	setCPU(web, 30)
	applier.AwaitMetric(1, "tidetable_overloaded")
}
