package sizing

import "time"

const (
	// payBackSlots is how many slots ahead a change of count has to pay for itself.
	payBackSlots = 32
	// A change costs as much as running every replica for changeSlots slots of at most changeSlotLimit.
	changeSlots     = 1.5
	changeSlotLimit = 5 * time.Minute
)

// steady raises counts where that spares a change worth more than the pods: it bridges dips that
// are short or shallow, and takes a slow climb in fewer steps. held is the count before the first.
func steady(counts []int32, held int32, step time.Duration) {
	price := changeSlots * min(1, changeSlotLimit.Seconds()/step.Seconds())
	for i, count := range counts {
		ahead := counts[i:min(i+payBackSlots, len(counts))]
		switch {
		case count > held:
			held = riseTo(ahead, price*float64(count))
		case count < held:
			held = fallTo(ahead, held, price*float64(held))
		}
		counts[i] = held
	}
}

// riseTo returns the highest count ahead that can be taken at once for at most price idle pod-slots.
func riseTo(ahead []int32, price float64) int32 {
	top, idle := ahead[0], 0.0
	for early, count := range ahead {
		if count <= top {
			continue
		}
		if idle += float64(count-top) * float64(early); idle > price {
			break
		}
		top = count
	}
	return top
}

// fallTo returns the lowest count that lasts long enough to save price pod-slots, or else held.
func fallTo(ahead []int32, held int32, price float64) int32 {
	var top int32
	for i, count := range ahead {
		if top = max(top, count); float64(held-top)*float64(i+1) >= price {
			return top
		}
	}
	return held
}
