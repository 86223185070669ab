package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestPodsThatCannotStartCostNoneThatServe(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Replicas: 10, Settings: brisk(), Model: steadyCPU(6.8), Edit: withContainers(limitedToItsRequest())})
	}
	evicted, stalled := deploy("evicted"), deploy("stalled")
	stalled.Backfill(testbed.History{Span: 3 * oneDay, Every: time.Minute / 2, Replicas: always(10)})
	applier := bed.StartApplier()
	for _, app := range []*testbed.App{evicted, stalled} {
		awaitHold(t, bed, app, "")
		neverBelow(t, bed, app, 10)
		app.Change(func(m *testbed.Model) { m.Fate = testbed.Pending })
	}

	pods := strings.Fields(bed.Kubectl("get", "pods", "-o", "name", "-l", "app="+evicted.Get().Spec.Template.Labels["app"]).OK().Stdout)
	bed.Kubectl(append([]string{"delete", "--wait=false"}, pods[:8]...)...).OK()
	awaitHold(t, bed, evicted, decide.Overloaded)

	stalled.Edit(withContainers(testbed.Container("app", "4", "1Gi")))
	awaitHold(t, bed, stalled, decide.RollingOut)
	bed.Plan().OK()
	if cpu, _ := wantFlatPlan(t, bed, stalled, 10).Target("cpu"); cpu.Request != 1 {
		t.Errorf("it was sized for %g cores, and the pods that serve have 1", cpu.Request)
	}
	applier.AwaitReadings(pastTheDelay.Seconds())
}

func TestAQuotaIsWarnedOfAndFoundByDoctor(t *testing.T) {
	bed := testbed.New(t)
	uncached := bed.Deploy(testbed.Spec{Name: "uncached", Settings: brisk(), Model: steadyCPU(0.3)})
	uncached.Backfill(threeDays)
	applier := startInstall(bed)
	awaitHold(t, bed, uncached, "")
	bed.Kubectl("create", "quota", "full", "--hard=configmaps=1,pods=3").OK()
	bed.Eventually(func() error {
		if bed.Kubectl("create", "configmap", "probe", "--dry-run=server").Code == 0 {
			return errors.New("the quota is not enforced yet")
		}
		return nil
	})

	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(4)})
	bed.Plan()
	for reason, app := range map[string]*testbed.App{"PodsRefused": web, "ScheduleNotStored": web, "HistoryNotStored": uncached} {
		app.AwaitEvent("Warning "+reason, "exceeded quota")
		applier.AwaitMetric(1, "tidetable_problem", fmt.Sprintf("reason=%q", reason), fmt.Sprintf("deployment=%q", app.Name))
	}
	wantFindings(terminal{t, bed}, 2, "error web pods: pods are refused", "error web configmap: could not write its ConfigMap",
		"warning uncached configmap: forecasts reach back only")
}

func TestEveryWayOutRestoresAnHPAsMinimum(t *testing.T) {
	bed := testbed.New(t)
	apps := map[string]*testbed.App{}
	for _, name := range []string{"retargeted", "deleted", "reapplied", "gone-unseen", "moved-unseen"} {
		apps[name] = bed.Deploy(testbed.Spec{Name: name, Settings: brisk("windows", "daily, at least 4")})
		addHPA(t, bed, apps[name], 2, 9)
	}
	applier := bed.StartApplier()
	for _, app := range apps {
		awaitHPAMinimum(t, bed, app, 4, 2)
	}
	retarget := func(name string) {
		bed.Kubectl("patch", "hpa", name, "-p", `{"spec":{"scaleTargetRef":{"kind":"ReplicaSet"}}}`).OK()
	}
	retarget("retargeted")
	bed.Kubectl("delete", "deployment", "deleted").OK()
	// Its owner now asks for what Tidetable had set.
	bed.Apply(`{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"reapplied"},"spec":{"minReplicas":4}}`, "--server-side").OK()
	apps["reapplied"].Set("enabled", "")
	awaitHPAMinimum(t, bed, apps["retargeted"], 2, 0)
	awaitHPAMinimum(t, bed, apps["deleted"], 2, 0)
	awaitHPAMinimum(t, bed, apps["reapplied"], 4, 0)

	applier.Kill()
	retarget("moved-unseen")
	bed.Kubectl("delete", "deployment", "gone-unseen").OK()
	bed.Tidetable("release", "moved-unseen").OK()
	awaitHPAMinimum(t, bed, apps["moved-unseen"], 2, 0)
	out := bed.Tidetable("release", "-A", "--config", bed.ConfigFile(), "--kubeconfig", bed.KubeconfigOf("applier")).OK().Stdout
	awaitHPAMinimum(t, bed, apps["gone-unseen"], 2, 0)
	if !strings.Contains(out, "HPA gone-unseen has its own minimum of 2") {
		t.Errorf("release does not say so:\n%s", out)
	}
}

