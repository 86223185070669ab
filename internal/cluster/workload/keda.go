package workload

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// scaledObject is KEDA's. A pause deletes its HPA, which must not be taken for leave to scale.
var scaledObject = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"}, Words: []string{"scaledobject", "scaledobjects"},
	object: &kedaObject{}, list: &customList[kedaObject]{},
	claims: func(object client.Object) (reference, decide.Reason) {
		target := object.(*kedaObject).Spec.ScaleTargetRef
		target.Kind = cmp.Or(target.Kind, Deployment.Kind)
		return target, decide.LeftToKEDA
	},
}

type kedaObject = custom[kedaSpec, struct{}]

type kedaSpec struct {
	ScaleTargetRef reference `json:"scaleTargetRef"`
}
