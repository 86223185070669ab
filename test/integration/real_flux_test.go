//go:build neighbours

package integration

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

// startFlux runs kustomize-controller, with rules for what it ignores. The function that it returns commits manifests and
// waits until they are applied. It stands in for source-controller, which would only pack them.
func startFlux(t *testing.T, bed *testbed.Bed, ignore string) (commit func(manifests ...string)) {
	bed.InstallCRDs("-f", testbed.Neighbour("flux.src/config/crd/bases/"), "-f", testbed.Neighbour("flux-sources.src/config/crd/bases/"))
	probe := testbed.FreeAddress()
	bed.StartProgram(testbed.Neighbour("kustomize-controller"), "http://"+probe+"/readyz", []string{"RUNTIME_NAMESPACE=" + bed.Namespace},
		"--watch-all-namespaces=false", "--metrics-addr=0", "--health-addr="+probe)
	bed.Apply(fmt.Sprintf(`
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: shop}, spec: {url: 'http://127.0.0.1/shop', interval: 1h}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop},
 spec: {sourceRef: {kind: GitRepository, name: shop}, targetNamespace: %s, interval: 1s, prune: false, ignore: [%s]}}`, bed.Namespace, ignore)).OK()
	return func(manifests ...string) {
		t.Helper()
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		bed.Must(errors.Join(archive.AddFS(fstest.MapFS{"shop.yaml": {Data: []byte(strings.Join(manifests, "\n---\n")), Mode: 0o600}}), archive.Close(), zipped.Close()))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) }))
		t.Cleanup(server.Close)
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(packed.Bytes()))
		bed.Kubectl("patch", "gitrepository/shop", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
			`{"status": {"artifact": {"url": %q, "path": "shop", "revision": %[2]q, "digest": %[2]q, "lastUpdateTime": %q}}}`, server.URL, digest, time.Now().Format(time.RFC3339))).OK()
		bed.Kubectl("wait", "kustomization/shop", "--for=jsonpath={.status.lastAppliedRevision}="+digest, "--timeout=1m").OK()
	}
}

// inGit is a Deployment of 2 replicas, which a window raises to 7.
func inGit(bed *testbed.Bed, pairs ...string) string {
	manifest, err := testbed.Spec{Name: "web", Replicas: 2, Settings: brisk(append([]string{"windows", "daily, at least 7"}, pairs...)...)}.Manifest()
	bed.Must(err)
	return manifest
}

// keepsItsPods checks that no pod is lost during some commits and the syncs that follow.
func keepsItsPods(t *testing.T, bed *testbed.Bed, web *testbed.App, meanwhile func()) {
	t.Helper()
	web.AwaitReady(7)
	before := podsOf(bed, web, ".metadata.name")
	meanwhile()
	bed.Consistently(5*time.Second, func() error {
		if now := podsOf(bed, web, ".metadata.name"); !slices.Equal(now, before) {
			return fmt.Errorf("the pods were %q, and are %q", before, now)
		}
		return nil
	})
	wantNoEvent(t, web, "Contested")
}

func TestRealFluxKeepsTheCount(t *testing.T) {
	for _, by := range []string{"the webhook", "an ignore rule"} {
		t.Run(by, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			ignore := "{paths: [/spec/replicas], target: {kind: Deployment}}"
			if by == "the webhook" {
				ignore = ""
				bed.StartWebhook()
			}
			commit, web := startFlux(t, bed, ignore), bed.App("web")
			bed.StartApplier()
			commit(inGit(bed))
			keepsItsPods(t, bed, web, func() { commit(inGit(bed, "max-replicas", "20")) })
			commit(inGit(bed, "windows", "daily, at least 4"))
			web.AwaitReplicas(4)
			web.StaysAt(4, 4*time.Second)
		})
	}
}

func TestRealFluxIsNamedWhenItUndoesTheCount(t *testing.T) {
	bed := testbed.NewAlone(t)
	commit := startFlux(t, bed, "")
	bed.StartApplier()
	commit(inGit(bed))
	bed.App("web").AwaitEvent("Contested", "Flux", "spec.ignore")
}

func TestRealFluxKeepsARaisedMinimumAndItsOwners(t *testing.T) {
	// The webhook leaves Flux no drift to ignore, so a new minimum in Git arrives either way.
	for name, ignore := range map[string]string{"no rule": "", "an ignore rule": "{paths: [/spec/minReplicas], target: {kind: HorizontalPodAutoscaler}}"} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			commit, web := startFlux(t, bed, ignore), bed.App("web")
			underHPA := func(pairs ...string) string { return strings.Replace(inGit(bed, pairs...), `"replicas":2,`, "", 1) }
			bed.StartWebhook()
			bed.StartApplier()
			commit(underHPA(), hpaManifest(2, 20, 70))
			hpaSays(bed, "7 2")
			keepsItsPods(t, bed, web, func() {
				commit(underHPA(), hpaManifest(2, 21, 70))
				commit(underHPA(), hpaManifest(3, 20, 70))
			})
			bed.Must(checkHPA(bed, "7 3"))
			commit(underHPA("windows", "daily, at least 5"), hpaManifest(3, 22, 70))
			hpaSays(bed, "5 3")
			commit(underHPA("enabled", ""), hpaManifest(3, 23, 70))
			hpaSays(bed, "3")
			bed.Consistently(4*time.Second, func() error { return checkHPA(bed, "3") })
		})
	}
}
