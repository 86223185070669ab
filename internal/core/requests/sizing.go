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
	// Before begins with what harm goes back to, until one day after ChangedAt. It also holds any older size that a pod still has.
	Before    []schedule.Request `json:"before,omitempty"`
	ChangedAt time.Time          `json:"changedAt,omitzero"`
	// Nothing is lowered before HeldUntil. Each of the Reverts doubles that wait.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	Reverts   int       `json:"reverts,omitempty"`
	// RefusedAt is set where the cluster would not take a size. Nothing is then raised before HeldUntil either.
	RefusedAt time.Time `json:"unfit,omitzero"`
}

// Equal compares the times as instants.
func (s Sizing) Equal(other Sizing) bool {
	return slices.Equal(s.Sizes, other.Sizes) && slices.Equal(s.Before, other.Before) && s.Reverts == other.Reverts &&
		s.ChangedAt.Equal(other.ChangedAt) && s.HeldUntil.Equal(other.HeldUntil) && s.RefusedAt.Equal(other.RefusedAt)
}

// An Observation is what one tick knows.
type Observation struct {
	Now time.Time
	// Advice is that of the schedule in force. Nil asks for the template's sizes.
	Advice *schedule.Requests
	// Template returns its request, or zero where there is none.
	Template   func(container, resource string) float64
	Pods       []Pod
	RollingOut bool
	// KilledAt is when a container last ran out of memory, or a pod was evicted for it.
	KilledAt time.Time
	// PodsRefused is set while pods cannot be created, and ResizeRefused just after the API server refused a resize.
	PodsRefused, ResizeRefused bool
	// OverQuota is set where pods are refused only for what they request.
	OverQuota bool
	// Patience is how long a pod may go without a node.
	Patience time.Duration
	// MayShrink is set while a trusted schedule is followed, and nothing is in doubt.
	MayShrink   bool
	Usage       []load.Usage
	GuardBroken bool
}

