package load

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Size is a pod's request of one resource, and its limit or zero.
type Size struct {
	Request, Limit float64
	// Mixed is set where it stands for pods that differ.
	Mixed bool
}

// Model returns the index of the pod whose containers stand for all. There must be a pod.
func (pods Pods) Model() (model int) {
	for i, p := range pods {
		if p.outranks(pods[model]) {
			model = i
		}
	}
	return model
}

// outranks prefers a pod that serves, and then the older, which is past any boost at start-up and is the last to go.
func (p Pod) outranks(other Pod) bool {
	if p.serves() != other.serves() {
		return p.serves()
	}
	return cmp.Or(p.Created.Compare(other.Created), cmp.Compare(p.Name, other.Name)) < 0
}

// Size returns what to size by, given each pod's own: the mean of those that take traffic.
// Each counts with the request of the oldest of its template. There must be a pod.
func (pods Pods) Size(own []Size) Size {
	models := map[string]int{}
	for i, p := range pods {
		if model, ok := models[p.Template]; !ok || p.outranks(pods[model]) {
			models[p.Template] = i
		}
	}
	var serving, requests []float64
	var limits float64
	noneReady := pods.ready() == 0
	for i, p := range pods {
		request := own[models[p.Template]].Request
		if !p.serves() || request <= 0 {
			continue
		}
		// Large pods that lost their readiness would hide how full the small ones are.
		serving = append(serving, request)
		if p.Ready || noneReady {
			requests, limits = append(requests, request), limits+cmp.Or(own[i].Limit, math.Inf(1))
		}
	}
	size := own[pods.Model()]
	if len(requests) == 0 {
		return size
	}
	size.Limit = limits / float64(len(requests))
	if math.IsInf(limits, 1) {
		size.Limit = 0
	}
	// The mean of equal requests could differ from them by rounding, and so bring a new plan.
	size.Request, size.Mixed = requests[0], slices.Min(serving) != slices.Max(serving)
	if size.Mixed {
		size.Request = stat.Mean(requests, nil)
	}
	return size
}
