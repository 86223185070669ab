package closedloop

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	startUpLasts   = time.Minute
	boostLasts     = 5 * time.Minute
	flapEvery      = 5 * time.Minute
	templateMemory = 1 << 30
)

type pod struct {
	load.Pod
	// updated is set for a pod of a rollout's template, and size multiplies its request and limit.
	updated bool
	size    float64
	// startsAt is when it can be Ready, and boost is what multiplies its size until a while after.
	startsAt time.Time
	boost    float64
	// request is a resized pod's, and asked what it is still to get. Both are zero for the template's.
	request, asked float64
	// memory is its request in bytes, or zero for the template's.
	memory float64
	// struck is set while a fault keeps it from serving.
	struck bool
	// unfit is set while it asks for more than any node has.
	unfit bool
	// used holds its cores at the last ticks, newest first, and ran how many of those it has run for.
	used [4]float64
	ran  int
}

// A deployment stands in for the Deployment controller, the scheduler and the kubelet.
type deployment struct {
	Nature
	replicas int32
	// pods are oldest first.
	pods []*pod
	made int
	// admitted and admittedMemory are the requests that the webhook gives new pods, or zero.
	admitted, admittedMemory float64
	// keptAway and evicted are as in a Moment.
	keptAway, evicted bool
	evictedAt         time.Time
	// evictions are when the HPA's run loses a pod because Tidetable's did.
	evictions []time.Duration
	// oneSize is set while a policy admits only the template's.
	oneSize bool
	// refused is set while it has fewer pods than it asks for.
	refused bool
	// quota is the most cores that new pods may bring the total to, or zero.
	quota float64
}

// advance brings the pods to a tick.
func (d *deployment) advance(now time.Time, at time.Duration, active faults) {
	if f := active.find(Evicted); at-f.From < Tick {
		d.pods = d.pods[:len(d.pods)-f.strikes(len(d.pods))]
	}
	d.quota, d.oneSize, d.keptAway, d.evicted = active.find(Quota).Size, active.has(OneSize), false, false
	above := func(p *pod) bool { return !p.Pending && cmp.Or(p.memory, templateMemory) < d.usedMemory(active) }
	if slices.Contains(d.evictions, at) && len(d.pods) > 0 {
		d.pods = d.pods[1:]
	}
	if i := slices.IndexFunc(d.pods, above); i >= 0 && active.has(LowMemory) && at%flapEvery == 0 {
		d.pods, d.evicted, d.evictedAt = slices.Delete(d.pods, i, i+1), true, now
	}
	rollout := active.find(Stalled, Broken, Canary)
	// A second rollout replaces the first one's pods.
	d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool { return p.updated && p.size != rollout.Size })
	old, updated := split(int(d.replicas), rollout)
	d.scaleSet(now, false, old, 1)
	d.scaleSet(now, true, updated, rollout.Size)
	d.refused = len(d.pods) < old+updated

	crashing, unready, flapping := active.find(CrashLooping), active.find(Unready), active.find(Flapping)
	age := -1
	for _, p := range d.pods {
		if !p.updated {
			age++
		}
		hits := func(f Fault) bool { return !p.updated && f.hits(age) }
		p.unfit = active.has(SmallNodes) && cmp.Or(p.asked, p.request) > d.Request && (p.asked > 0 || p.Pending)
		if p.asked > 0 && (p.Pending || p.asked < cmp.Or(p.request, d.Request) || !active.has(Pending, Evicted) && !p.unfit) {
			// A node with no room for a new pod has none for a larger one.
			p.request, p.asked = p.asked, 0
		}
		switch {
		case p.Pending && p.unfit:
			p.struck, d.keptAway = true, true
		case p.Pending && (active.has(Pending, Evicted) || p.updated && rollout.Kind == Stalled):
			p.struck = true
		case hits(crashing) || p.updated && rollout.Kind == Broken:
			p.Pending, p.Restarted, p.Down, p.Started, p.struck = false, true, true, p.Created, true
			p.setReady(now, false)
		case p.Pending || p.Down:
			d.start(now, p, active)
		default:
			p.struck = hits(unready) || at%flapEvery == 0 && hits(flapping)
			p.setReady(now, !p.struck && !now.Before(p.startsAt))
		}
	}
}

// split divides the count between the templates, with Kubernetes' default surge and unavailability.
func split(replicas int, rollout Fault) (old, updated int) {
	if replicas == 0 {
		return 0, 0
	}
	switch rollout.Kind {
	case Stalled, Broken:
		return replicas - replicas/4, replicas/4 + (replicas+3)/4
	case Canary:
		updated = rollout.strikes(replicas + 1)
		return replicas + 1 - updated, updated
	}
	return replicas, 0
}

