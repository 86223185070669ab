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

func TestRealFluxKeepsTheCount(t *testing.T) {
	for _, by := range []string{"the webhook", "an ignore rule"} {
		t.Run(by, func(t *testing.T) {
			bed := testbed.NewAlone(t)
			ignore := "{paths: [/spec/replicas], target: {kind: Deployment}}"
			if by == "the webhook" {
				ignore = ""
				bed.StartWebhook()
			}
			countLastsThroughSyncs(t, bed, startFlux(t, bed, ignore))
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
			minimumLastsThroughSyncs(t, bed, startFlux(t, bed, ignore), "3")
		})
	}
}
