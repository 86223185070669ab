package workload

import (
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// Rollout is Argo's. Its pods are named as a Deployment's are.
var Rollout = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"}, Words: []string{"rollout", "rollouts", "ro"},
	object: &rollout{}, list: &customList[rollout]{}, owner: throughReplicaSet("rollouts-pod-template-hash"), PodSuffix: hashedSuffix,
	read: func(object client.Object, w *Workload) {
		spec, status := &object.(*rollout).Spec, object.(*rollout).Status
		w.Replicas, w.Ready, w.Selector, w.Template = ptr.Deref(spec.Replicas, 1), status.ReadyReplicas, spec.Selector, &spec.Template.Spec
		w.RollingOut = status.StableRS != "" && status.CurrentPodHash != status.StableRS && !status.Abort
		w.Unobserved = status.ObservedGeneration != "" && status.ObservedGeneration != fmt.Sprint(object.GetGeneration())
		w.Refusal, w.Doubles, w.PodLabels = refusal(status.Conditions), spec.doubles(), spec.Template.Labels
	},
	slim: func(object client.Object) {
		r := object.(*rollout)
		r.Spec.Template.PodTemplateSpec = slimTemplate(r.Spec.Template.PodTemplateSpec)
	},
	claims: func(object client.Object) (reference, decide.Reason) {
		return object.(*rollout).Spec.WorkloadRef, decide.TemplateOnly
	},
}

type rollout = custom[rolloutSpec, rolloutStatus]

type rolloutSpec struct {
	Replicas    *int32                `json:"replicas"`
	Selector    *metav1.LabelSelector `json:"selector"`
	Template    uncheckedTemplate     `json:"template"`
	WorkloadRef reference             `json:"workloadRef"`
	Strategy    struct {
		BlueGreen *struct{} `json:"blueGreen"`
		Canary    struct {
			TrafficRouting     *struct{}    `json:"trafficRouting"`
			DynamicStableScale bool         `json:"dynamicStableScale"`
			Steps              []canaryStep `json:"steps"`
		} `json:"canary"`
	} `json:"strategy"`
}

type canaryStep struct {
	SetCanaryScale *struct{} `json:"setCanaryScale"`
}

type rolloutStatus struct {
	ObservedGeneration string                       `json:"observedGeneration"`
	ReadyReplicas      int32                        `json:"readyReplicas"`
	CurrentPodHash     string                       `json:"currentPodHash"`
	StableRS           string                       `json:"stableRS"`
	Abort              bool                         `json:"abort"`
	Conditions         []appsv1.DeploymentCondition `json:"conditions"`
}

// doubles is true where the old pods all stay, and the new ones are as many as their traffic needs.
func (s *rolloutSpec) doubles() bool {
	canary := s.Strategy.Canary
	return s.Strategy.BlueGreen != nil || canary.TrafficRouting != nil && !canary.DynamicStableScale &&
		!slices.ContainsFunc(canary.Steps, func(step canaryStep) bool { return step.SetCanaryScale != nil })
}

// An uncheckedTemplate may hold what no pod can, such as a malformed quantity, which must not fail the list of all Rollouts.
type uncheckedTemplate struct{ corev1.PodTemplateSpec }

func (t *uncheckedTemplate) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &t.PodTemplateSpec)
	return nil
}
