package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cli/checks"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// wantFindings waits until doctor has findings that start with each "severity subject check: message", and returns the fixes.
func wantFindings(term terminal, code int, wanted ...string) map[string]string {
	term.t.Helper()
	fixes := map[string]string{}
	term.bed.Eventually(func() error {
		result := term.run("doctor -o json")
		var seen strings.Builder
		for _, f := range fromJSON[struct{ Findings []checks.Finding }](result).Findings {
			subject := strings.NewReplacer(" in "+term.bed.Namespace, "", term.bed.Namespace+"/", "").Replace(f.Subject)
			line := fmt.Sprintf("\n%s %s %s: %s", f.Severity, subject, f.Check, f.Message)
			seen.WriteString(line)
			if f.Severity != checks.OK && f.Fix == "" {
				term.t.Errorf("this finding has no fix: %s", line)
			}
			fixes[subject+" "+f.Check] = f.Fix
		}
		for _, want := range wanted {
			if !strings.Contains(seen.String(), "\n"+want) || result.Code != code {
				return fmt.Errorf("want %q and exit code %d, got %d and:%s", want, code, result.Code, seen.String())
			}
		}
		return nil
	})
	return fixes
}

func TestDoctorPassesASoundInstallAndMendsABrokenOne(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.5)})
	web.Backfill(threeDays)
	term.run("doctor").ends(2, "install", "web", "no install serves its namespace")

	// The chart's pods are the node's make-believe, and the real programs run beside them.
	name := func(component string) string { return bed.Namespace + "-tidetable-" + component }
	bed.Apply(chartPart(bed, "applier", "planner")).OK()
	hook := rendered[appsv1.Deployment](t, chartPart(bed, "webhook"), "Deployment")
	_, err := bed.Client.AppsV1().Deployments(bed.Namespace).Create(t.Context(), &hook, metav1.CreateOptions{})
	bed.Must(err)
	webhook, applier := bed.StartWebhook(), startInstall(bed)
	bed.Plan().OK()
	wantFindings(term, 0, `note install planner: the planner runs at "*/15 * * * *", and no run has succeeded yet`)
	bed.Kubectl("patch", "cronjob", name("planner"), "--subresource=status",
		"-p", fmt.Sprintf(`{"status":{"lastSuccessfulTime":%q}}`, time.Now().UTC().Format(time.RFC3339))).OK()
	term.await("doctor --strict", "ok applier: 2 of 2 pods Ready", "ok lease: an applier leads", "it answered a dry run", "ok planner: the last good run",
		"ok reach", "ok series", "retention: history reaches back", "Checked 1 workload", "0 errors and 0 warnings").says()

	webhook.Stop()
	term.run("doctor").says("warning webhook: the API server does not reach the webhook")
	term.run("doctor --strict").ends(2, "0 errors and 1 warning")

	applier.Stop()
	bed.App(name("applier")).Scale(0)
	bed.Kubectl("patch", "cronjob", name("planner"), "-p", `{"spec":{"suspend":true}}`).OK()
	bed.Prometheus.Inject(testbed.Empty)
	fixes := wantFindings(term, 2, "error install applier: the applier is scaled to 0", "error install lease: no applier is running",
		"error install planner: the planner's CronJob is suspended", "error Prometheus series: it has no container_cpu_usage_seconds_total")
	bed.Prometheus.Inject(testbed.Status(401))
	term.run("doctor --context testbed").ends(2, "ERROR reach:", "401", "fix: "+fixes["install planner"]+" --context=testbed")

	bed.Prometheus.Inject(nil)
	runInShell(t, bed, fixes["install applier"]).OK()
	runInShell(t, bed, fixes["install planner"]).OK()
	bed.StartApplier("--leader-elect")
	wantFindings(term, 0, "ok install applier", "ok install lease", "ok install planner", "ok Prometheus series")
}

func TestDoctorFindsWhatIsWrongWithEachDeployment(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	deploy := func(name string, edit func(*appsv1.Deployment), pairs ...string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Settings: brisk(pairs...), Model: steadyCPU(0.2), Edit: edit})
	}
	deploy("bad-value", nil, "tolerance", "lots", "max-replica", "9")
	deploy("mistyped", nil, "enabled", "", "enable", "true")
	deploy("no-request", withContainers(testbed.Container("app", "", "1Gi")))
	deploy("clipped", nil, "max-replicas", "2", "windows", "2099-11-27, at least 9")
	deploy("taken", nil)
	bed.Kubectl("create", "configmap", store.Name(named("taken")), "--from-literal", "theirs=1").OK()
	expired, overridden, sound := deploy("expired", nil), deploy("overridden", nil), deploy("sound", nil)
	bed.Plan()
	overwriteSchedule(bed, expired, `{"format":1,"trusted":true,"start":"2020-01-01T00:00:00Z","step":"5m","replicas":[1]}`)
	annotateControls(bed, overridden, "paused=true", "pin=12")
	publishFlat(t, bed, sound, 1, oneDay)
	startInstall(bed)

	fixes := wantFindings(term, 2,
		"error bad-value settings: tidetable.io/tolerance", "warning bad-value settings: tidetable.io/max-replica",
		"warning mistyped settings: tidetable.io/enable", "error no-request requests:", "warning clipped bounds: the window",
		"note clipped schedule: the forecast is not trusted yet", "error taken configmap:", "error expired schedule: the schedule expired",
		"note overridden override: it is paused", "error overridden override: tidetable.io/pin has no effect", "warning Prometheus retention:")
	if fix := fixes["no-request requests"]; !strings.Contains(fix, "resources.requests.cpu") {
		t.Errorf("the fix for a missing request is %q", fix)
	}
	term.run("doctor").ends(2, "Checked 8 workloads")
	term.await("doctor sound", "Checked 1 workload").omits("/sound", "bad-value")
}

func TestDoctorWarnsBeforeTheFirstFailedHelmUpgrade(t *testing.T) {
	bed := testbed.New(t)
	term, helm := terminal{t, bed}, helmChart(t, bed)
	upgrade := func(replicas *int32) testbed.Result {
		return helm(manifestWith(t, "web", brisk("default-replicas", "3"), replicas))
	}
	warning := []string{"warning manifest: its chart sets replicas of Deployment web", "helm upgrade fails with a conflict", "fix: remove replicas from the chart's template"}
	upgrade(new(int32(2))).OK()
	term.run("doctor web").ends(2, warning...)

	// The applier's write takes the field from Helm, which leaves only Helm's own record to go by.
	bed.StartApplier()
	web := bed.App("web")
	web.AwaitReplicas(3)
	term.run("doctor web").ends(2, warning...)
	if failed := upgrade(new(int32(2))); failed.Code == 0 || !strings.Contains(failed.Stderr, "conflict") {
		t.Errorf("the upgrade that doctor warned of ended with %d: %s", failed.Code, failed.Stderr)
	}
	term.run("doctor web").ends(2, warning...)

	upgrade(nil).OK()
	term.run("doctor web").omits("manifest:")
	web.StaysAt(3, time.Second)
}
