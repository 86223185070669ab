package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestAnnotatedControlsSurvivePlannerRunsAndARestart(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: 2, Settings: brisk("default-replicas", "2"), Model: steadyCPU(0.5)})
		app.Backfill(threeDays)
		publishFlat(t, bed, app, 3, oneDay)
		publishFlat(t, bed, app, 6, oneDay)
		return app
	}
	rolledBack, pinned, paused := deploy("rolled-back"), deploy("pinned"), deploy("paused")
	annotateControls(bed, paused, "paused=true")
	applier := bed.StartApplier()
	rolledBack.AwaitReplicas(6)
	annotateControls(bed, rolledBack, "rollback-to=previous")
	annotateControls(bed, pinned, "pin=4 for 2h")
	rolledBack.AwaitEvent("Normal ControlSet", "rolled back to revision 1")
	rolledBack.AwaitReplicas(3)
	pinned.AwaitEvent("Normal ControlSet", "pinned at 4 until")
	before, _ := recordOf(t, bed, pinned).Status()

	// After these, previous is revision 2, and the planner has thinned the earlier ones.
	applier.Kill()
	for range 4 {
		bed.Plan().OK()
	}
	if s := wantFlatPlan(t, bed, rolledBack, 1); s.Revision != 6 {
		t.Errorf("the newest revision is %d, want 6", s.Revision)
	}
	bed.StartApplier()
	setCPU(pinned, 5)
	setCPU(paused, 5)
	allStay(bed, pastTheDelay, map[*testbed.App]int32{rolledBack: 3, pinned: 4, paused: 2})
	if after, _ := recordOf(t, bed, pinned).Status(); !after.Controls.Pin.Until.Equal(before.Controls.Pin.Until) {
		t.Errorf("the restart moved the pin's end from %s to %s", before.Controls.Pin.Until, after.Controls.Pin.Until)
	}

	annotateControls(bed, rolledBack, "rollback-to=default")
	annotateControls(bed, pinned, "pin-")
	annotateControls(bed, paused, "paused-")
	rolledBack.AwaitReplicas(2)
	bed.Eventually(pinned.Between(7, 8))
	bed.Eventually(paused.Between(7, 8))
	rolledBack.Set("min-replicas", "1")
	annotateControls(bed, rolledBack, "rollback-to-")
	rolledBack.AwaitReplicas(1)
	rolledBack.AwaitEvent("ControlRemoved", "rollback-to")
	described := bed.Kubectl("describe", "deploy", rolledBack.Name).OK().Stdout
	if !strings.Contains(described, "rolled back to revision 1") || !strings.Contains(described, "from 6 to 3") {
		t.Errorf("kubectl describe lacks the Events:\n%s", described)
	}
}

func TestAPinActsAndEndsWithoutWaitingForTheAppliersInterval(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk(), Model: steadyCPU(0.5)})
	publishFlat(t, bed, web, 5, oneDay)
	bed.StartApplier("--interval=1h")
	web.AwaitReplicas(5)
	annotateControls(bed, web, "pin=2 for 4s")
	web.AwaitEvent("Normal Pinned", "from 5 to 2")
	web.AwaitEvent("ControlExpired", "pin=2 for 4s has expired")
	web.AwaitEvent("Normal Scheduled", "from 2 to 5")
}

func TestARollbackEndsWithItsRevision(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.5)})
	bed.StartApplier()
	awaitHold(t, bed, web, "")
	publishFlat(t, bed, web, 2, 24*time.Second)
	annotateControls(bed, web, "rollback-to=1")
	publishFlat(t, bed, web, 4, oneDay)
	web.AwaitEvent("ControlSet", "revision 1")
	web.StaysAt(2, 2*time.Second)
	web.AwaitEvent("ControlExpired", "rollback-to=1 has expired")
	web.AwaitReplicas(4)
}

func TestABadControlListsWhatIsValidAndRemovesNoPod(t *testing.T) {
	bed := testbed.New(t)
	stays := map[*testbed.App]int32{}
	valid := map[*testbed.App]string{}
	for _, c := range []struct{ name, control, valid string }{
		{"unknown", "rollback-to=9", `there is no revision "9"; write one of 2, 1, previous, default`},
		{"endless", "pin=12", `"12" is not a pin; write "12 for 2h" or "12 until `},
		{"vague", "paused=yes", `write "true", "for 2h"`},
	} {
		app := bed.Deploy(testbed.Spec{Name: c.name, Replicas: 3, Settings: brisk(), Model: steadyCPU(0.5)})
		publishFlat(t, bed, app, 2, oneDay)
		publishFlat(t, bed, app, 1, oneDay)
		annotateControls(bed, app, c.control)
		stays[app], valid[app] = 3, c.valid
	}
	bed.StartApplier()
	for app, text := range valid {
		app.AwaitEvent("Warning InvalidControl", text)
		awaitHold(t, bed, app, decide.InvalidControl)
	}
	allStay(bed, pastTheDelay, stays)

	unknown := bed.App("unknown")
	annotateControls(bed, unknown, "rollback-to=1")
	unknown.AwaitReplicas(2)
}

func TestARolloutUndoLosesNoControlAndNoCapacity(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(0.2)})
	optIn := func() {
		bed.Kubectl("annotate", "--overwrite", "deployment", "web",
			"tidetable.io/enabled=true", "tidetable.io/default-replicas=4", "tidetable.io/scale-down-delay=2s").OK()
	}
	rollOut := func(args ...string) {
		bed.Kubectl(args...).OK()
		web.AwaitRollout()
	}
	rollOut("set", "image", "deployment/web", "app=app:2")
	optIn()
	web.AwaitRollout()
	rollOut("set", "image", "deployment/web", "app=app:3")
	publishFlat(t, bed, web, 2, oneDay)
	publishFlat(t, bed, web, 7, oneDay)
	annotateControls(bed, web, "rollback-to=previous")
	bed.StartApplier()
	web.AwaitReplicas(2)

	rollOut("rollout", "undo", "deployment/web")
	web.StaysAt(2, 2*time.Second)
	wantNoEvent(t, web, "HandedBack")

	// The first template is from before the opt-in, which so goes with it.
	rollOut("rollout", "undo", "deployment/web", "--to-revision=1")
	web.AwaitEvent("HandedBack", "from 2 to the 7 replicas")
	optIn()
	web.AwaitEvent("Scheduled", "from 7 to 2")
	wantNoEvent(t, web, "to 7")
}

func TestAnOptOutWaitsForAPauseToEnd(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("default-replicas", "4"), Model: steadyCPU(0.2)})
	publishFlat(t, bed, web, 2, oneDay)
	bed.StartApplier()
	web.AwaitReplicas(2)
	annotateControls(bed, web, "paused=true")
	web.AwaitEvent("ControlSet", "paused")
	bed.Kubectl("annotate", "deployment", "web", "tidetable.io/enabled-").OK()
	web.AwaitEvent("Warning HandBackPaused", "kubectl tidetable resume -n "+bed.Namespace+" web")
	web.StaysAt(2, time.Second)

	term.run("resume -n " + bed.Namespace + " web").says("cleared paused=true")
	web.AwaitEvent("HandedBack", "to the default of 4")
	term.await("status", "No opted-in workloads found")
	term.run("pin web 3 --for 1h").ends(1, "not opted in; annotate it or its Namespace with tidetable.io/enabled=true")
	term.run("show web").says("has 4 replicas", "NotOptedIn")
}
