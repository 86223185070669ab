//go:build neighbours

package integration

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// argoCDApplies holds the sync option of each way to apply.
var argoCDApplies = map[string]string{"client side": "ServerSideApply=false", "server side": "ServerSideApply=true"}

// startArgoCD runs the application controller and the repository server, for an Application that heals itself. ignore is
// its ignoreDifferences. The function that it returns commits manifests and waits until they are synced.
func startArgoCD(t *testing.T, bed *testbed.Bed, apply, ignore string) (commit func(manifests ...string)) {
	repository := t.TempDir()
	git := func(args ...string) string {
		flags := []string{"-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"}
		return strings.TrimSpace(testbed.Run(t, exec.Command("git", append(flags, args...)...)).OK().Stdout)
	}
	git("init", "--initial-branch=main")
	git("commit", "--allow-empty", "--message=Begin")
	bed.InstallCRDs("-k", testbed.Neighbour("argocd.src/manifests/crds"))
	bed.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret}, stringData: {server.secretkey: test}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
 spec: {project: default, source: {repoURL: 'file://%s', targetRevision: main, path: .}, destination: {server: 'https://kubernetes.default.svc', namespace: %s},
  ignoreDifferences: [%s], syncPolicy: {automated: {selfHeal: true}, syncOptions: [RespectIgnoreDifferences=true, %s]}}}`, repository, bed.Namespace, ignore, apply)).OK()
	startArgoCDServers(t, bed)
	return func(manifests ...string) {
		t.Helper()
		bed.Must(os.WriteFile(filepath.Join(repository, "shop.yaml"), []byte("---\n"+strings.Join(manifests, "\n---\n")), 0o600))
		git("add", ".")
		git("commit", "--message=Change the shop")
		bed.Kubectl("annotate", "--overwrite", "application/shop", "argocd.argoproj.io/refresh=normal").OK()
		want := git("rev-parse", "HEAD")
		bed.Eventually(func() error {
			if synced := bed.Kubectl("get", "application/shop", "-o", "jsonpath={.status.history[*].revision} {.status.conditions} {.status.operationState.message}").OK().Stdout; !strings.Contains(synced, want) {
				return fmt.Errorf("%s is not among the synced revisions: %s", want, synced)
			}
			return nil
		})
	}
}

func startArgoCDServers(t *testing.T, bed *testbed.Bed) {
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}
	redis, repositories, metrics, controller, dir := testbed.FreeAddress(), testbed.FreeAddress(), testbed.FreeAddress(), testbed.FreeAddress(), t.TempDir()
	as := func(part string) []string {
		return []string{"ARGOCD_BINARY_NAME=argocd-" + part, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "REDIS_SERVER=" + redis,
			"TMPDIR=" + dir, "ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "s")}
	}
	bed.StartProgram(testbed.Neighbour("redis/bin/redis-server"), "", nil, "--bind", "127.0.0.1", "--port", port(redis), "--save", "")
	bed.StartProgram(testbed.Neighbour("argocd"), "http://"+metrics+"/healthz", as("repo-server"), "--disable-tls",
		"--address=127.0.0.1", "--port="+port(repositories), "--metrics-address=127.0.0.1", "--metrics-port="+port(metrics))
	bed.StartProgram(testbed.Neighbour("argocd"), "http://"+controller+"/healthz", as("application-controller"), "--namespace="+bed.Namespace,
		"--repo-server="+repositories, "--repo-server-plaintext", "--metrics-port="+port(controller), "--self-heal-timeout-seconds=1")
}

func TestRealArgoCDKeepsTheCount(t *testing.T) {
	for side, apply := range argoCDApplies {
		t.Run("the webhook, "+side, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			bed.StartWebhook()
			countLastsThroughSyncs(t, bed, startArgoCD(t, bed, apply, ""))
		})
		t.Run("an ignore rule, "+side, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			countLastsThroughSyncs(t, bed, startArgoCD(t, bed, apply, "{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}"))
		})
	}
}

func TestRealArgoCDIsNamedWhenItUndoesTheCount(t *testing.T) {
	bed := testbed.NewAlone(t)
	commit := startArgoCD(t, bed, argoCDApplies["client side"], "")
	bed.StartApplier()
	commit(inGit(bed))
	bed.App("web").AwaitEvent("Contested", "RespectIgnoreDifferences=true")
}

func TestRealArgoCDKeepsARaisedMinimumAndItsOwners(t *testing.T) {
	for side, apply := range argoCDApplies {
		t.Run("no rule, "+side, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			minimumLastsThroughSyncs(t, bed, startArgoCD(t, bed, apply, ""), "3")
		})
		// A change of an ignored field never leaves Git.
		t.Run("an ignore rule, "+side, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			ignore := "{group: autoscaling, kind: HorizontalPodAutoscaler, jsonPointers: [/spec/minReplicas]}"
			minimumLastsThroughSyncs(t, bed, startArgoCD(t, bed, apply, ignore), "2")
		})
	}
}
