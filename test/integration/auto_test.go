package integration

import (
	"strings"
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
