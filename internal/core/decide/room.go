package decide

import "time"

// RoomAhead returns how many more pods than a decision's are planned before a new node could be there.
func (p Policy) RoomAhead(now time.Time, replicas int32, d Decision) int32 {
	if p.Settings.NodeTimeToStart == 0 || !d.Write || p.Pin > 0 {
		return 0
	}
	// The next tick would be too late.
	peak := p.PeakBetween(now, now.Add(p.Settings.NodeTimeToStart+p.Interval))
	if peak > 0 {
		peak = min(max(peak, d.Min), d.Max)
	}
	return max(0, peak-max(replicas, d.Replicas))
}

// Placeholders returns how many to run. Those that hold room stay until the real pods have taken it, as some
// autoscalers remove an empty node at once. Those that still wait go, as the real pods now ask for the same node.
func Placeholders(ahead, unplacedPods, holdingRoom int32) int32 {
	return ahead + max(0, min(unplacedPods, holdingRoom))
}