func TestOfTwoInstallsOneStandsAside(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(1.2)})
	first := bed.StartApplier()
	web.AwaitReplicas(2)
	bed.Configure(`defaults: {min-replicas: "5"}`)
	second := bed.StartApplier("--leader-election-namespace=elsewhere")
	web.AwaitEvent("Warning OtherInstall", "so the one in elsewhere stands aside")
	web.AwaitEvent("Warning OtherInstall", "the install in elsewhere also serves it")
	bed.Plan("--install-namespace=elsewhere").OK()
	// This is longer than the second waits for an answer.
	first.AwaitReadings(12)
	if _, wrote := second.Metric("tidetable_scale_writes_total"); wrote || recordOf(t, bed, web).ScheduleText() != "" {
		t.Error("the second install scaled or planned")
	}
	first.Kill()
	web.AwaitReplicas(5)
}

func TestTheWebhookLetsGoAfterAPauseOrARelease(t *testing.T) {
	bed := testbed.New(t)
	apps := map[string]*testbed.App{}
	for _, name := range []string{"active", "paused", "released", "uninstalled"} {
		apps[name] = bed.Deploy(testbed.Spec{Name: name, Replicas: 4, Settings: brisk("default-replicas", "4")})
	}
	applier := bed.StartApplier()
	bed.StartWebhook()
	for _, app := range apps {
		awaitHold(t, bed, app, "")
	}
	applier.Kill()
	putControl(t, bed, apps["paused"], control.PausedKey, "true")
	bed.Tidetable("release", "released").OK()
	bed.Tidetable("release", "uninstalled", "--stop-applier", bed.Namespace+"/absent").OK()
	for name, want := range map[string]int32{"active": 4, "paused": 2, "released": 2, "uninstalled": 2} {
		apps[name].Edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) })
		bed.Must(apps[name].Between(want, want)())
	}
}

func TestAMistypedPauseIsFoundAndAPinShowsInTheTimetable(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.3)})
	publishStep(t, bed, web, time.Now().Add(time.Hour), 1)
	bed.StartApplier()
	bed.Kubectl("annotate", "configmap", store.Name(named("web")), "tidetable.io/pause=true", control.PinKey+"=3 for 1h").OK()
	web.AwaitEvent("Warning InvalidControl", "write tidetable.io/paused")
	term.await("status", "pause invalid")
	wantTimetable := func(pinned bool) {
		bed.Eventually(func() error {
			if text := recordOf(t, bed, web).Object.Data["schedule.txt"]; strings.Contains(text, "pinned at 3") != pinned || !strings.Contains(text, "REPLICAS") {
				return fmt.Errorf("want a pin mentioned: %t, got:\n%s", pinned, text)
			}
			return nil
		})
	}
	wantTimetable(true)
	term.await("resume web", "pause=true")
	wantTimetable(false)
	web.AwaitReplicas(1)
}
