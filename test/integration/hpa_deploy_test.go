package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func hpaManifest(least, most, percent int) string {
	return fmt.Sprintf(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: %d
  maxReplicas: %d
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %d}}}]
`, least, most, percent)
}

// hpaSays waits until the minimum, and the one that is saved as its owner's, are as wanted.
func hpaSays(bed *testbed.Bed, want string) {
	bed.Eventually(func() error { return checkHPA(bed, want) })
}

func checkHPA(bed *testbed.Bed, want string) error {
	got := bed.Kubectl("get", "hpa/web", "-o", `jsonpath={.spec.minReplicas} {.metadata.annotations.tidetable\.io/original-min-replicas}`).OK().Stdout
	if strings.TrimSpace(got) != want {
		return fmt.Errorf("the HPA's minimum and the saved one are %q, want %q", got, want)
	}
	return nil
}

// helmChart returns a function that installs or upgrades the release shop, from a chart of one manifest.
func helmChart(t *testing.T, bed *testbed.Bed) func(manifest string) testbed.Result {
	chart := t.TempDir()
	bed.Must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	bed.Must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	return func(manifest string) testbed.Result {
		bed.Must(os.WriteFile(filepath.Join(chart, "templates", "web.yaml"), []byte(manifest), 0o600))
		return bed.Helm("upgrade", "--install", "shop", chart)
	}
}

// deployers each return a way to deploy the HPA's manifest. None forces a conflict.
func deployers(t *testing.T, bed *testbed.Bed) map[string]func(string) {
	helm := helmChart(t, bed)
	return map[string]func(string){
		"client side": func(manifest string) { bed.Apply(manifest).OK() },
		"server side": func(manifest string) { bed.Apply(manifest, "--server-side").OK() },
		"helm":        func(manifest string) { helm(manifest).OK() },
	}
}

func TestADeployUnderARaisedMinimumSucceedsAndCostsNoPod(t *testing.T) {
	for _, tool := range []string{"client side", "server side", "helm"} {
		t.Run(tool, func(t *testing.T) {
			bed := testbed.New(t)
			deploy := deployers(t, bed)[tool]
			web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("windows", "daily, at least 7"), Model: testbed.Model{CPU: testbed.Flat(0.1), MetricsAPI: true}})
			deploy(hpaManifest(2, 20, 70))
			webhook, applier := bed.StartWebhook(), bed.StartApplier()
			hpaSays(bed, "7 2")
			web.AwaitReplicas(7)
			applier.Kill()

			// With no applier to mend anything, each state is the webhook's doing.
			for _, c := range []struct {
				least, most int
				want        string
			}{{2, 21, "7 2"}, {3, 21, "7 3"}, {3, 20, "7 3"}} {
				deploy(hpaManifest(c.least, c.most, 70))
				bed.Must(checkHPA(bed, c.want))
			}
			if tool == "helm" {
				bed.Helm("rollback", "shop", "1").OK()
				bed.Must(checkHPA(bed, "7 2"))
			}
			bed.Must(web.Between(7, 7)())
			deploy(hpaManifest(3, 5, 70))
			bed.Must(checkHPA(bed, "5 3"))

			bed.StartApplier()
			deploy(hpaManifest(9, 20, 70))
			hpaSays(bed, "9")
			deploy(hpaManifest(3, 20, 70))
			hpaSays(bed, "7 3")
			webhook.Stop()
			deploy(hpaManifest(4, 20, 70))
			hpaSays(bed, "7 4")
			if found := (terminal{t, bed}).run("doctor web").prose(); strings.Contains(found, "minReplicas") {
				t.Errorf("doctor speaks of minReplicas: %s", found)
			}

			web.Set("enabled", "")
			web.AwaitEvent("HandedBack", "own minimum of 4")
			deploy(hpaManifest(2, 20, 70))
			bed.Must(checkHPA(bed, "2"))
		})
	}
}

func TestAPauseLetsAnApplyLowerTheMinimum(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("min-replicas", "5")})
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	bed.StartWebhook()
	startInstall(bed)
	hpaSays(bed, "5 2")
	wantWarning(t, bed.Apply(hpaManifest(2, 20, 70)), "keeps minReplicas at 5")

	term.run("pause web --for 8s --wait 1m --reason", "moving: the database").says("paused until", `"moving: the database"`)
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	web.AwaitEvent("ControlSet", "moving: the database")
	web.AwaitEvent("from 2 to 5", "AtMinimum")
	web.AwaitEvent("ControlExpired")
	hpaSays(bed, "5 2")
}

func TestWhatAnEarlierReleaseOwnedIsGivenUp(t *testing.T) {
	bed := testbed.New(t)
	bed.Deploy(testbed.Spec{Name: "web"})
	bed.Apply(hpaManifest(2, 20, 70), "--server-side").OK()
	for _, least := range []string{"7", "2"} {
		bed.Kubectl("patch", "hpa/web", "--field-manager=tidetable-applier", "-p", `{"spec":{"minReplicas":`+least+`}}`).OK()
	}
	apply := func() error {
		if result := bed.Apply(hpaManifest(3, 20, 70), "--server-side"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	}
	if apply() == nil {
		t.Fatal("there was no conflict to begin with")
	}
	bed.StartApplier()
	bed.Eventually(apply)
}

func TestTheHPAsTargetSizesTheScheduleAndShowGivesItsReason(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("default-replicas", "10"), Model: testbed.Model{CPU: testbed.Flat(6.5), MetricsAPI: true}})
	web.Backfill(threeDays)
	bed.Apply(hpaManifest(2, 20, 85)).OK()
	bed.Plan().OK()
	wantFlatPlan(t, bed, web, 8)
	startInstall(bed)
	hpaSays(bed, "8 2")

	setCPU(web, 11.5)
	web.AwaitReplicas(14)
	term.await("show web", "web has 14 replicas", "Tidetable's floor is 8. Scheduled", "HPA web wants 14: cpu is at 82% of the request",
		"from the HPA: targets=cpu=85%", "HPA web keeps 14, and Tidetable asks only for 8")
	term.run("status").says("Scheduled (floor 8)")
	term.run("rollback web --to default").says("raises the minimum of HPA web from 8 to 10")

	web.Set("targets", "cpu=70%")
	term.run("show web").says("targets=cpu=70%").omits("from the HPA")
}
