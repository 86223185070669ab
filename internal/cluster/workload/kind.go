package workload

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// A Kind is a kind of workload. Each has a file of its own, and is listed in Kinds.
type Kind struct {
	schema.GroupVersionKind
	// Words are kubectl's names for it. The first is the one that Tidetable writes.
	Words []string
	// Scalable is its entry in the chart's kinds.scalable, or "". Such a kind is known only by its scale subresource.
	Scalable string
	// object and list are empty, to be copied.
	object client.Object
	list   client.ObjectList
	// read fills in what is particular to the kind, and slim drops what read does not need.
	read func(client.Object, *Workload)
	slim func(client.Object)
	// owner returns the key of a pod's workload and the hash of its template, or "" for a pod of another kind.
	owner func(*corev1.Pod) (key, template string)
	// PodSuffix matches what follows a workload's name in its pods' names, unless the name IsLong.
	PodSuffix string
	// claims is for one of the Claimants. It returns what an object lays claim to, and the reason that this gives.
	claims func(client.Object) (reference, decide.Reason)
}

// Kinds are all that Tidetable scales. A bare name means the first that has one.
var Kinds = []*Kind{Deployment, StatefulSet, Rollout}

// New returns an empty object of the kind.
func (k *Kind) New() client.Object { return k.object.DeepCopyObject().(client.Object) }

// NewList returns an empty list of the kind.
func (k *Kind) NewList() client.ObjectList { return k.list.DeepCopyObject().(client.ObjectList) }

// KindCalled returns the kind that a word of kubectl's names, or nil.
func KindCalled(word string) *Kind {
	word = strings.ToLower(word)
	return findKind(func(k *Kind) bool {
		return slices.Contains(k.Words, word) || slices.Contains(k.Words, strings.TrimSuffix(word, "."+k.Group))
	})
}

// KindOf returns the kind in a reference, or nil. The version may be left out.
func KindOf(apiVersion, kind string) *Kind {
	return findKind(func(k *Kind) bool {
		return k.Kind == kind && (apiVersion == "" || strings.HasPrefix(apiVersion, k.Group+"/"))
	})
}

func findKind(matches func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(Kinds, matches); i >= 0 {
		return Kinds[i]
	}
	return nil
}

// A Ref names a workload. With no Kind it stands for all in a namespace that is none.
type Ref struct {
	Kind            *Kind
	Namespace, Name string
}

// RefOf names an object. It has no Kind unless the object is a workload.
func RefOf(object client.Object) Ref {
	kind := findKind(func(k *Kind) bool {
		return reflect.TypeOf(k.object) == reflect.TypeOf(object) && (k.Scalable == "" || k.GroupVersionKind == object.GetObjectKind().GroupVersionKind())
	})
	return Ref{kind, object.GetNamespace(), object.GetName()}
}

// Arg is how a command takes it: web for a Deployment, and else such as statefulset/web.
func (r Ref) Arg() string {
	if r.Kind == nil || r.Kind == Deployment {
		return r.Name
	}
	return r.Kind.Words[0] + "/" + r.Name
}

func (r Ref) String() string { return r.Namespace + "/" + r.Arg() }

// Compare orders by namespace, name and kind.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), slices.Index(Kinds, r.Kind)-slices.Index(Kinds, other.Kind))
}
