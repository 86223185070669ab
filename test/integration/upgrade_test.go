package integration

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// preflight runs a hook's container with the rights and the files that its pod would have.
func preflight(t *testing.T, bed *testbed.Bed, job string, values ...string) testbed.Result {
	t.Helper()
	manifests := bed.Helm(append([]string{"template", bed.Namespace, chartDir, somePrometheus, "--show-only=templates/preflight.yaml"}, values...)...).OK().Stdout
	files := strings.NewReplacer(
		"/etc/tidetable/next/config.yaml", bed.WriteFile("next.yaml", rendered[corev1.ConfigMap](t, manifests, "ConfigMap").Data[config.Key]),
		"/etc/tidetable/config/config.yaml", bed.ConfigFile())
	_, manifests, _ = strings.Cut(manifests, "kind: Job")
	if job == "handback" {
		_, manifests, _ = strings.Cut(manifests, "kind: Job")
	}
	args := rendered[batchv1.Job](t, "apiVersion: batch/v1\nkind: Job"+manifests, "Job").Spec.Template.Spec.Containers[0].Args
	for i := range args {
		args[i] = files.Replace(args[i])
	}
	return bed.Tidetable(append(args, "--kubeconfig", bed.KubeconfigOf("applier"))...)
}

func TestABadDefaultFailsTheUpgradeWithItsMessage(t *testing.T) {
	bed := testbed.New(t)
	preflight(t, bed, "check").OK()
	if got := preflight(t, bed, "check", "--set=defaults.targets=cpu=70"); got.Code == 0 || !strings.Contains(got.Stderr, "cpu=70 looks like a missing unit") {
		t.Errorf("exit code %d: %s", got.Code, got.Stderr)
	}
}

// No Job's pod ends here, which is how it looks to Helm when the image cannot be pulled.
func TestAFirstInstallThatFailedCanBeUninstalled(t *testing.T) {
	bed := testbed.New(t)
	install := func(flags ...string) testbed.Result {
		return bed.Helm(append([]string{"upgrade", "--install", bed.Namespace, chartDir, somePrometheus, "--set=webhook.enabled=false,namespaces={" + bed.Namespace + "}"}, flags...)...)
	}
	failToInstall := func(tag string) {
		t.Helper()
		if got := install("--timeout=8s", "--set=image.tag="+tag); !strings.Contains(got.Stderr, "tidetable-check") {
			t.Fatalf("exit code %d: %s", got.Code, got.Stderr)
		}
	}
	failToInstall("typo")
	failToInstall("another-typo")
	bed.Helm("uninstall", bed.Namespace, "--timeout=1m").OK()

	// Once an install is mended, the uninstall waits for the hand-back again.
	failToInstall("typo")
	install("--set=preflight=false").OK()
	if got := bed.Helm("uninstall", bed.Namespace, "--timeout=3s"); !strings.Contains(got.Stderr, "tidetable-release") {
		t.Errorf("exit code %d: %s", got.Code, got.Stderr)
	}
	bed.Helm("uninstall", bed.Namespace, "--no-hooks").OK()
}

