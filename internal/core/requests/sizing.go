package requests

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// Renewed is how often advice is worked out, and so how often a request may fall. A change is watched for as long.
	Renewed        = day
	longestBackOff = 32 * day
	// settled is how long the template's sizes are still listed, so that a schedule for the former ones is no surprise.
	settled = time.Hour
)

// A Sizing is the requests in force, which new pods get and running ones are brought to.
type Sizing struct {
	Sizes []schedule.Request `json:"sizes,omitempty"`
	// Before is what trouble goes back to, until one day after ChangedAt.
	Before    []schedule.Request `json:"before,omitempty"`
	ChangedAt time.Time          `json:"changedAt,omitzero"`
	// Nothing is lowered before HeldUntil. Each of the Reverts doubles that wait.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	Reverts   int       `json:"reverts,omitempty"`
	// Unfit is the advice that no node could hold, by its time.
	Unfit time.Time `json:"unfit,omitzero"`
}

// Equal compares the times as instants.
func (s Sizing) Equal(other Sizing) bool {
	return slices.Equal(s.Sizes, other.Sizes) && slices.Equal(s.Before, other.Before) && s.Reverts == other.Reverts &&
		s.ChangedAt.Equal(other.ChangedAt) && s.HeldUntil.Equal(other.HeldUntil) && s.Unfit.Equal(other.Unfit)
}

// A Pod is a running one's requests.
type Pod struct {
	Ready bool
	// Asked and Has are by index in Sizes. They differ until a resize is done. Asked is zero for what cannot be resized in place.
	Asked, Has []float64
	// Stuck is set where the kubelet has put a resize off, and Unfit where it never will make it.
	Stuck, Unfit bool
	// KilledAt is when it last ran out of memory.
	KilledAt time.Time
}

// Signs are what one tick knows.
type Signs struct {
	Now time.Time
	// Advice is that of the schedule in force. Nil asks for the template's sizes.
	Advice *schedule.Requests
	// Template returns its request, or zero where there is none.
	Template func(container, resource string) float64
	// Pods are by the Sizes in force.
	Pods []Pod
	// Calm is set while a trusted schedule is followed, and nothing is in doubt.
	Calm        bool
	Usage       []load.Usage
	GuardBroken bool
}

// Calm reports whether a policy and its last decision allow smaller pods.
func Calm(now time.Time, p decide.Policy, last decide.Decision) bool {
	return p.Schedule != nil && p.Schedule.Trusted && !p.Schedule.Expired(now) && p.Pin == 0 && !p.Settings.Invalid() && !p.BadControl &&
		last.Write && (last.Hold == "" || last.Hold == decide.Settling)
}

func find(sizes []schedule.Request, like schedule.Request) (schedule.Request, bool) {
	i := slices.IndexFunc(sizes, func(r schedule.Request) bool {
		return r.Container == like.Container && r.Resource == like.Resource && r.From == like.From
	})
	if i < 0 {
		like.To = like.From
		return like, false
	}
	return sizes[i], true
}

// Next returns the Sizing after a tick, and why it went back if it did.
func (s Sizing) Next(in Signs) (Sizing, string) {
	if why := s.trouble(in); why != "" {
		return s.revert(in), why
	}
	var advised []schedule.Request
	if in.Advice != nil {
		advised = in.Advice.Sizes
	}
	listed := slices.Clone(s.Sizes)
	for _, size := range advised {
		if own, known := find(listed, size); !known && in.Template(size.Container, size.Resource) == size.From {
			listed = append(listed, own)
		}
	}
	var sizes []schedule.Request
	var lowered bool
	for _, size := range listed {
		wanted, advises := find(advised, size)
		switch template := in.Template(size.Container, size.Resource); {
		case template != size.From:
			// The owner's new value stands, and its rollout replaces the pods.
			continue
		case !advises || wanted.To > size.To && !in.Advice.At.Equal(s.Unfit):
			size = wanted
		case wanted.To < size.To && in.Calm && !in.Now.Before(s.HeldUntil):
			size, lowered = wanted, true
		}
		if before, was := find(s.Sizes, size); size.To != size.From || was && (before != size || !s.isRestored(in)) {
			sizes = append(sizes, size)
		}
	}
	if slices.ContainsFunc(sizes, func(size schedule.Request) bool { return !slices.Contains(s.Sizes, size) }) {
		s.Before, s.ChangedAt = s.Sizes, in.Now.UTC().Truncate(time.Second)
	}
	s.Sizes = sizes
	if lowered {
		if in.Now.Sub(s.HeldUntil) > longestBackOff {
			s.Reverts = 0
		}
		// The planner's runs are not a whole day apart to the second.
		s.HeldUntil = s.ChangedAt.Add(Renewed - time.Hour)
	}
	return s, ""
}

