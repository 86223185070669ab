package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

var printedCommand = regexp.MustCompile(`(?m)kubectl (apply -f - <<'EOF'\n(?s:.*?)\nEOF|(?:-n|annotate|patch|tidetable) .*)$`)

// paste runs every command in a text, and fails if the count is then below a number at any time for some ticks.
func paste(t *testing.T, bed *testbed.Bed, app *testbed.App, least int32, text string) {
	t.Helper()
	commands := printedCommand.FindAllString(text, -1)
	if len(commands) == 0 {
		t.Fatalf("there is no command in:\n%s", text)
	}
	for _, command := range commands {
		runInShell(t, bed, command).OK()
		bed.Must(app.Between(least, 1000)())
	}
	bed.Consistently(2*time.Second, app.Between(least, 1000))
}

// oversizedApp uses a fifth of its requests, under an HPA that keeps 3 pods.
func oversizedApp(bed *testbed.Bed, edit func(*appsv1.Deployment)) *testbed.App {
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Model: steadyCPU(0.6), Edit: edit})
	web.Backfill(testbed.History{Span: 4 * oneDay, Every: 30 * time.Second, Replicas: always(3)})
	bed.Apply(hpaManifest(3, 20, 50)).OK()
	return web
}

func cpuRequest(app *testbed.App) float64 {
	return workload.RequestOf(app.Workload().Template, "app", "cpu")
}

func TestOnePlanForCountAndSizeIsPastedAndTakenBack(t *testing.T) {
	bed := testbed.New(t)
	term, web := terminal{t, bed}, oversizedApp(bed, nil)
	startInstall(bed)
	page := filepath.Join(t.TempDir(), "web.html")
	got := term.run("backtest deployment/web --last 3h --set max-utilization=80% --report "+page).
		says("web: Saves.", "today 9.0", "raise its CPU target to 80%", "Give container app").omits("paper", "Prediction", "delete")
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "today and under the plan") || strings.Contains(string(html), "Cost against service") {
		t.Errorf("the page draws something else than the plan: %v", err)
	}
	apply, wayBack, _ := strings.Cut(got.Stdout, "To go back:")
	paste(t, bed, web, 3, apply)
	if hpa := bed.Kubectl("get", "hpa/web", "-o", "jsonpath={..averageUtilization}").OK().Stdout; hpa != "80" || cpuRequest(web) > 0.5 || cpuRequest(web) < 0.25 {
		t.Errorf("the HPA aims at %s%% of %g cores", hpa, cpuRequest(web))
	}
	term.await("status", "web 3/3")
	bed.Plan().OK()
	if ledger, err := store.GetLedger(t.Context(), kubeClientFor(bed, bed.Kubeconfig), web.Ref); err != nil || *ledger.Replaced.HPA.Metrics[0].Resource.Target.AverageUtilization != 50 {
		t.Errorf("the saving is not measured against the HPA as it was: %+v, %v", ledger, err)
	}
	paste(t, bed, web, 3, wayBack)
	web.AwaitEvent("HandedBack")
	if hpa := bed.Kubectl("get", "hpa/web", "-o", "jsonpath={..averageUtilization}").OK().Stdout; hpa != "50" || cpuRequest(web) != 1 {
		t.Errorf("afterwards, the HPA aims at %s%% of %g cores", hpa, cpuRequest(web))
	}
}

func TestThePlanOfADeployedWorkloadIsAPatchForGit(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := oversizedApp(bed, func(d *appsv1.Deployment) { d.Annotations = map[string]string{"meta.helm.sh/release-name": "shop"} })
	const command = "backtest deployment/web --last 3h --set max-utilization=80% --config "
	term.run(command+bed.ConfigFile()).says("Helm owns it", "revert the commit").omits("kubectl annotate", "kubectl patch")
	patches := term.run(command + bed.ConfigFile() + " -o patch").says("# Helm owns it").Stdout

	base := bed.Kubectl("get", "deployment/web", "hpa/web", "-o", "yaml").OK().Stdout
	bed.WriteFile("base.yaml", base)
	bed.WriteFile("plan.yaml", patches)
	built := bed.Kubectl("kustomize", filepath.Dir(bed.WriteFile("kustomization.yaml", "{resources: [base.yaml], patches: [{path: plan.yaml}]}"))).OK().Stdout
	for _, want := range []string{"tidetable.io/targets: cpu=auto", "averageUtilization: 80", "image: app:1", "minReplicas: 3"} {
		if !strings.Contains(built, want) {
			t.Errorf("Kustomize's output lacks %q:\n%s", want, built)
		}
	}
	for i, patch := range strings.Split(patches, "---\n") {
		bed.Kubectl("patch", []string{"deployment/web", "hpa/web"}[i], "--patch-file", bed.WriteFile("one.yaml", patch)).OK()
	}
	if web.Get().Annotations["tidetable.io/enabled"] != "true" || cpuRequest(web) > 0.5 || web.Replicas() != 3 {
		t.Errorf("kubectl patch gives %+v", web.Get())
	}
}

