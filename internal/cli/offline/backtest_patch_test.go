package offline

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

func TestAPlansCommandsActOnTheClusterThatWasReplayed(t *testing.T) {
	var flags kube.Flags
	var cmd cobra.Command
	flags.Register(&cmd)
	if err := cmd.ParseFlags([]string{"--context", "staging"}); err != nil {
		t.Fatal(err)
	}
	web, p := workload.Of(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}), proposal{}
	if err := p.addPatches(web, false, flags.InSameCluster); err != nil || len(p.Commands) == 0 || len(p.WayBack) == 0 {
		t.Fatalf("got %q, %q and the error %v", p.Commands, p.WayBack, err)
	}
	for _, command := range slices.Concat(p.Commands, p.WayBack, []string{p.patches[0].comment}) {
		if !strings.Contains(command, " --context=staging") {
			t.Errorf("%q would act on the current context", command)
		}
	}
}
