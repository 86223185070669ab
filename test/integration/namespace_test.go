package integration

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// annotateNamespace takes settings as key=value, or key- to remove one.
func annotateNamespace(bed *testbed.Bed, pairs ...string) {
	args := []string{"annotate", "--overwrite", "namespace", bed.Namespace}
	for _, pair := range pairs {
		args = append(args, "tidetable.io/"+pair)
	}
	bed.Kubectl(args...).OK()
}

func namespaceEvents(bed *testbed.Bed, reason string) []string {
	return strings.Fields(bed.Kubectl("get", "events", "-o", "name", "--field-selector=involvedObject.kind=Namespace,reason="+reason).OK().Stdout)
}

// The bed's install has Roles alone.
func TestANamespacesSettingsReachItsWorkloads(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 5, Model: steadyCPU(1.2), Settings: map[string]string{"windows": "daily, at least 3"}})
	api := bed.Deploy(testbed.Spec{Name: "api", Replicas: 4, Model: steadyCPU(0.3)})
	aside := bed.Deploy(testbed.Spec{Name: "aside", Replicas: 2, Settings: map[string]string{"enabled": "false"}})
	web.Backfill(threeDays)
	api.Backfill(threeDays)
	bed.Configure(`defaults: {scale-down-delay: 3s}`)
	applier := startInstall(bed)
	bed.StartWebhook()

	annotateNamespace(bed, "enabled=true", "application-time-to-start=2s")
	bed.Plan().OK()
	web.AwaitReplicas(3)
	api.AwaitReplicas(2)
	later := bed.Deploy(testbed.Spec{Name: "later", Model: steadyCPU(1.2)})
	later.AwaitReplicas(2)
	later.Edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })
	wantStamp(t, later, 2, "")
	term.run("show web --config "+bed.ConfigFile()).says("from the workload: windows",
		"from the namespace: enabled=true, application-time-to-start=2s", "from the install: scale-down-delay=3s")

	annotateNamespace(bed, "windows.sale=daily, at least 6")
	for _, app := range []*testbed.App{web, api, later} {
		app.AwaitReplicas(6)
	}
	annotateNamespace(bed, "windows.sale-", "enabled=ture")
	for _, app := range []*testbed.App{web, api, later} {
		awaitHold(t, bed, app, decide.InvalidSetting)
		wantNoEvent(t, app, "ture")
	}
	applier.AwaitReadings(pastTheDelay.Seconds())
	if events := namespaceEvents(bed, "InvalidSetting"); len(events) != 1 || web.Replicas() != 6 {
		t.Errorf("a bad value left %d replicas, and has the Events %q", web.Replicas(), events)
	}
	if found := term.run("doctor").prose(); strings.Count(found, `"ture"`) != 1 {
		t.Errorf("doctor does not say it once:\n%s", found)
	}

	annotateNamespace(bed, "enabled=true")
	bed.Plan().OK()
	web.AwaitReplicas(3)
	api.AwaitReplicas(2)
	annotateNamespace(bed, "enabled-")
	web.AwaitEvent("HandedBack", "to the default of 5")
	api.AwaitEvent("HandedBack", "to the default of 4")
	bed.Must(aside.Between(2, 2)())
}

func TestANamespaceThatCannotBeReadKeepsItsLastSettings(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(0.3)})
	annotateNamespace(bed, "enabled=true", "min-replicas=3")
	applier := bed.StartApplier()
	web.AwaitReplicas(3)
	applier.Kill()

	bed.Kubectl("patch", "role", bed.Namespace+"-tidetable-applier", "--type=json", "-p",
		`[{"op": "test", "path": "/rules/0/resources/0", "value": "namespaces"}, {"op": "remove", "path": "/rules/0"}]`).OK()
	bed.StartApplier()
	bed.Eventually(func() error {
		if events := namespaceEvents(bed, "NamespaceUnread"); len(events) != 1 {
			return fmt.Errorf("the Events are %q", events)
		}
		return nil
	})
	web.Scale(1)
	web.AwaitReplicas(3)
	wantNoEvent(t, web, "HandedBack")
}
