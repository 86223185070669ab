package webhook

import (
	"context"
	"encoding/json"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
)

// reviewScale warns whoever wakes a sleeping workload that it will not stay awake.
func (r reviewer) reviewScale(ctx context.Context, request admission.Request) (v verdict, err error) {
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(request.Object.Raw, &scale); err != nil {
		return v, err
	}
	ref := workload.Ref{Kind: workload.KindCalled(request.Resource.Resource + "." + request.Resource.Group), Namespace: request.Namespace, Name: request.Name}
	if ref.Kind == nil || scale.Spec.Replicas == 0 {
		return v, nil
	}
	if status, controls := r.recordOf(ctx, ref, scale.UID); status.Active && status.Sleep.Asleep && !controls.IsPaused() && controls.Pinned() == 0 {
		v.warnings.Add(problem.StaysAsleep.WithFix("Tidetable will put it back to sleep", "to keep it awake, run "+pinCommand(ref, scale.Spec.Replicas)))
	}
	return v, nil
}