func (s Sizing) isRestored(in Signs) bool {
	return in.Now.Sub(s.ChangedAt) > settled && !slices.ContainsFunc(in.Pods, func(p Pod) bool { return s.differs(p) || p.busy() })
}

// trouble returns what speaks against the last change.
func (s Sizing) trouble(in Signs) string {
	var lowered, raised bool
	for _, size := range s.Sizes {
		before, _ := find(s.Before, size)
		lowered, raised = lowered || size.To < before.To && size.To != size.From, raised || size.To > max(before.To, size.From)
	}
	switch {
	case raised && slices.ContainsFunc(in.Pods, func(p Pod) bool { return p.Unfit }):
		return "a pod's node is too small for them"
	case !lowered || in.Now.Sub(s.ChangedAt) > Renewed:
		return ""
	case slices.ContainsFunc(in.Pods, func(p Pod) bool { return p.KilledAt.After(s.ChangedAt) }):
		return "a container ran out of memory"
	case slices.ContainsFunc(in.Usage, load.Usage.Throttled):
		return "the pods were throttled"
	case in.GuardBroken:
		return "the guard broke"
	}
	return ""
}

func (s Sizing) revert(in Signs) Sizing {
	sizes, unfit := slices.Clone(s.Sizes), slices.ContainsFunc(in.Pods, func(p Pod) bool { return p.Unfit })
	for i, size := range sizes {
		if before, _ := find(s.Before, size); before.To > size.To || unfit {
			sizes[i] = before
		}
	}
	if unfit && in.Advice != nil {
		s.Unfit = in.Advice.At
	}
	s.Sizes, s.Before, s.ChangedAt, s.Reverts = sizes, sizes, in.Now.UTC().Truncate(time.Second), s.Reverts+1
	s.HeldUntil = s.ChangedAt.Add(min(Renewed<<min(s.Reverts, 6), longestBackOff))
	return s
}

// Shrinkage returns how many times more CPU the template asks for than is in force, and at least 1.
func (s Sizing) Shrinkage() float64 {
	var from, to float64
	for _, size := range s.Sizes {
		if size.Resource == settings.CPU {
			from, to = from+size.From, to+size.To
		}
	}
	return max(1, from/cmp.Or(to, 1))
}

// Restored returns the template's size for each that is in force.
func (s Sizing) Restored() []schedule.Request {
	sizes := slices.Clone(s.Sizes)
	for i := range sizes {
		sizes[i].To = sizes[i].From
	}
	return sizes
}

func (p Pod) busy() bool {
	return !slices.EqualFunc(p.Asked, p.Has, func(asked, has float64) bool { return asked == 0 || asked == has })
}

func (s Sizing) differs(p Pod) bool {
	return !slices.EqualFunc(p.Asked, s.Sizes, func(asked float64, size schedule.Request) bool { return asked == 0 || asked == size.To })
}

// Due returns the pods to resize now, a quarter of them at most. The decision must have been made for the smaller of
// the two sizes. A pod shrinks only if the Ready pods then still hold as much CPU as that many of the new size.
func (s Sizing) Due(pods []Pod, d decide.Decision) (due []int) {
	batch, spare := min(max(1, len(pods)/4), 10), make([]float64, len(s.Sizes))
	for _, p := range pods {
		if p.busy() && !p.Stuck {
			batch--
		}
		for i := range s.Sizes {
			spare[i] += p.capacity(i)
		}
	}
	clipped := d.Reason.Clips() || d.LiveBy == decide.ScaleUpLimit
	calm := !clipped && cmp.Or(d.Hold, decide.Settling) == decide.Settling
	for n, p := range pods {
		left, safe := slices.Clone(spare), true
		for i, size := range s.Sizes {
			if p.Asked[i] > 0 && p.Has[i] > size.To {
				left[i] -= max(0, p.capacity(i)-size.To)
				safe = safe && calm && (size.Resource != settings.CPU || left[i] >= float64(d.Replicas)*size.To-1e-9)
			}
		}
		if len(due) < batch && d.Write && s.differs(p) && safe {
			due, spare = append(due, n), left
		}
	}
	return due
}

// capacity is what a pod serves with, and will once a shrink that is under way is done.
func (p Pod) capacity(size int) float64 {
	if !p.Ready {
		return 0
	}
	return min(p.Has[size], cmp.Or(p.Asked[size], p.Has[size]))
}

// CPUOf returns, by container, the request that the count must go by while pods differ: the least that any has or is to get.
func (s Sizing) CPUOf(pods []Pod) map[string]float64 {
	least := map[string]float64{}
	for i, size := range s.Sizes {
		if size.Resource != settings.CPU {
			continue
		}
		least[size.Container] = size.To
		for _, p := range pods {
			if p.Has[i] > 0 {
				least[size.Container] = min(least[size.Container], p.Has[i])
			}
		}
	}
	return least
}
