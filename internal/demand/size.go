package demand

import "cmp"

// A Size is a pod's request of one resource, and its limit or zero.
type Size struct{ Request, Limit float64 }

// Model returns the index of the pod whose containers stand for all. There must be a pod.
func (pods Pods) Model() (model int) {
	for i, p := range pods {
		if cmp.Or(p.Created.Compare(pods[model].Created), cmp.Compare(p.Name, pods[model].Name)) > 0 {
			model = i
		}
	}
	return model
}

// Size returns what to size by, given each pod's own size. There must be a pod.
func (pods Pods) Size(of func(i int) Size) Size { return of(pods.Model()) }
