package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gomodules.xyz/jsonpatch/v2"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// reviewHPA keeps a raised minimum through an apply, which would otherwise cost pods until the applier raised it again.
func (r reviewer) reviewHPA(ctx context.Context, request admission.Request) (verdict, error) {
	var before, after autoscalingv2.HorizontalPodAutoscaler
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return verdict{}, err
	}
	kept := workload.NewHPA(&after).KeepingFloor(workload.NewHPA(&before))
	// A minimum above the maximum would be refused, paused or not.
	valid := workload.NewHPA(&after).Floor() <= after.Spec.MaxReplicas
	if kept == nil || kept.Target.Kind == nil || valid && r.handsOff(ctx, kept.Target, "", true) {
		return verdict{}, nil
	}
	return verdict{
		patches: []jsonpatch.Operation{
			jsonpatch.NewOperation("add", "/spec/minReplicas", kept.Floor()),
			jsonpatch.NewOperation("add", "/metadata/annotations", kept.Annotations),
			jsonpatch.NewOperation("add", "/metadata/managedFields", kept.ManagedFields),
		},
		warnings: problem.List{problem.CountKept.WithFix(fmt.Sprintf("Tidetable keeps minReplicas at %d for now, and saved %d as yours", kept.Floor(), kept.OriginalMin()),
			fmt.Sprintf("to have that at once, run kubectl tidetable release -n %s %s", request.Namespace, kept.Target.Arg()))},
	}, nil
}