// MayShrink reports whether a policy and its last decision allow smaller pods.
func MayShrink(now time.Time, p decide.Policy, last decide.Decision) bool {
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

// Recall returns the Sizing whose Given was a list.
func Recall(given []schedule.Request) Sizing {
	s := Sizing{Before: given}
	for _, size := range given {
		if !slices.ContainsFunc(s.Sizes, func(r schedule.Request) bool { return r.Container == size.Container && r.Resource == size.Resource }) {
			s.Sizes = append(s.Sizes, size)
		}
	}
	return s
}

// Dated gives recalled sizes, which may be new, the watch that new ones get.
func (s Sizing) Dated(now time.Time) Sizing {
	if s.ChangedAt.IsZero() && len(s.Sizes) > 0 {
		s.ChangedAt, s.Before = now.UTC().Truncate(time.Second), union(s.Restored(), s.Before)
	}
	return s
}

// Given returns the sizes in force, and then the earlier ones that pods still have.
func (s Sizing) Given(in Observation) []schedule.Request {
	return union(s.Sizes, in.stillHad(s.Before))
}

func union(first, rest []schedule.Request) []schedule.Request {
	all := slices.Clone(first)
	for _, size := range rest {
		if !slices.Contains(all, size) {
			all = append(all, size)
		}
	}
	return all
}

// Next returns the Sizing after a tick, and why it went back if it did.
func (s Sizing) Next(in Observation) (Sizing, string) {
	if why := s.keepsPodsAway(in); why != "" {
		return s.changed(in, s.Restored()).Refused(in.Now), why
	}
	if why := s.harm(in); why != "" {
		sizes := slices.Clone(s.Sizes)
		for i, size := range sizes {
			before, _ := find(s.Before, size)
			sizes[i].To = max(size.To, before.To)
		}
		return s.changed(in, sizes).backedOff(in.Now), why
	}
	sizes, lowered := s.advised(in)
	if slices.ContainsFunc(sizes, func(size schedule.Request) bool { return !slices.Contains(s.Sizes, size) }) {
		s = s.changed(in, sizes)
	} else if s.Before = union(s.Before, in.stillHad(without(s.Sizes, sizes))); in.Now.Sub(s.ChangedAt) > Renewed {
		s.Before = in.stillHad(s.Before)
	}
	s.Sizes = sizes
	if lowered {
		if in.Now.Sub(s.HeldUntil) > longestBackOff {
			s.Reverts = 0
		}
		// The planner's runs are not a whole day apart to the second.
		s.HeldUntil, s.RefusedAt = s.ChangedAt.Add(Renewed-time.Hour), time.Time{}
	}
	return s, ""
}

func without(all, some []schedule.Request) []schedule.Request {
	return slices.DeleteFunc(slices.Clone(all), func(size schedule.Request) bool { return slices.Contains(some, size) })
}

// advised returns as much of the advice as may be followed now.
func (s Sizing) advised(in Observation) (sizes []schedule.Request, lowered bool) {
	var advised []schedule.Request
	if in.Advice != nil {
		advised = in.Advice.Sizes
	}
	listed := slices.Clone(s.Sizes)
	for _, size := range advised {
		if own, known := find(listed, size); !known {
			listed = append(listed, own)
		}
	}
	held := in.Now.Before(s.HeldUntil)
	for _, size := range listed {
		wanted, advises := find(advised, size)
		switch {
		case in.Template(size.Container, size.Resource) != size.From:
			// The owner's new value stands, and its rollout replaces the pods.
			continue
		case !advises:
			size = wanted
		case in.PodsRefused:
		case wanted.To > size.To && (s.RefusedAt.IsZero() || !held):
			size = wanted
		case wanted.To < size.To && in.MayShrink && !held:
			size, lowered = wanted, true
		}
		if before, was := find(s.Sizes, size); size.To != size.From || was && (before != size || !s.isRestored(in)) {
			sizes = append(sizes, size)
		}
	}
	return sizes, lowered
}

func (s Sizing) changed(in Observation, sizes []schedule.Request) Sizing {
	var before []schedule.Request
	for _, size := range sizes {
		last, _ := find(s.Sizes, size)
		before = append(before, last)
	}
	s.Sizes, s.Before, s.ChangedAt = sizes, union(before, in.stillHad(slices.Concat(s.Sizes, s.Before))), in.Now.UTC().Truncate(time.Second)
	return s
}

func (s Sizing) backedOff(now time.Time) Sizing {
	s.Reverts++
	s.HeldUntil = now.UTC().Truncate(time.Second).Add(min(Renewed<<min(s.Reverts, 6), longestBackOff))
	return s
}

// Refused returns the Sizing after the cluster would not take a size. It puts off every further one.
func (s Sizing) Refused(now time.Time) Sizing {
	s.RefusedAt = now.UTC().Truncate(time.Second)
	return s.backedOff(now)
}

func (s Sizing) isRestored(in Observation) bool {
	return in.Now.Sub(s.ChangedAt) > settled && !slices.ContainsFunc(in.Pods, func(p Pod) bool { return len(s.changesOf(in, p)) > 0 || p.busy() })
}

// keepsPodsAway says why the sizes in force may be the cause that a pod does not run.
func (s Sizing) keepsPodsAway(in Observation) string {
	raised := slices.ContainsFunc(s.Sizes, func(size schedule.Request) bool { return size.To > size.From })
	switch {
	case slices.Equal(s.Sizes, s.Restored()):
	case in.PodsRefused && (raised || !in.OverQuota):
		return "pods could not be created"
	case in.ResizeRefused:
		return "the API server refused a resize"
	case !raised:
		// A pod of the template's size would fit no better.
	case slices.ContainsFunc(in.Pods, func(p Pod) bool { return p.Unfit }):
		return "a pod's node is too small for them"
	case slices.ContainsFunc(in.Pods, func(p Pod) bool { return !p.NoNodeSince.IsZero() && in.Now.Sub(p.NoNodeSince) >= in.Patience }):
		return "a pod could not be scheduled"
	}
	return ""
}

// harm says what speaks against the last fall.
func (s Sizing) harm(in Observation) string {
	lowered := slices.ContainsFunc(s.Sizes, func(size schedule.Request) bool {
		before, _ := find(s.Before, size)
		return size.To < before.To && size.To != size.From
	})
	switch {
	case !lowered || in.Now.Sub(s.ChangedAt) > Renewed:
	case in.KilledAt.After(s.ChangedAt):
		return "a container ran out of memory"
	case slices.ContainsFunc(in.Usage, load.Usage.Throttled):
		return "the pods were throttled"
	case in.GuardBroken:
		return "the guard broke"
	}
	return ""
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
