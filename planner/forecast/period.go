package forecast

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// minCycles is how often a load must have repeated to count as a cycle.
const minCycles = 3

// A repetition is a period with which a series resembles itself.
type repetition struct {
	period time.Duration
	// clarity is the share of the variation within a period that repeats: 0 for noise, 1 for a clean wave.
	clarity float64
	// share is the part of all the series' variance that repeats, and swing its size against the mean load.
	share, swing float64
}

// findRepetition looks for the lag, up to longest, at which the series differs from itself much
// less than at the lags around. Unlike a peak of autocorrelation, such a dip stands out from a
// trend or a slower cycle. The zero repetition means that there is none.
func findRepetition(s series, longest time.Duration) repetition {
	return repetitionIn(squareRoots(s.mean), s.step, longest)
}

// findOffDay looks for a cycle that does not divide the day, in each slot's change since the day before.
func findOffDay(s series, longest time.Duration) repetition {
	values, lag := squareRoots(s.mean), s.slots(day)
	if len(values) <= lag {
		return repetition{}
	}
	return repetitionIn(minus(values[lag:], values), s.step, longest)
}

func repetitionIn(values []float64, step, longest time.Duration) repetition {
	maxLag := min(int(float64(len(values))/(minCycles-0.1)), int(longest/step))
	if maxLag < 2 {
		return repetition{}
	}
	level, variance := stat.PopMeanVariance(values, nil)
	if !(variance > 1e-12*level*level) {
		return repetition{}
	}
	floats.AddConst(-level, values)
	differences := variogram(values, len(values)*3/4+1)
	sums := floats.CumSum(make([]float64, len(differences)), differences)
	around := func(lag int) float64 {
		from, to := lag-(lag+1)/2, min(lag+lag/2, len(sums)-1)
		return (sums[to] - sums[from]) / float64(to-from)
	}
	clarity := make([]float64, maxLag+1)
	for lag := 2; lag <= maxLag && lag+1 < len(differences); lag++ {
		if d := differences[lag]; d < differences[lag-1] && d <= differences[lag+1] {
			clarity[lag] = 1 - d/around(lag)
		}
	}
	best := floats.MaxIdx(clarity)
	if !(clarity[best] > 0) {
		return repetition{}
	}
	lag := fundamental(clarity, best)
	repeating := (around(lag) - differences[lag]) / 2
	return repetition{
		period:  refine(differences, lag, step),
		clarity: clarity[lag],
		share:   repeating / variance,
		swing:   2 * math.Sqrt(repeating) / level, // doubled, because of the square roots
	}
}

// fundamental returns the shortest whole fraction of the best lag that is nearly as clear, since
// every multiple of a period is a period too.
func fundamental(clarity []float64, best int) int {
	for parts := best / 2; parts > 1; parts-- {
		centre := float64(best) / float64(parts)
		from, to := int(centre*0.99), min(int(math.Ceil(centre*1.01)), len(clarity)-1)
		if lag := from + floats.MaxIdx(clarity[from:to+1]); clarity[lag] >= 0.8*clarity[best] {
			return lag
		}
	}
	return best
}

// squareRoots compresses spikes, so that one incident does not outweigh a cycle. A gap takes the value before it.
func squareRoots(values []float64) []float64 {
	present := knownOf(values)
	if len(present) == 0 {
		return nil
	}
	previous := present[0]
	out := make([]float64, len(values))
	for i, v := range values {
		if known(v) {
			previous = v
		}
		out[i] = math.Sqrt(previous)
	}
	return out
}

// variogram returns the mean squared difference between values that lie each lag apart.
func variogram(values []float64, lags int) []float64 {
	n := len(values)
	out, products := make([]float64, lags), autocorrelation(values)
	squares := 2 * products[0]
	for lag := 1; lag < lags; lag++ {
		squares -= values[lag-1]*values[lag-1] + values[n-lag]*values[n-lag]
		// Rounding must not make dips among equal differences.
		if sum := squares - 2*products[lag]; sum > 1e-10*products[0] {
			out[lag] = sum / float64(n-lag)
		}
	}
	return out
}

// transforms are kept by their length, since setting one up costs more than using it.
var transforms [bits.UintSize]sync.Pool

// autocorrelation returns the sum of the products of values that lie each lag apart.
func autocorrelation(values []float64) []float64 {
	order := bits.Len(uint(2*len(values) - 1))
	fft, ok := transforms[order].Get().(*fourier.FFT)
	if !ok {
		fft = fourier.NewFFT(1 << order)
	}
	defer transforms[order].Put(fft)
	padded := make([]float64, fft.Len())
	copy(padded, values)
	spectrum := fft.Coefficients(nil, padded)
	for i, c := range spectrum {
		spectrum[i] = complex((real(c)*real(c)+imag(c)*imag(c))/float64(len(padded)), 0)
	}
	return fft.Sequence(padded, spectrum)
}

// refine measures a period at ever higher multiples, each of which halves the error, and then
// prefers a round duration that the measurement cannot tell from it.
func refine(differences []float64, lag int, step time.Duration) time.Duration {
	period, multiple := float64(lag), 1.0
	for m := 1.0; ; m *= 2 {
		centre, reach := int(math.Round(m*period)), max(1, lag/16)
		if centre+reach+1 >= len(differences) || period < 1.5 {
			break
		}
		at := centre - reach + floats.MinIdx(differences[centre-reach:centre+reach+1])
		before, after := differences[at-1]-differences[at], differences[at+1]-differences[at]
		if before < 0 || after < 0 || before+after == 0 {
			break
		}
		period, multiple = (float64(at)+(before-after)/(before+after)/2)/m, m
	}
	measured := time.Duration(period * float64(step))
	doubt := time.Duration(max(0.5, period/100) / multiple * float64(step))
	units := []time.Duration{time.Hour, 5 * time.Minute, time.Minute, 10 * time.Second, time.Second}
	if i := slices.IndexFunc(units, func(unit time.Duration) bool { return (measured.Round(unit) - measured).Abs() <= doubt }); i >= 0 {
		return measured.Round(units[i])
	}
	return measured.Round(time.Millisecond)
}
