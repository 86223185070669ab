package forecast

import (
	"math"
	"slices"
)

func known(v float64) bool { return !math.IsNaN(v) }

func unknowns(n int) []float64 {
	return slices.Repeat([]float64{math.NaN()}, n)
}

// knownOf returns a copy of values without the gaps.
func knownOf(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// mean skips gaps, and is NaN if there is nothing else.
func mean(values []float64) float64 {
	var sum, count float64
	for _, v := range values {
		if known(v) {
			sum, count = sum+v, count+1
		}
	}
	return sum / count
}

// median may reorder values, of which there must be some and none NaN.
func median(values []float64) float64 {
	if len(values) > 16 {
		return quantile(values, 0.5)
	}
	// Integers are put in order with no branch to mispredict.
	var keys [16]int64
	for i, v := range values {
		key := ordered(int64(math.Float64bits(v)))
		for j, other := range keys[:i] {
			keys[j], key = min(key, other), max(key, other)
		}
		keys[i] = key
	}
	value := func(i int) float64 { return math.Float64frombits(uint64(ordered(keys[i]))) }
	return (value((len(values)-1)/2) + value(len(values)/2)) / 2
}

// ordered turns a float's bits into an integer that sorts as the float does, and back.
func ordered(bits int64) int64 { return bits ^ (bits>>63)&math.MaxInt64 }

func middle(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// quantile reorders values, of which there must be some and none NaN. It selects in linear time,
// where gonum's needs them sorted.
func quantile(values []float64, q float64) float64 {
	k := min(int(q*float64(len(values))), len(values)-1)
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[k], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			low = i
		}
		if k < i {
			high = j
		}
	}
	return values[k]
}

// smoothed returns the mean of the known values within reach slots of each slot.
func smoothed(values []float64, reach int) []float64 { return smoothedFrom(values, 0, reach) }

// smoothedFrom is sound only from the slot start on.
func smoothedFrom(values []float64, start, reach int) []float64 {
	all := make([]float64, len(values))
	start = max(0, start-reach)
	out, values := all[start:], values[start:]
	var sum, count float64
	for i := -reach; i < len(values); i++ {
		if j := i + reach; j < len(values) && known(values[j]) {
			sum, count = sum+values[j], count+1
		}
		if j := i - reach - 1; j >= 0 && known(values[j]) {
			sum, count = sum-values[j], count-1
		}
		if count == 0 {
			sum = 0
		}
		if i >= 0 {
			out[i] = sum / count
		}
	}
	return all
}

// widened returns the highest known value within reach slots of each slot.
func widened(values []float64, reach int) []float64 {
	return trailingMax(append(slices.Clone(values), unknowns(reach)...), 2*reach+1)[reach:]
}

// runningMax returns, for each slot, the highest known value up to it. No value is negative.
func runningMax(values []float64) []float64 {
	out := make([]float64, len(values))
	var highest float64
	for i, v := range values {
		if v > highest {
			highest = v
		}
		out[i] = highest
	}
	return out
}

// trailingMax returns, for each slot, the highest known value of the window that ends there.
func trailingMax(values []float64, window int) []float64 {
	out := unknowns(len(values))
	falling := make([]int, 0, len(values))
	for i, v := range values {
		if known(v) {
			for len(falling) > 0 && values[falling[len(falling)-1]] <= v {
				falling = falling[:len(falling)-1]
			}
			falling = append(falling, i)
		}
		if len(falling) > 0 && falling[0] <= i-window {
			falling = falling[1:]
		}
		if len(falling) > 0 {
			out[i] = values[falling[0]]
		}
	}
	return out
}

// trailingMedian returns, for each slot, the median of the last count known values.
func trailingMedian(values []float64, count int) []float64 {
	out := make([]float64, len(values))
	sorted, oldest, current := make([]float64, 0, count), 0, math.NaN()
	for i, v := range values {
		if known(v) {
			at := len(sorted)
			if at < count {
				sorted = append(sorted, math.MaxFloat64)
			} else {
				for !known(values[oldest]) {
					oldest++
				}
				at = rank(sorted, values[oldest])
				oldest++
			}
			replace(sorted, at, v)
			current = middle(sorted)
		}
		out[i] = current
	}
	return out
}

// rank counts the values below v, of which there must be some. A branch would be mispredicted half of the time.
func rank(sorted []float64, v float64) int {
	below := func(i int) int { return int(int64(math.Float64bits(sorted[i]-v)) >> 63) }
	low := 0
	for n := len(sorted); n > 1; n -= n / 2 {
		low += n / 2 & below(low+n/2-1)
	}
	return low - below(low)
}

// replace puts v in the place of sorted[at], and keeps the order.
func replace(sorted []float64, at int, v float64) {
	to := rank(sorted, v)
	if to > at {
		to--
		copy(sorted[at:to], sorted[at+1:])
	} else {
		copy(sorted[to+1:at+1], sorted[to:])
	}
	sorted[to] = v
}

// trailingMean returns, for each slot, an exponential average of the known values that
// remembers about span of them.
func trailingMean(values []float64, span int) []float64 {
	out := make([]float64, len(values))
	keep := 1 - 2/float64(span+1)
	var sum, weight float64
	for i, v := range values {
		if known(v) {
			sum, weight = keep*sum+v, keep*weight+1
		}
		out[i] = sum / weight
	}
	return out
}

// minus returns a − b over the length of a.
func minus(a, b []float64) []float64 {
	out := make([]float64, len(a))
	for i := range out {
		out[i] = a[i] - b[i]
	}
	return out
}
