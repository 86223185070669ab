package webhook

import (
	"context"
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// reviewPod gives a new pod the requests that the applier has put in force. It replaces only those that are the template's.
func (r reviewer) reviewPod(ctx context.Context, request admission.Request) (v verdict, err error) {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return v, err
	}
	pod.Namespace = request.Namespace
	owner := workload.Owner(&pod)
	if owner.Kind == nil {
		return v, nil
	}
	status, controls := r.recordOf(ctx, owner, "")
	if !status.Active || controls.IsPaused() {
		return v, nil
	}
	for _, size := range status.Sizing.Sizes {
		_, path := workload.ContainerOf(&pod.Spec, size.Container)
		if size.To > 0 && size.From > 0 && size.To != size.From && workload.RequestOf(&pod.Spec, size.Container, size.Resource) == size.From && workload.Fits(&pod.Spec, size) {
			v.patches = append(v.patches, jsonpatch.NewOperation("replace", path+"/resources/requests/"+size.Resource, workload.Quantity(size.Resource, size.To)))
		}
	}
	return v, nil
}
