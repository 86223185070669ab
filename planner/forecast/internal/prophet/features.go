package prophet

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

const day = 24 * time.Hour

// A Seasonality is a cycle, fitted as sin(2πnt/Period) and cos(2πnt/Period) for n = 1…Order.
type Seasonality struct {
	Period time.Duration
	Order  int
}

// features are the columns of X: each seasonality's sines and cosines, then a 0 or 1 for each holiday.
type features struct {
	seasonalities []Seasonality
	holiday       func(date time.Time) string
	holidays      []string
}

func newFeatures(times []float64, opts Options) features {
	f := features{seasonalities: slices.Clone(opts.Seasonalities), holiday: opts.Holiday}
	if f.seasonalities == nil {
		f.seasonalities = defaultSeasonalities(times)
	}
	f.eachHoliday(times, func(_ int, name string) {
		if !slices.Contains(f.holidays, name) {
			f.holidays = append(f.holidays, name)
		}
	})
	return f
}

// defaultSeasonalities returns the cycles that the history spans twice, and samples more than once each.
func defaultSeasonalities(times []float64) []Seasonality {
	span, spacing := times[len(times)-1]-times[0], math.Inf(1)
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap > 0 && gap < spacing {
			spacing = gap
		}
	}
	var found []Seasonality
	if span >= 730*day.Seconds() {
		found = append(found, Seasonality{Period: 365*day + day/4, Order: 10})
	}
	for _, s := range []Seasonality{{Period: 7 * day, Order: 3}, {Period: day, Order: 4}} {
		if span >= 2*s.Period.Seconds() && spacing < s.Period.Seconds() {
			found = append(found, s)
		}
	}
	return found
}

func (f features) size() int {
	size := len(f.holidays)
	for _, s := range f.seasonalities {
		size += 2 * s.Order
	}
	return size
}

// fill sets x to the features at up to blockRows times.
func (f features) fill(x block, times []float64) {
	for j := range x {
		x[j] = x[j][:len(times)]
	}
	for _, s := range f.seasonalities {
		s.fill(x[:2*s.Order], times)
		x = x[2*s.Order:]
	}
	if len(f.holidays) == 0 {
		return
	}
	for _, column := range x {
		clear(column)
	}
	f.eachHoliday(times, func(row int, name string) {
		if j := slices.Index(f.holidays, name); j >= 0 {
			x[j][row] = 1
		}
	})
}

// eachHoliday visits the rows that fall on a holiday. It asks the calendar only when the date changes.
func (f features) eachHoliday(times []float64, visit func(row int, name string)) {
	if f.holiday == nil {
		return
	}
	const secondsPerDay = float64(day / time.Second)
	midnight, name := math.Inf(1), ""
	for row, at := range times {
		if at < midnight || at >= midnight+secondsPerDay {
			midnight = math.Floor(at/secondsPerDay) * secondsPerDay
			name = f.holiday(time.Unix(int64(midnight), 0).UTC())
		}
		if name != "" {
			visit(row, name)
		}
	}
}

// fill writes the Fourier terms by angle addition, from row to row and from harmonic to harmonic,
// which is several times faster than a sine for each.
func (s Seasonality) fill(x block, times []float64) {
	period := s.Period.Seconds()
	angle := func(seconds float64) float64 { return 2 * math.Pi * math.Remainder(seconds/period, 1) }
	sin1, cos1 := x[0], x[1]
	sin, cos := math.Sincos(angle(times[0]))
	step, stepSin, stepCos := 0.0, 0.0, 1.0
	for i, at := range times {
		if i > 0 && at-times[i-1] != step {
			step = at - times[i-1]
			stepSin, stepCos = math.Sincos(angle(step))
		}
		sin, cos = sin*stepCos+cos*stepSin, cos*stepCos-sin*stepSin
		sin1[i], cos1[i] = sin, cos
	}
	for j := 2; j < len(x); j += 2 {
		lowerSin, lowerCos, nextSin, nextCos := x[j-2], x[j-1], x[j], x[j+1]
		for i := range times {
			nextSin[i], nextCos[i] = lowerSin[i]*cos1[i]+lowerCos[i]*sin1[i], lowerCos[i]*cos1[i]-lowerSin[i]*sin1[i]
		}
	}
}

// blockRows keeps a block in the processor's cache, and the error of angle addition near 1e-14.
const blockRows = 256

// A block holds a few rows of a matrix, column by column.
type block [][]float64

func newBlock(columns int) block {
	return slices.Collect(slices.Chunk(make([]float64, columns*blockRows), blockRows))
}

// combine sets sum to x·weights.
func (x block) combine(sum, weights []float64) {
	clear(sum)
	for j, column := range x {
		floats.AddScaled(sum, weights[j], column)
	}
}
