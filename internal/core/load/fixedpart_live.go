package load

import (
	"math"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// idleCores is the most CPU that a pod is believed to idle at when that exceeds its request. A busy
// single-threaded server also uses the same CPU however many pods are added, but it uses a whole core.
const idleCores = 0.25

// A fixedPart is what live usage has shown of the part that each pod uses whatever the load.
// Live CPU goes by nothing else, so that no estimate from history takes it below what an HPA would run.
type fixedPart struct {
	target string
	// quietest is the lowest usage per pod so far, which the fixed part cannot exceed.
	quietest float64
	// startPods and startPerPod date from when usage last went over its target, and are zero while it is under.
	startPods, startPerPod float64
	// learnt is set once added pods have each brought about a target's worth of usage with them.
	learnt float64
}

// NearlyFills reports whether a fixed part leaves too little of a target for more pods to be of any help.
func NearlyFills(fixed, amount float64) bool { return fixed >= 0.9*amount }

// FixedParts are what live usage has shown, by target. Their methods take the schedule in force, or nil.
type FixedParts []fixedPart

// Recall returns the FixedParts that had a SeenLive.
func Recall(seenLive map[string]float64) (parts FixedParts) {
	for target, fixed := range seenLive {
		parts = append(parts, fixedPart{target: target, quietest: math.Inf(1), learnt: fixed})
	}
	return parts
}

// Need returns the replicas that usage needs. alone is set for a workload's only target.
func (parts FixedParts) Need(s *schedule.Schedule, u Usage, alone bool) float64 {
	if !u.Sound() {
		return 0
	}
	fixed := parts.of(s, u)
	need := u.need(fixed)
	if u.Target != settings.Memory || !NearlyFills(fixed, u.Amount) {
		return need
	}
	// A wrong guess at the heap would get pods killed, so the count falls by steps, each of which tests it.
	switch target, estimated := estimate(s, u.Target); {
	case alone:
		return max(need, u.Total/u.usable(fixed))
	case parts.find(u.Target).learnt == 0 && (!estimated || target.Guessed):
		return max(need, min(u.Total/u.usable(fixed), u.Pods-1))
	}
	return need
}

// Overloaded is true of pods that are throttled or over their target. A heap is no load.
func (parts FixedParts) Overloaded(s *schedule.Schedule, u Usage) bool {
	if !u.Sound() || u.Target == settings.Memory && NearlyFills(parts.of(s, u), u.Amount) {
		return false
	}
	return u.above(u.Amount) > 0 || u.throttled() > 0 || u.Pods == 0 && u.Total > 0
}

// LeftOut returns the fixed part of a target that it nearly fills, and false for any other.
func (parts FixedParts) LeftOut(s *schedule.Schedule, u Usage) (float64, bool) {
	fixed := parts.of(s, u)
	return fixed, u.Sound() && !math.IsInf(fixed, 1) && NearlyFills(fixed, u.Amount)
}

// SeenLive returns the fixed parts that added pods have shown, by target. They owe nothing to a schedule.
func (parts FixedParts) SeenLive() (seen map[string]float64) {
	for _, part := range parts {
		if part.learnt > 0 {
			if seen == nil {
				seen = map[string]float64{}
			}
			seen[part.target] = part.learnt
		}
	}
	return seen
}

// of is infinite for memory that has not been seen yet.
func (parts FixedParts) of(s *schedule.Schedule, u Usage) float64 {
	part := parts.find(u.Target)
	if u.Target != settings.Memory {
		// A worker with a backlog looks the same, so this may stop a rise but never starts a fall.
		if u.above(u.Amount) == 0 {
			return 0
		}
		return part.learnt
	}
	if target, ok := estimate(s, u.Target); ok {
		return max(part.learnt, min(max(target.FixedPart, 0), part.quietest))
	}
	// Memory that has never been clearly under its target is taken for a heap.
	if NearlyFills(part.quietest, u.Amount) {
		return max(part.learnt, part.quietest)
	}
	return part.learnt
}

// estimate returns what the planner made of a target's pods, and false if it had no history of them.
func estimate(s *schedule.Schedule, name string) (schedule.Target, bool) {
	if s == nil {
		return schedule.Target{}, false
	}
	target, ok := s.Target(name)
	return target, ok && target.Quietest != nil
}

func (parts FixedParts) find(target string) fixedPart {
	for _, part := range parts {
		if part.target == target {
			return part
		}
	}
	return fixedPart{target: target, quietest: math.Inf(1)}
}

// Learn returns the parts after a tick.
func (parts FixedParts) Learn(s *schedule.Schedule, usage []Usage, replicas int32) (next FixedParts) {
	for _, u := range usage {
		if u.Target != settings.CPU && u.Target != settings.Memory {
			continue
		}
		part := parts.find(u.Target)
		if !u.Unknown() && u.Pods >= 1 {
			part = part.observe(s, u, float64(replicas))
		}
		next = append(next, part)
	}
	return next
}

// observe looks for pods that doubled while the usage of each stayed as it was. It counts all replicas
// at the start and only measured pods at the end, so that pods on their way cannot fake a doubling.
func (f fixedPart) observe(s *schedule.Schedule, u Usage, replicas float64) fixedPart {
	perPod := u.Total / u.Pods
	f.quietest, f.learnt = min(f.quietest, perPod), min(f.learnt, perPod)
	if !NearlyFills(f.learnt, u.Amount) {
		f.learnt = 0
	}
	switch {
	case perPod <= u.Amount || u.throttled() > 0:
		f.startPods = 0
	// A fixed part is the same throughout. Usage that rose on the way was a surge, which the new pods have since shared.
	case f.startPods == 0 || replicas < f.startPods || perPod > 1.25*f.startPerPod:
		f.startPods, f.startPerPod = replicas, perPod
	case u.Pods >= 2*f.startPods:
		// Usage per pod that fell was load being shared, and one that rose was a surge.
		steady := perPod >= 0.9*f.startPerPod && perPod <= 1.05*f.startPerPod
		fixed := min(perPod, (u.Total-f.startPods*f.startPerPod)/(u.Pods-f.startPods))
		if steady && NearlyFills(fixed, u.Amount) && f.plausible(s, u, fixed) {
			f.learnt = fixed
		}
		f.startPods, f.startPerPod = replicas, perPod
	}
	return f
}

// plausible guards CPU against a surge that grows in step with the pods. Heaps grow, so for memory
// a quieter past proves nothing.
func (f fixedPart) plausible(s *schedule.Schedule, u Usage, fixed float64) bool {
	if u.Target == settings.Memory {
		return true
	}
	quietest := f.quietest
	if target, ok := estimate(s, u.Target); ok {
		quietest = min(quietest, *target.Quietest)
	}
	return NearlyFills(quietest, u.Amount) && fixed < max(u.Request, idleCores)
}
