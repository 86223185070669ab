//go:build neighbours

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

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

func countLastsThroughSyncs(t *testing.T, bed *testbed.Bed, commit func(manifests ...string)) {
	web := bed.App("web")
	bed.StartApplier()
	commit(inGit(bed))
	keepsItsPods(t, bed, web, func() { commit(inGit(bed, "max-replicas", "20")) })
	commit(inGit(bed, "windows", "daily, at least 4"))
	web.AwaitReplicas(4)
	web.StaysAt(4, 4*time.Second)
}

// minimumLastsThroughSyncs changes the HPA's minimum in Git from 2 to 3. owners is the one that must be given back.
func minimumLastsThroughSyncs(t *testing.T, bed *testbed.Bed, commit func(manifests ...string), owners string) {
	underHPA := func(pairs ...string) string { return strings.Replace(inGit(bed, pairs...), `"replicas":2,`, "", 1) }
	bed.StartWebhook()
	bed.StartApplier()
	commit(underHPA(), hpaManifest(2, 20, 70))
	hpaSays(bed, "7 2")
	keepsItsPods(t, bed, bed.App("web"), func() {
		commit(underHPA(), hpaManifest(2, 21, 70))
		commit(underHPA(), hpaManifest(3, 20, 70))
	})
	bed.Must(checkHPA(bed, "7 "+owners))
	commit(underHPA("windows", "daily, at least 5"), hpaManifest(3, 22, 70))
	hpaSays(bed, "5 "+owners)
	commit(underHPA("enabled", ""), hpaManifest(3, 23, 70))
	hpaSays(bed, owners)
	bed.Consistently(4*time.Second, func() error { return checkHPA(bed, owners) })
}
