package offline

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
)

func TestOnlyARolloutsPatchIsToBeCopiedByHand(t *testing.T) {
	advice := requests.Result{Advice: []requests.Advice{{Container: "app", Resource: "cpu", Today: 1, Advised: 0.2}, {Container: "app", Resource: "memory"}}}
	for _, kind := range []*workload.Kind{workload.Deployment, workload.Rollout} {
		w := &workload.Workload{Ref: workload.Ref{Kind: kind, Namespace: "shop", Name: "web"}, Template: &corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
		var patch, warnings strings.Builder
		err := recommendations{Items: []*recommendation{{Name: w.String(), Result: advice, workload: w}}}.writePatches(term.Env{Out: &patch, Err: &warnings})
		if err != nil || !strings.Contains(patch.String(), "kind: "+kind.Kind) || !strings.Contains(patch.String(), "cpu: 200m") {
			t.Errorf("%s: got %v and the patch:\n%s", kind.Kind, err, &patch)
		}
		if strings.Contains(warnings.String(), "copy these values") != (kind == workload.Rollout) {
			t.Errorf("%s: got the warnings %q", kind.Kind, &warnings)
		}
	}
}
