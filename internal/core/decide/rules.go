package decide

import "slices"

// A rule is given the need, and the count that the rules below it have made of that.
// It returns its own count and why, or no reason where it has nothing to add.
type rule func(t *tick, need, count int32) (int32, Reason)

// rules are in order of precedence. Below them all is the need: the largest of the schedule, a window and live usage.
var rules = []rule{
	noFallThatDestroys,
	asleep,
	withinBounds,
	atThePin,
	underTheCeiling,
	atTheDefaultMinimum,
	restoredAfterAnApply,
	noFallInAHold,
	noFallWhileOverloaded,
	noFallPastTheLimit,
	noFallBelowRecentNeeds,
}

func (t *tick) overrule(need int32, reason Reason) (int32, Reason) {
	count := need
	for _, rule := range slices.Backward(rules) {
		if own, why := rule(t, need, count); why != "" {
			count, reason = own, why
		}
	}
	return count, reason
}

// noFallThatDestroys outranks even a pin, which may have been set on many workloads at once. An HPA's falls are its owner's choice.
func noFallThatDestroys(t *tick, _, count int32) (int32, Reason) {
	return when(t.HPA == nil && count < t.found, t.found, t.Manner.NoFall)
}

func withinBounds(t *tick, _, count int32) (int32, Reason) {
	switch {
	case count > t.Max:
		return t.Max, AtMaximum
	case t.MinIsDefault:
		return when(count < 1, 1, AtMinimum)
	}
	return when(count < t.Min, t.Min, AtMinimum)
}

func atTheDefaultMinimum(t *tick, _, count int32) (int32, Reason) {
	return when(t.MinIsDefault && count < t.Min, t.Min, AtMinimum)
}

func atThePin(t *tick, _, _ int32) (int32, Reason) { return when(t.Pin > 0, t.Pin, Pinned) }

func underTheCeiling(t *tick, _, count int32) (int32, Reason) {
	return when(t.Capped && count > t.Ceiling, t.Ceiling, AtCeiling)
}

func restoredAfterAnApply(t *tick, _, count int32) (int32, Reason) {
	return when(t.current > t.found && count == t.current, count, Restored)
}

// noFallInAHold also names a cause that keeps no pod, since the need is then not to be believed.
func noFallInAHold(t *tick, need, _ int32) (int32, Reason) {
	if cause := t.doubt; cause != "" {
		return when(need <= t.current, t.current, cause)
	}
	return when(need < t.current && t.settling(), t.current, Settling)
}

func noFallWhileOverloaded(t *tick, need, _ int32) (int32, Reason) {
	return when(t.overloaded && need < t.current, t.current, Overloaded)
}

func noFallPastTheLimit(t *tick, _, count int32) (int32, Reason) {
	floor := fallFloor(t.now, t.Policy, t.state.moves, t.current)
	return when(floor > count, floor, ScaleDownLimit)
}

func noFallBelowRecentNeeds(t *tick, _, count int32) (int32, Reason) {
	window, reason := t.scaleDownWindow()
	recent := min(max(highestNeed(t.state.needs, t.now.Add(-window)), t.mayNeed()), t.current)
	return when(recent > count, recent, reason)
}

func when(applies bool, count int32, reason Reason) (int32, Reason) {
	if !applies {
		return 0, ""
	}
	return count, reason
}