func TestAnUpgradeHandsBackWhatItLeavesOut(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	night := bed.Deploy(testbed.Spec{Name: "night", Replicas: 6, Settings: brisk("default-replicas", "6"), Model: steadyCPU(0.2)})
	set := bed.Deploy(testbed.Spec{Kind: workload.StatefulSet, Name: "set", Replicas: 3, Settings: brisk("default-replicas", "3"), Model: steadyCPU(0.2)})
	bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("min-replicas", "5")})
	bed.Apply(hpaManifest(2, 20, 70)).OK()
	publishStep(t, bed, night, time.Now().Add(time.Hour), 1, 9)
	publishFlat(t, bed, set, 1, oneDay)
	applier := startInstall(bed)
	night.AwaitReplicas(2)
	set.AwaitReplicas(2)
	hpaSays(bed, "5 2")
	term.await("status night", "9 in")
	// The configuration in force may be the broken one that this upgrade mends.
	bed.Configure("defaults: {targets: cpu=70}")

	preflight(t, bed, "handback", "--set=kinds.statefulSets=false").OK()
	bed.Must(errors.Join(set.Between(3, 3)(), night.Between(2, 2)(), checkHPA(bed, "5 2")))
	other := "--set=namespaces={" + bed.NewNamespace() + "}"
	preflight(t, bed, "handback", other).OK()
	// The old applier runs on for a while, and takes nothing back.
	applier.AwaitReadings(pastTheDelay.Seconds())
	bed.Must(errors.Join(night.Between(9, 9)(), checkHPA(bed, "2")))

	applier.Kill()
	bed.Apply(bed.Helm("template", bed.Namespace, chartDir, somePrometheus, other, "--show-only=templates/config.yaml").OK().Stdout).OK()
	unserved := "no install serves namespace " + bed.Namespace
	term.run("resume night").says(unserved).omits("took it up")
	term.run("status night").says("Unknown", unserved).omits("9 in")
}

func TestTheDocumentedCommandRemovesWhatAnUninstallLeaves(t *testing.T) {
	bed := testbed.New(t)
	bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.5)}).Backfill(threeDays)
	bed.Kubectl("create", "configmap", "theirs").OK()
	applier := bed.StartApplier("--leader-elect")
	bed.Plan().OK()
	applier.AwaitReadings(1)
	applier.Stop()
	left := func() []string {
		return strings.Fields(bed.Kubectl("get", "configmaps,leases", "-o", "name").OK().Stdout)
	}
	if got := left(); len(got) != 5 {
		t.Fatalf("want a schedule, a cache, a ledger, a Lease and another's ConfigMap, got %q", got)
	}

	page, err := os.ReadFile(testbed.Path("docs/install.md"))
	bed.Must(err)
	// Other tests' namespaces are spared.
	runInShell(t, bed, strings.Replace(regexp.MustCompile("kubectl delete configmaps,leases.*").FindString(string(page)), " -A ", " ", 1)).OK()
	if got := left(); !slices.Equal(got, []string{"configmap/theirs"}) {
		t.Errorf("it left %q", got)
	}
}

// The bed's API server checks the right to set an owner, as OpenShift's does.
func TestTheApplierAdoptsAnOrphanedConfigMap(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk()})
	publishFlat(t, bed, web, 3, oneDay)
	bed.Kubectl("patch", "configmap", store.Name(web.Ref), "--type=merge", "-p", `{"metadata":{"ownerReferences":null}}`).OK()
	bed.StartApplier()
	web.AwaitReplicas(3)
	if owners := recordOf(t, bed, web).Object.OwnerReferences; len(owners) != 1 {
		t.Errorf("its owners are %v", owners)
	}
}

func TestTheWebhookHasNoSelectorForAKSToEdit(t *testing.T) {
	if manifests := renderChart(t, somePrometheus, "--set=namespaces={a,b}").OK().Stdout; strings.Contains(manifests, "namespaceSelector:") {
		t.Errorf("there is one in:\n%s", manifests)
	}
}

func TestAFleetInObserveModeIsReadAtAGlance(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	for i := range 12 {
		bed.Deploy(testbed.Spec{Name: fmt.Sprint("shop", i), Settings: brisk("mode", "observe", "min-replicas", "3", "holidays", "TH")})
	}
	startInstall(bed)
	term.await("status shop0", "1/1 Observing (would run 3)")
	found := term.await("doctor", "12 workloads, shown for the first", "the calendar of TH lacks")
	if strings.Count(found.prose(), "the calendar of TH") != 1 || strings.Count(found.Stdout, "\n") > 60 {
		t.Errorf("like findings are not grouped:\n%s", found.Stdout)
	}
}
