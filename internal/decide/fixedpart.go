package decide

import (
	"math"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/schedule"
)

// idleCores is the most CPU that a pod is believed to idle at when that exceeds its request. A busy
// single-threaded server also uses the same CPU however many pods are added, but it uses a whole core.
const idleCores = 0.25

// A fixedPart is what live usage has shown of the part that each pod uses whatever the load.
// Live CPU goes by nothing else, so that no estimate from history takes it below what an HPA would run.
type fixedPart struct {
	target string
	// recent is usage per pod over the last few ticks, so that one odd sample proves nothing.
	// quietest is the lowest that it has been, which the fixed part cannot exceed.
	recent, quietest float64
	// startPods and startPerPod date from when usage last went over its target, and are zero while it is under.
	startPods, startPerPod float64
	// learnt is set once added pods have each brought about a target's worth of usage with them.
	learnt float64
}

// NearlyFills reports whether a fixed part leaves too little of a target for more pods to be of any help.
func NearlyFills(fixed, amount float64) bool { return fixed >= 0.9*amount }

// LeftOut returns the fixed part of a target that it nearly fills, and false for any other.
func (s State) LeftOut(p Policy, u Usage) (float64, bool) {
	fixed := s.fixedPart(p, u)
	return fixed, u.sound() && !math.IsInf(fixed, 1) && NearlyFills(fixed, u.Amount)
}

// SeenLive returns the fixed parts that added pods have shown, by target. They owe nothing to a schedule.
func (s State) SeenLive() (seen map[string]float64) {
	for _, part := range s.parts {
		if part.learnt > 0 {
			if seen == nil {
				seen = map[string]float64{}
			}
			seen[part.target] = part.learnt
		}
	}
	return seen
}

// fixedPart is infinite for memory that has not been seen yet.
func (s State) fixedPart(p Policy, u Usage) float64 {
	part := findPart(s.parts, u.Target)
	if u.Target != settings.Memory {
		// A worker with a backlog looks the same, so this may stop a rise but never starts a fall.
		if u.above(u.Amount) == 0 {
			return 0
		}
		return part.learnt
	}
	if target, ok := p.estimate(u.Target); ok {
		return max(part.learnt, min(max(target.FixedPart, 0), part.quietest))
	}
	// Memory that has never been clearly under its target is taken for a heap.
	if NearlyFills(part.quietest, u.Amount) {
		return max(part.learnt, part.quietest)
	}
	return part.learnt
}

func (s State) guessesHeap(p Policy) bool {
	target, ok := p.estimate(settings.Memory)
	return findPart(s.parts, settings.Memory).learnt == 0 && (!ok || target.Guessed)
}

// estimate returns what the planner made of a target's pods, and false if it had no history of them.
func (p Policy) estimate(name string) (schedule.Target, bool) {
	if p.Schedule == nil {
		return schedule.Target{}, false
	}
	target, ok := p.Schedule.Target(name)
	return target, ok && target.Quietest != nil
}

func findPart(parts []fixedPart, target string) fixedPart {
	for _, part := range parts {
		if part.target == target {
			return part
		}
	}
	return fixedPart{target: target, quietest: math.Inf(1)}
}

func learnFixedParts(p Policy, parts []fixedPart, o Observation) []fixedPart {
	var next []fixedPart
	for _, u := range o.Usage {
		if u.Target != settings.CPU && u.Target != settings.Memory {
			continue
		}
		part := findPart(parts, u.Target)
		if !u.unknown() && u.Pods >= 1 {
			part = part.observe(p, u, float64(o.Replicas))
		}
		if o.RollingOut && u.Target == settings.CPU {
			// A new version may idle higher.
			part.quietest, part.startPods = math.Inf(1), 0
		}
		next = append(next, part)
	}
	return next
}

// observe looks for pods that doubled while the usage of each stayed as it was. It counts all replicas
// at the start and only measured pods at the end, so that pods on their way cannot fake a doubling.
func (f fixedPart) observe(p Policy, u Usage, replicas float64) fixedPart {
	perPod := u.Total / u.Pods
	if f.recent = 0.75*f.recent + 0.25*perPod; math.IsInf(f.quietest, 1) {
		f.recent = perPod
	}
	f.quietest, f.learnt = min(f.quietest, f.recent), min(f.learnt, f.recent)
	if !NearlyFills(f.learnt, u.Amount) {
		f.learnt = 0
	}
	switch {
	case perPod <= u.Amount || u.throttled() > 0:
		f.startPods = 0
	case f.startPods == 0 || replicas < f.startPods:
		f.startPods, f.startPerPod = replicas, perPod
	case u.Pods >= 2*f.startPods:
		// Usage per pod that fell was load being shared, and one that rose was a surge.
		steady := perPod >= 0.9*f.startPerPod && perPod <= 1.05*f.startPerPod
		fixed := min(perPod, (u.Total-f.startPods*f.startPerPod)/(u.Pods-f.startPods))
		if steady && NearlyFills(fixed, u.Amount) && f.plausible(p, u, fixed) {
			f.learnt = fixed
		}
		f.startPods, f.startPerPod = replicas, perPod
	}
	return f
}

// plausible guards CPU against a surge that grows in step with the pods. Heaps grow, so for memory
// a quieter past proves nothing.
func (f fixedPart) plausible(p Policy, u Usage, fixed float64) bool {
	if u.Target == settings.Memory {
		return true
	}
	quietest := f.quietest
	if target, ok := p.estimate(u.Target); ok {
		quietest = min(quietest, *target.Quietest)
	}
	return NearlyFills(quietest, u.Amount) && fixed < max(u.Request, idleCores)
}
