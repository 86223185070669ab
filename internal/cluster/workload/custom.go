package workload

import (
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// A custom object is the few fields that are read of another project's resource, whose own types would make all of it a dependency.
// It is never written back.
type custom[Spec, Status any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

type customList[Item any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Item `json:"items"`
}

func (c *custom[Spec, Status]) DeepCopyObject() runtime.Object { return copyOf(c) }

func (l *customList[Item]) DeepCopyObject() runtime.Object { return copyOf(l) }

func copyOf[T any](original *T) *T {
	copied := new(T)
	data, err := json.Marshal(original)
	utilruntime.Must(errors.Join(err, json.Unmarshal(data, copied)))
	return copied
}

// Scheme holds Kubernetes' own types and the custom ones. Every client needs it.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	for _, kind := range slices.Concat(Kinds, Claimants, []*Kind{verticalAutoscaler}) {
		version := kind.GroupVersion()
		if kind.Scalable == "" && !scheme.Recognizes(kind.GroupVersionKind) {
			scheme.AddKnownTypeWithName(kind.GroupVersionKind, kind.object)
			scheme.AddKnownTypeWithName(version.WithKind(kind.Kind+"List"), kind.list)
			metav1.AddToGroupVersion(scheme, version)
		}
	}
	return scheme
}

// A reference names an object in the same namespace.
type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}