// scaleSet removes as a ReplicaSet does: Pending pods first, then unready ones, then the newest.
func (d *deployment) scaleSet(now time.Time, updated bool, want int, size float64) {
	var set []*pod
	for _, p := range d.pods {
		if p.updated == updated {
			set = append(set, p)
		}
	}
	for range want - len(set) {
		if !d.quotaHolds(cmp.Or(d.admitted, d.Request)) {
			d.keptAway = d.keptAway || float64(len(d.pods)+1)*d.Request <= d.quota
			break
		}
		if d.oneSize && size == 1 && (cmp.Or(d.admitted, d.Request) != d.Request || cmp.Or(d.admittedMemory, templateMemory) != templateMemory) {
			d.keptAway = true
			break
		}
		d.made++
		state := load.Pod{Name: strconv.Itoa(d.made), Template: strconv.FormatBool(updated), Created: now, Started: now, Since: now, Pending: true}
		d.pods = append(d.pods, &pod{Pod: state, updated: updated, size: size})
		if size == 1 {
			d.pods[len(d.pods)-1].request, d.pods[len(d.pods)-1].memory = d.admitted, d.admittedMemory
		}
	}
	if len(set) > want {
		slices.SortStableFunc(set, func(a, b *pod) int { return cmp.Compare(b.worth(), a.worth()) })
		d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool { return slices.Contains(set[want:], p) })
	}
}

func (d *deployment) quotaHolds(more float64) bool {
	for i := 0; i < len(d.pods) && d.quota > 0; i++ {
		more += max(d.pods[i].asked, cmp.Or(d.pods[i].request, d.Request))
	}
	return d.quota == 0 || more <= d.quota
}

func (d *deployment) usedMemory(active faults) float64 {
	if active.has(LowMemory) {
		return 0.95 * templateMemory
	}
	return d.Heap * templateMemory
}

func (p *pod) worth() int {
	switch {
	case p.Ready:
		return 2
	case p.Pending:
		return 0
	}
	return 1
}

func (d *deployment) start(now time.Time, p *pod, active faults) {
	takes := d.StartTime
	if active.has(Slow) {
		takes *= 4
	}
	p.Pending, p.Down, p.struck, p.Started, p.startsAt, p.boost = false, false, false, now, now.Add(takes), active.find(Boosted).Size
}

func (p *pod) setReady(now time.Time, ready bool) {
	if p.Ready != ready {
		p.Ready, p.Since = ready, now
	}
}

func (d *deployment) sizeOf(now time.Time, p *pod) load.Size {
	size := p.size
	if p.boost > 0 && now.Sub(p.startsAt) < boostLasts {
		size *= p.boost
	}
	return load.Size{Request: size * cmp.Or(p.request, d.Request), Limit: size * d.Limit}
}

// serve spreads the load evenly over the Ready pods.
func (d *deployment) serve(now time.Time, load float64) Moment {
	m := Moment{Found: d.replicas, Load: load, Size: cmp.Or(d.admitted, d.Request), KeptAway: d.keptAway, Evicted: d.evicted}
	for _, p := range d.pods {
		if p.Ready {
			m.Ready++
		} else if p.struck {
			m.Failing++
		}
	}
	m.Throttled = m.Ready > 0
	for _, p := range d.pods {
		if p.Pending || p.Down {
			p.ran = 0
			continue
		}
		size, wants := d.sizeOf(now, p), d.FixedPart
		limit := cmp.Or(size.Limit, math.Inf(1))
		if p.Ready {
			wants += load / float64(m.Ready)
			m.Used, m.Requested, m.Throttled = m.Used+min(wants, limit), m.Requested+size.Request, m.Throttled && wants > limit
		}
		if now.Sub(p.Started) < startUpLasts {
			wants += d.StartUpCPU
		}
		copy(p.used[1:], p.used[:])
		p.used[0], p.ran = min(wants, limit), p.ran+1
	}
	return m
}

func (d *deployment) states() load.Pods {
	states := make(load.Pods, len(d.pods))
	for i, p := range d.pods {
		states[i] = p.Pod
	}
	return states
}

func (d *deployment) rollingOut() bool {
	return slices.ContainsFunc(d.pods, func(p *pod) bool { return p.updated })
}

// podSizes takes a rollout's pods for those of another template, which are not resized.
func (d *deployment) podSizes() (pods []requests.Pod) {
	for _, p := range d.pods {
		has, memory := cmp.Or(p.request, d.Request), cmp.Or(p.memory, templateMemory)
		one := requests.Pod{Ready: p.Ready, Stuck: p.asked > has, Unfit: p.unfit && !p.Pending}
		if p.Pending && p.struck {
			one.NoNodeSince = p.Created
		}
		if p.size == 1 {
			one.Requests = []requests.PodRequest{
				{Resource: settings.CPU, Asked: cmp.Or(p.asked, has), Has: has, Limit: d.Limit}, {Resource: settings.Memory, Asked: memory, Has: memory},
			}
		}
		pods = append(pods, one)
	}
	return pods
}
