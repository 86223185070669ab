package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// signsReach is how many slots ahead the last few samples count in full.
	signsReach = 16
	// beyondRecord is how far a bound may lie above both the highest peak ever and the usual one.
	beyondRecord = 1.1
)

// A predictor returns the load expected in the slot target, from what was known at the slot origin.
type predictor func(origin, target int) float64

// A bound is how far a slot's peak may rise above the expected load: its usual rise above the mean, plus a quantile
// regression, on errors out of sample, over the signs of a rough slot: a high load, high peaks at
// this time in earlier cycles, and high peaks or large errors just now.
type bound struct {
	predict predictor
	// earlierPeaks are by target slot. recentPeaks and recentErrors are by origin, from the slot from on.
	earlierPeaks, recentPeaks, recentErrors [][]float64
	// aboveMean is how far each slot's peak usually lies above its mean, as where a job starts mid-slot.
	aboveMean []float64
	// record is the highest peak up to each slot.
	record  []float64
	from    int
	scale   float64
	weights weightsByDistance
	row     []float64
}

func newBound(f frame, predict predictor) *bound {
	from := f.warmFrom()
	b := &bound{predict: predict, from: from, scale: mean(f.mean[from:])}
	reach := max(1, f.period/96)
	near := widened(f.peak, reach)
	// The first day of its kind goes by the days before it.
	similar := f.similar.orElse(f.recent)
	highest := similar.profile(f.peak, f.validFrom, 7, slices.Max)
	b.earlierPeaks = [][]float64{
		f.recent.profile(f.peak, f.validFrom, 7, secondHighest),
		f.similar.profile(near, f.validFrom, 5, median),
		smoothedFrom(highest, f.validFrom, 2*reach),
		f.weekly.profile(near, f.validFrom, 3, median),
	}
	b.aboveMean = orElse(similar.profile(minus(f.peak, f.mean), f.validFrom, 5, median), make([]float64, f.total))
	b.record = runningMax(f.peak)
	peaks := f.peak[from:]
	b.recentPeaks = [][]float64{peaks, trailingMax(peaks, 6), trailingMax(peaks, 24)}
	misses := unknowns(len(peaks))
	for i := max(f.validFrom, from+1); i < f.len(); i++ {
		if known(f.mean[i-1]) {
			misses[i-from] = max(0, f.peak[i]-predict(i-1, i))
		}
	}
	b.recentErrors = [][]float64{trailingMean(misses, 12), trailingMean(misses, 144)}
	b.row = make([]float64, 2+len(b.earlierPeaks)+len(b.recentPeaks)+len(b.recentErrors))
	return b
}

func secondHighest(values []float64) float64 {
	first, second := values[0], math.Inf(-1)
	for _, v := range values[1:] {
		first, second = max(first, v), max(second, min(first, v))
	}
	if len(values) < 3 {
		return first
	}
	return second
}

func (b *bound) usualPeak(target int, expected float64) float64 {
	return expected + b.aboveMean[target]
}

// signs returns the terms of the margin. None is negative, and one that is unknown counts as zero.
func (b *bound) signs(origin, target int, expected float64) []float64 {
	positive := func(v float64) float64 {
		if v > 0 {
			return v
		}
		return 0
	}
	row := append(b.row[:0], b.scale, expected)
	for _, peaks := range b.earlierPeaks {
		row = append(row, positive(peaks[target]-expected))
	}
	fresh := fading(target-origin, signsReach)
	for _, peaks := range b.recentPeaks {
		row = append(row, fresh*positive(peaks[origin-b.from]-expected))
	}
	return append(row, fresh*positive(b.recentErrors[0][origin-b.from]), fading(target-origin, 4*signsReach)*positive(b.recentErrors[1][origin-b.from]))
}

func (b *bound) fit(f frame, coverage float64) {
	targets := f.sample(2500)
	recency := make([]float64, len(targets))
	for k, target := range targets {
		recency[k] = f.recency(target, 7)
	}
	t := newTable(len(b.row), len(targets))
	weights := make([]float64, len(b.row))
	floats.AddConst(0.1, weights)
	b.weights.Distances = distancesUpTo(2, f.farthest(), 8)
	for _, distance := range b.weights.Distances {
		t.reset()
		for k, target := range targets {
			if origin, ok := f.origin(target, distance); ok {
				usual := b.usualPeak(target, b.predict(origin, target))
				t.add(b.signs(origin, target, usual), f.peak[target]-usual, recency[k])
			}
		}
		weights = slices.Clone(weights)
		t.calibrate(weights, coverage)
		t.fitQuantile(weights, coverage, 4)
		t.calibrate(weights, coverage)
		b.weights.Weights = append(b.weights.Weights, weights)
	}
}

// calibrate scales the weights so that the share q of the targets lies within the columns' sum.
func (t *table) calibrate(weights []float64, q float64) {
	ratios := make([]float64, len(t.target))
	t.combine(ratios, weights)
	kept := ratios[:0]
	for i, margin := range ratios {
		if margin > 0 {
			kept = append(kept, t.target[i]/margin)
		} else if t.target[i] <= 0 {
			kept = append(kept, 0)
		}
	}
	if len(kept) > 0 {
		floats.Scale(max(0, quantile(kept, q)), weights)
	}
}

// at returns the expected load and the upper bound of the slot target, as known at the slot origin.
func (b *bound) at(origin, target int) (expected, upper float64) {
	expected = b.predict(origin, target)
	usual := b.usualPeak(target, expected)
	margin := b.weights.apply(b.signs(origin, target, usual), target-origin)
	// A few days of errors can weigh a sign far beyond anything that it has been seen to mean.
	return expected, min(usual+margin, beyondRecord*max(usual, b.record[origin]))
}
