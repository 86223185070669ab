package forecast

import (
	"math"
	"slices"
	"time"
)

// A series is history on a grid of equal slots. A slot without samples holds NaN, because a zero
// would be learnt as an idle hour.
type series struct {
	// first is the number of slot 0, counted in steps of Unix time.
	first      int64
	step       time.Duration
	mean, peak []float64
}

// newSeries buckets the samples of the last limit slots. Leading gaps are dropped, and the series
// ends with the slot of the last sample, even if that sample is unusable.
func newSeries(history []Sample, step time.Duration, limit int, ignore []Interval) series {
	last := slotNumber(history[len(history)-1].Time, step)
	first := max(slotNumber(history[0].Time, step), last-int64(limit)+1)
	n := int(last - first + 1)
	s := series{first: first, step: step, mean: make([]float64, n), peak: make([]float64, n)}
	history = history[IndexAt(history, s.time(0)):]
	var ignored []bool
	if len(ignore) > 0 {
		ignored = make([]bool, len(history))
	}
	for _, interval := range ignore {
		for i, end := IndexAt(history, interval.From), IndexAt(history, interval.To); i < end; i++ {
			ignored[i] = true
		}
	}
	i, seconds := 0, int64(step/time.Second)
	for slot := range n {
		var sum, peak, count float64
		for end := (first + int64(slot) + 1) * seconds; i < len(history) && history[i].Time.Unix() < end; i++ {
			value := history[i].Value
			if ignored != nil && ignored[i] || !(math.Abs(value) < maxValue) {
				continue
			}
			count++
			if value >= minValue {
				sum, peak = sum+value, max(peak, value)
			}
		}
		s.mean[slot], s.peak[slot] = sum/count, peak
		if count == 0 {
			s.peak[slot] = math.NaN()
		}
	}
	return s.from(0)
}

// No load comes near these limits, and between them sums of squares stay finite and above zero.
const minValue, maxValue = 1e-30, 1e30

func slotNumber(t time.Time, step time.Duration) int64 {
	return int64(math.Floor(float64(t.Unix()) / step.Seconds()))
}

// IndexAt returns the index of the first sample that is not before t. The samples must be in order of time.
func IndexAt(history []Sample, t time.Time) int {
	i, _ := slices.BinarySearchFunc(history, t, func(s Sample, t time.Time) int { return s.Time.Compare(t) })
	return i
}

func (s series) len() int { return len(s.mean) }

// time returns the start of slot i, which may lie in the future.
func (s series) time(i int) time.Time {
	return time.Unix((s.first+int64(i))*int64(s.step/time.Second), 0).UTC()
}

// slots returns d in slots, and at least 1.
func (s series) slots(d time.Duration) int { return max(1, int((d+s.step/2)/s.step)) }

// from drops the slots before i, and a gap that follows them. It keeps at least two values, if there are two.
func (s series) from(i int) series {
	i = min(i, max(0, s.before(s.latest())))
	i += max(0, slices.IndexFunc(s.mean[i:], known))
	return series{first: s.first + int64(i), step: s.step, mean: s.mean[i:], peak: s.peak[i:]}
}

// latest returns the last slot that has a value, or -1.
func (s series) latest() int { return s.before(s.len()) }

// before returns the last slot before i that has a value, or -1.
func (s series) before(i int) int {
	i--
	for i >= 0 && !known(s.mean[i]) {
		i--
	}
	return i
}

// observed returns how much time the slots with a value cover.
func (s series) observed() time.Duration {
	var total time.Duration
	for _, v := range s.mean {
		if known(v) {
			total += s.step
		}
	}
	return total
}
