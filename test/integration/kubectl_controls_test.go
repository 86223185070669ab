package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestPluginTakesADeploymentOffABadForecast(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("default-replicas", "2"), Model: steadyCPU(0.5)})
	term.run("history web").says("no schedule yet")
	term.run("rollback web").ends(1, "no earlier revision", "write default")
	for _, replicas := range []int32{3, 7, 7} {
		publishFlat(t, bed, web, replicas, oneDay)
	}
	startInstall(bed)
	web.AwaitReplicas(7)

	term.run("history web").says("REVISION PLANNED TRUSTED ERROR LOW MEAN PEAK NOTE", "yes 4% 3 3.0 3 previous 2 ", "7 7.0 7 in force")
	term.run("history web --diff previous").says("REVISION 1 REVISION 3 CHANGE", " 3 7 +4 ")
	term.run("history web --diff 2,3").says("the counts are the same")
	term.run("history web --revision 1").says("Revision: 1,", "FROM (UTC) REPLICAS")
	term.run("history web --diff 9").ends(1, "write one of 3, 2, 1")
	diff := fromJSON[struct{ Differences []inspect.Difference }](term.run("history web --diff newest,1 -o json"))
	if d := diff.Differences; len(d) != 1 || d[0].Before != 7 || d[0].After != 3 {
		t.Errorf("the differences are %+v, want one from 7 to 3", d)
	}

	term.run("rollback web --to 9").ends(1, "write one of 3, 2, 1, previous, default")
	term.run("rollback deployment/web --wait 1m").says("web rolled back to revision 1", "The applier took it up")
	wantControls(t, bed, "rollback-to=1", web)
	web.AwaitReplicas(3)
	term.await("status", "web 3/3 Scheduled yes 4%", "rollback 1")
	term.run("history web").says("3 3.0 3 in force")

	// The planner has mended itself, so previous now names the bad one. Running the command again must not go there.
	publishFlat(t, bed, web, 4, oneDay)
	term.run("rollback web").says("revision 1", "(unchanged)")
	term.run("rollback web --to default --wait 1m").says("default-replicas (2)")
	web.AwaitReplicas(2)
	term.run("resume web --wait 1m").says("cleared rollback-to=default", "4 replicas")
	web.AwaitReplicas(4)
}

func TestPluginPinsPausesAndResumes(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("max-replicas", "6", "time-zone", "Asia/Tokyo"), Model: steadyCPU(0.5)})

	// Before any applier has seen it, there is no ConfigMap.
	term.run("pause web --dry-run").says("web paused (dry run)")
	term.run("pause web --dry-run=server").says("web paused (server dry run)")
	if recordOf(t, bed, web).Object != nil {
		t.Error("a dry run made the ConfigMap")
	}
	term.run("pause web --wait 1s").ends(3, "web paused", "the applier has not taken it up")
	term.run("status").says("Unknown", "paused?")
	applier := startInstall(bed)
	term.await("status", "web 1/1 Paused").omits("paused?")

	term.run("pin web 5 --for 2h --wait 1m").says("pinned at 5 until", "JST", "no effect while it is paused")
	term.run("resume web --only pause --wait 1m").says("cleared paused=true", "5 replicas, as a pin sets the count")
	web.AwaitReplicas(5)
	term.await("status", "web 5/5 Pinned", "pin 5 (1")

	until := time.Now().UTC().Add(20 * time.Hour).Truncate(time.Minute)
	inTokyo := until.Add(9 * time.Hour).Format("15:04")
	term.run("pin web 9 --wait 1m --until", inTokyo).says(inTokyo+" JST", "it will stop at the maximum of 6")
	web.AwaitReplicas(6)
	object := recordOf(t, bed, web).Object
	if pin, _ := control.ParsePin(object.Annotations[control.PinKey], time.Now()); !pin.Until.Equal(until) {
		t.Errorf("the pin is %q, want it to end at %s", object.Annotations[control.PinKey], until)
	}
	// Flux reverts what a manager whose name starts with kubectl has written.
	i := slices.IndexFunc(object.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return strings.Contains(e.FieldsV1.GetRawString(), control.PinKey)
	})
	if i < 0 || object.ManagedFields[i].Manager != "tidetable-cli" {
		t.Errorf("the pin is not tidetable-cli's: %v", object.ManagedFields)
	}

	pinned := controlsOf(t, bed, web)
	term.run("pin web 2 --until 2020-01-01").ends(1, "is past")
	term.run("resume web --dry-run=client").says("cleared pin=9", "(dry run)")
	term.run("rollback web --to default --dry-run=server").says("(server dry run)")
	wantControls(t, bed, pinned, web)
	annotateControls(bed, web, "paused=maybe", "rollback-to=default")
	term.run("resume web --wait 1m").says("rollback-to=default", "pin=9", "paused=maybe")
	wantControls(t, bed, "", web)
	web.AwaitReplicas(1)
	term.run("resume web").says("nothing to clear")

	applier.Stop()
	term.run("pin web 3 --for 1h").says("no applier is running", "use kubectl scale")
	term.run("status").says("web 1/1 Unknown", "pin 3", "nothing is being scaled")
	term.run("show web").says("It is NOT being scaled", "STALE", "the applier has not taken this up")
}

func TestPluginControlsAFleetPastABadDeployment(t *testing.T) {
	bed := testbed.New(t)
	term, second := terminal{t, bed}, bed.NewNamespace()
	// The label keeps -A away from other tests' Deployments.
	fleet := " -A -l fleet=" + bed.Namespace
	deploy := func(namespace, name, label string, settings map[string]string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Namespace: namespace, Settings: settings, Edit: func(d *appsv1.Deployment) {
			d.Labels = map[string]string{"fleet": label}
		}})
	}
	web, far := deploy("", "web", bed.Namespace, brisk()), deploy(second, "far", bed.Namespace, brisk())
	fresh, plain, other := deploy("", "fresh", bed.Namespace, brisk()), deploy("", "plain", bed.Namespace, nil), deploy("", "other", "none", brisk())
	for _, app := range []*testbed.App{web, far} {
		publishFlat(t, bed, app, 2, oneDay)
		publishFlat(t, bed, app, 6, oneDay)
	}
	publishFlat(t, bed, far, 6, oneDay)

	term.run("rollback --wait 1ms"+fleet).ends(1, "web rolled back to revision 1", "far rolled back to revision 1", "1 of 3 workloads were left", "fresh: no earlier revision")
	wantControls(t, bed, "rollback-to=1", web, far)
	result := term.run("rollback --to default --wait 1ms -o json"+fleet).ends(3, "has not taken up 3 of 3")
	if items := fromJSON[struct {
		Items []struct{ Changed, TakenUp bool }
	}](result).Items; len(items) != 3 || !items[2].Changed || items[2].TakenUp {
		t.Errorf("the results are %+v, want 3 that were changed and not taken up", items)
	}
	wantControls(t, bed, "rollback-to=default", web, far, fresh)
	wantControls(t, bed, "", plain, other)
	term.run("status"+fleet).says("NAMESPACE NAME", second+" far", "rollback default?").omits("plain", "other")

	term.run("resume --all --wait 1ms").ends(3, "web resumed", "fresh resumed").omits("far", "other")
	wantControls(t, bed, "", web, fresh)
	term.run("pause web absent plain --wait 1ms").ends(1, "web paused", `"absent" not found`, "plain: not opted in")
	term.run("pause -l fleet=mistyped").ends(1, "nothing was changed")
	term.run("resume --wait 1ms"+fleet).ends(3, "far resumed", "web resumed")
	wantControls(t, bed, "", web, far)
}
