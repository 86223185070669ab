package decide

// leaving is true from an opt-out, or a change to observe, until the hand-back has been made.
func (p Policy) leaving() bool { return p.Owed && (!p.Settings.Enabled || p.Settings.Observe) }

// HandBackWaits is true while a pause puts off a hand-back.
func (p Policy) HandBackWaits() bool { return p.leaving() && p.Paused }

// HandBack returns the count to leave a workload with: never the night's low one, though a 0 set by hand stays.
func (m Manner) HandBack(current, defaultReplicas int32, asleep bool) int32 {
	switch {
	case current == 0 && asleep:
		return max(1, defaultReplicas)
	case current == 0 || m.NoWrite != "":
		return current
	}
	return max(current, defaultReplicas)
}