func TestAFleetsAdviceLeadsWithWhatIsShortAndKeepsToWhatOptsIn(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	deploy := func(spec testbed.Spec) {
		bed.Deploy(spec).Backfill(testbed.History{Span: 3 * oneDay, Every: 30 * time.Second, Replicas: func(time.Time) int { return int(spec.Replicas) }})
	}
	deploy(testbed.Spec{Name: "budgeted", Replicas: 8, Model: steadyCPU(0.5)})
	bed.Kubectl("create", "poddisruptionbudget", "budgeted", "--min-available=3", "--selector=app="+bed.App("budgeted").Workload().PodLabels["app"]).OK()
	deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "kafka", Replicas: 5, Model: steadyCPU(0.5), Patch: "spec: {podManagementPolicy: Parallel}"})
	deploy(testbed.Spec{Name: "throttled", Replicas: 2, Model: steadyCPU(2), Edit: func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse("1")}
	}})
	deploy(testbed.Spec{Name: "web", Replicas: 4, Model: steadyCPU(5)})
	bed.Apply(hpaManifest(2, 4, 70)).OK()

	command := "backtest --last 3h -n " + bed.Namespace + " --config " + bed.ConfigFile()
	// The names alone are too wide for a terminal.
	got := screen{bed.Tidetable(strings.Fields(command)...), t, command}.says("web Short", "its HPA allows 4; raise maxReplicas", "throttled ServesBetter", "at their CPU limit",
		"kafka LeftOut", "it is a StatefulSet").omits("KeepAsIs", "statefulset/kafka tidetable.io")
	if text := got.prose(); strings.Index(text, "web Short") > strings.Index(text, "budgeted Saves") {
		t.Errorf("what is short does not come first:\n%s", got.Stdout)
	}
	all := fromJSON[[]replayed](term.run(command + " -o json"))
	budgeted := all[slices.IndexFunc(all, func(r replayed) bool { return strings.HasSuffix(r.Name, "budgeted") })].Proposal
	if pods := budgeted.Tidetable.PodHours / 3; pods < 3.99 || pods > 4.01 {
		t.Errorf("under a budget of 3, the plan runs %g pods", pods)
	}
}

func TestPrintedCommandsLoseNoPod(t *testing.T) {
	for name, state := range map[string]func(terminal, *testbed.Bed) (app *testbed.App, least int32, printed string){
		"doctor opts in what was left out": func(term terminal, bed *testbed.Bed) (*testbed.App, int32, string) {
			set := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "db", Replicas: 3, Model: steadyCPU(0.1)})
			bed.Kubectl("annotate", "namespace", bed.Namespace, "tidetable.io/enabled=true").OK()
			return set, 3, afterHeading(term.await("doctor db", "it is a StatefulSet").Stdout, "db")
		},
		"doctor resumes a hand-back": func(term terminal, bed *testbed.Bed) (*testbed.App, int32, string) {
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 4, Settings: brisk("min-replicas", "4"), Model: steadyCPU(0.1)})
			term.await("status", "web 4/4")
			term.run("pause web").says("paused")
			web.Set("enabled", "")
			return web, 4, afterHeading(term.await("doctor web", "handed back while it is paused").Stdout, "web")
		},
		"a sleeping workload is scaled by hand": func(term terminal, bed *testbed.Bed) (*testbed.App, int32, string) {
			bed.StartWebhook()
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Settings: brisk(), Model: steadyCPU(3.4)})
			web.Set("windows", "daily, at most 0")
			web.AwaitReplicas(0)
			warned := bed.Kubectl("scale", "deployment/web", "--replicas=3", "--dry-run=server").OK()
			wantWarning(term.t, warned, "will put it back to sleep")
			runInShell(term.t, bed, printedCommand.FindString(warned.Stderr)).OK()
			// It is a floor, so load raises the count.
			web.AwaitReplicas(5)
			return web, 5, warned.Stderr
		},
		"an apply lowers an HPA's minimum": func(_ terminal, bed *testbed.Bed) (*testbed.App, int32, string) {
			bed.StartWebhook()
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Settings: brisk("windows", "daily, at least 5"), Model: steadyCPU(0.1)})
			bed.Apply(hpaManifest(3, 20, 70)).OK()
			web.AwaitReplicas(5)
			return web, 2, bed.Apply(hpaManifest(2, 20, 70)).OK().Stderr
		},
		"release prints a deleted HPA": func(term terminal, bed *testbed.Bed) (*testbed.App, int32, string) {
			web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 3, Settings: brisk("min-replicas", "3"), Model: steadyCPU(0.1)})
			bed.Apply(hpaManifest(3, 17, 60)).OK()
			term.await("show web", "HPA web")
			bed.Kubectl("delete", "hpa/web").OK()
			return web, 3, term.run("release web").says("maxReplicas: 17", "averageUtilization: 60").Stdout
		},
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			startInstall(bed)
			app, least, printed := state(terminal{t, bed}, bed)
			paste(t, bed, app, least, printed)
		})
	}
}

// afterHeading leaves out what doctor says of the install, which in a bed lacks its own objects.
func afterHeading(text, name string) string {
	_, after, _ := strings.Cut(text, "/"+name+"\n")
	own, _, _ := strings.Cut(after, "\n\n")
	return own
}

func TestDoctorLeavesReplicasInAManifestThatNothingElseScales(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	startInstall(bed)
	manifest, err := testbed.Spec{Name: "web", Replicas: 5, Settings: brisk("mode", "observe")}.Manifest()
	bed.Must(err)
	bed.Apply(manifest).OK()
	if text := term.run("doctor web").prose(); strings.Contains(text, "remove replicas") {
		t.Errorf("in observe mode it says: %s", text)
	}
	bed.App("web").Set("mode", "")
	term.await("doctor web", "get the webhook working, or the next step leaves one pod; then remove replicas")
}
