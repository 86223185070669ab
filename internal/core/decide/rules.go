package decide

// overrule puts the need through the rules, from the lowest precedence to the highest. A rule is given the count that
// those before it have made, and returns its own count and why, or no reason where it has nothing to add.
func (t *tick) overrule(need int32, reason Reason) (int32, Reason) {
	count := need
	apply := func(own int32, why Reason) {
		if why != "" {
			count, reason = own, why
		}
	}
	apply(t.noFallBelowRecentNeeds(count))
	apply(t.noFallPastTheLimit(count))
	apply(t.noFallWhileOverloaded(need))
	apply(t.noFallInAHold(need))
	apply(t.restoredAfterAnApply(count))
	apply(t.atTheDefaultMinimum(count))
	apply(t.underTheCeiling(count))
	apply(t.atThePin(count))
	apply(t.withinBounds(count))
	apply(t.asleep(count))
	apply(t.noFallThatDestroys(count))
	return count, reason
}

// noFallThatDestroys outranks even a pin, which may have been set on many workloads at once. An HPA's falls are its owner's choice.
func (t *tick) noFallThatDestroys(count int32) (int32, Reason) {
	return when(t.HPA == nil && count < t.found, t.found, t.ScaleRules.NeverScaleDown)
}

func (t *tick) withinBounds(count int32) (int32, Reason) {
	switch {
	case count > t.Max:
		return t.Max, AtMaximum
	case t.MinIsDefault:
		return when(count < 1, 1, AtMinimum)
	}
	return when(count < t.Min, t.Min, AtMinimum)
}

func (t *tick) atTheDefaultMinimum(count int32) (int32, Reason) {
	return when(t.MinIsDefault && count < t.Min, t.Min, AtMinimum)
}

func (t *tick) atThePin(count int32) (int32, Reason) {
	return when(t.Pin > 0 && (!t.PinIsFloor || count <= t.Pin), t.Pin, Pinned)
}

// underTheCeiling gives way to any pin, so that load can raise the count above one that is a floor.
func (t *tick) underTheCeiling(count int32) (int32, Reason) {
	return when(t.Capped && count > t.Ceiling && t.Pin == 0, t.Ceiling, AtCeiling)
}

func (t *tick) restoredAfterAnApply(count int32) (int32, Reason) {
	return when(t.current > t.found && count == t.current, count, Restored)
}

// noFallInAHold also names a cause that keeps no pod, since the need is then not to be believed.
func (t *tick) noFallInAHold(need int32) (int32, Reason) {
	if cause := t.doubt; cause != "" {
		return when(need <= t.current, t.current, cause)
	}
	return when(need < t.current && t.settling(), t.current, Settling)
}

func (t *tick) noFallWhileOverloaded(need int32) (int32, Reason) {
	return when(t.overloaded && need < t.current, t.current, Overloaded)
}

func (t *tick) noFallPastTheLimit(count int32) (int32, Reason) {
	floor := scaleDownLimit(t.now, t.Policy, t.state.moves, t.current)
	return when(floor > count, floor, ScaleDownLimit)
}

func (t *tick) noFallBelowRecentNeeds(count int32) (int32, Reason) {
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
