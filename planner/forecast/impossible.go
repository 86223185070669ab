package forecast

import (
	"iter"
	"math"
	"slices"
)

// impossibleRise is far beyond any burst: in the public traces, none is 20 times the next highest sample.
const impossibleRise = 1000

// Impossible returns the value from which samples are errors of measurement, such as an overflow, or +Inf if none is.
// One hour's peak must be a thousand times those of all the others. What recurs is more likely load, so each further
// hour takes ten times as much again. The samples must be sorted by time.
func Impossible(history iter.Seq[Sample]) float64 {
	var peaks []float64
	hour := int64(math.MinInt64)
	for s := range history {
		if !(s.Value >= 0) {
			continue
		}
		if own := s.Time.Unix() / 3600; own != hour {
			hour, peaks = own, append(peaks, 0)
		}
		peaks[len(peaks)-1] = max(peaks[len(peaks)-1], s.Value)
	}
	slices.Sort(peaks)
	from, rise := math.Inf(1), float64(impossibleRise)
	// The rest must be most of the history, and have some load to compare with.
	for i := len(peaks) - 1; i > len(peaks)/2 && peaks[i-1] > 0; i-- {
		// Any work is thousands of times what an idle pod uses, so less than one core or one request counts as one.
		if rest := max(1, peaks[i-1]); peaks[i] >= rise*rest {
			from, rise = impossibleRise*rest, impossibleRise
		} else {
			rise *= 10
		}
	}
	return from
}
