package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// verticalAutoscaler is only ever listed.
var verticalAutoscaler = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"},
	object:           &vpa{}, list: &customList[vpa]{},
}

type vpa = custom[vpaSpec, struct{}]

type vpaSpec struct {
	TargetRef    reference `json:"targetRef"`
	UpdatePolicy struct {
		UpdateMode string `json:"updateMode"`
	} `json:"updatePolicy"`
	ResourcePolicy struct {
		ContainerPolicies []vpaPolicy `json:"containerPolicies"`
	} `json:"resourcePolicy"`
}

type vpaPolicy struct {
	ContainerName       string    `json:"containerName"`
	Mode                string    `json:"mode"`
	ControlledResources *[]string `json:"controlledResources"`
}

func (spec vpaSpec) sets(container, resource string) bool {
	var policy vpaPolicy
	for _, own := range spec.ResourcePolicy.ContainerPolicies {
		if own.ContainerName == container || own.ContainerName == "*" && policy.ContainerName == "" {
			policy = own
		}
	}
	return spec.UpdatePolicy.UpdateMode != "Off" && policy.Mode != "Off" && (policy.ControlledResources == nil || slices.Contains(*policy.ControlledResources, resource))
}
