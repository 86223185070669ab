package requests

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A Pod is a live one's requests.
type Pod struct {
	Ready    bool
	Requests []PodRequest
	// Stuck is set where the kubelet has put a resize off, and Unfit where it never will make it.
	Stuck, Unfit bool
	// NoNodeSince is set while the scheduler finds it none.
	NoNodeSince time.Time
}

// A PodRequest is one container's request of one resource.
type PodRequest struct {
	Container, Resource string
	// Asked and Has differ until a resize is done. Limit is zero where there is none.
	Asked, Has, Limit float64
	// Fixed is set where it cannot be resized in place.
	Fixed bool
}

// A Resize gives sizes to the pod of an index.
type Resize struct {
	Pod   int
	Sizes []schedule.Request
}

// has allows for a quantity's rounding.
func (r PodRequest) has(size schedule.Request) bool {
	return r.Container == size.Container && r.Resource == size.Resource && math.Abs(r.Asked-size.To) < unit(r.Resource)/2
}

func (p Pod) busy() bool {
	return slices.ContainsFunc(p.Requests, func(r PodRequest) bool { return r.Asked != r.Has })
}

// stillHad returns those of some sizes that a pod has from Tidetable. One that the owner has
// put in the template is the owner's once its rollout can no longer be undone half-way.
func (in Observation) stillHad(sizes []schedule.Request) (had []schedule.Request) {
	for _, size := range sizes {
		if size.To == size.From || !in.RollingOut && in.Template(size.Container, size.Resource) == size.To {
			continue
		}
		if slices.ContainsFunc(in.Pods, func(p Pod) bool {
			return slices.ContainsFunc(p.Requests, func(r PodRequest) bool { return r.has(size) && !r.Fixed })
		}) {
			had = append(had, size)
		}
	}
	return had
}

// changesOf returns the sizes that a pod is still to get. A request that neither its template nor
// Tidetable has set is someone else's, such as a VPA's, and stays.
func (s Sizing) changesOf(in Observation, p Pod) (changes []schedule.Request) {
	given := slices.Concat(s.Sizes, s.Before)
	for _, r := range p.Requests {
		own, template := schedule.Request{Container: r.Container, Resource: r.Resource, From: r.Asked}, in.Template(r.Container, r.Resource)
		// The pods of an earlier template are about to be replaced, so they are restored only when resizing ends.
		if i := slices.IndexFunc(given, func(size schedule.Request) bool { return r.has(size) && (size.From == template || in.Advice == nil) }); i >= 0 && r.Asked != template {
			own.From = given[i].From
		}
		size, _ := find(s.Sizes, own)
		if !r.has(size) && !r.Fixed && (r.Limit == 0 || size.To < r.Limit || size.To == size.From) {
			changes = append(changes, size)
		}
	}
	return changes
}

// Trial returns a resize on which the API server can be asked about the sizes, or none where no pod could take them.
func (s Sizing) Trial(in Observation) []Resize {
	for i, p := range in.Pods {
		if sizes := s.changesOf(in, p); slices.ContainsFunc(sizes, func(size schedule.Request) bool { return size.To != size.From }) {
			return []Resize{{i, sizes}}
		}
	}
	return nil
}

// Due returns the resizes to make now. The template's size comes back to all pods at once. Any other goes to a quarter
// of them at most, under a decision that is written and was made for the smaller of the two sizes. A pod shrinks
// only if the Ready pods then still hold as much CPU as that many of the new size.
func (s Sizing) Due(in Observation, d decide.Decision) (due []Resize) {
	batch, spare := min(max(1, len(in.Pods)/4), 10), map[string]float64{}
	for _, p := range in.Pods {
		if p.busy() && !p.Stuck {
			batch--
		}
		for _, r := range p.Requests {
			spare[r.Container] += p.cores(r)
		}
	}
	calm := !d.Reason.Clips() && d.LiveBy != decide.ScaleUpLimit && cmp.Or(d.Hold, decide.Settling) == decide.Settling
	for n, p := range in.Pods {
		var others []schedule.Request
		for _, size := range s.changesOf(in, p) {
			r := p.request(size)
			left := spare[r.Container] - max(0, p.cores(r)-size.To)
			switch {
			case size.To == size.From:
				// One by one, so that a quota on one resource does not keep another small.
				due = append(due, Resize{n, []schedule.Request{size}})
			case !d.Write || in.RollingOut || batch <= 0:
			case r.Has <= size.To || calm && (size.Resource != settings.CPU || left >= float64(d.Replicas)*size.To-1e-9):
				others, spare[r.Container] = append(others, size), left
			}
		}
		if len(others) > 0 {
			due, batch = append(due, Resize{n, others}), batch-1
		}
	}
	return due
}

// request is zero where the pod has none.
func (p Pod) request(size schedule.Request) PodRequest {
	for _, r := range p.Requests {
		if r.Container == size.Container && r.Resource == size.Resource {
			return r
		}
	}
	return PodRequest{}
}

// cores is what a pod serves with, and will once a shrink that is under way is done.
func (p Pod) cores(r PodRequest) float64 {
	if !p.Ready || r.Resource != settings.CPU {
		return 0
	}
	return min(r.Has, r.Asked)
}

// CPUOf returns, by container, the request that the count must go by while pods differ: the least that any has or is to get.
func (s Sizing) CPUOf(pods []Pod) map[string]float64 {
	least := map[string]float64{}
	for _, size := range s.Sizes {
		if size.Resource != settings.CPU {
			continue
		}
		least[size.Container] = size.To
		for _, p := range pods {
			least[size.Container] = min(least[size.Container], cmp.Or(p.request(size).Has, size.To))
		}
	}
	return least
}
