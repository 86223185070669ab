package sizing

import (
	"slices"
	"time"
)

// A ripple is expected load that is at most rippleHeight above the median within rippleSpan of it.
// Slots of seconds hold so few samples that such a ripple is noise.
const (
	rippleHeight = 0.05
	rippleSpan   = 30 * time.Second
	rippleSlots  = 15
)

// withoutRipples returns a slot's expected load. A ripple would buy a pod that is gone before it has been of use.
func withoutRipples(expected []float64, slot int, step time.Duration) float64 {
	reach := min(int(rippleSpan/step), rippleSlots)
	if reach == 0 {
		return expected[slot]
	}
	around := slices.Sorted(slices.Values(expected[max(0, slot-reach):min(slot+reach+1, len(expected))]))
	return min(expected[slot], max(around[len(around)/2], expected[slot]/(1+rippleHeight)))
}
