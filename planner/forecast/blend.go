package forecast

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

// A frame is a series with what every model needs to know about it.
type frame struct {
	series
	cycles   cycles
	calendar calendar
	// period is the main cycle in slots.
	period int
	// Models are judged on the slots from validFrom on, and the forecast covers [start, total).
	validFrom, start, total int
	// recent, similar and weekly look back to every round of the main cycle, to days of the same
	// kind, and to the same weekday. They are all the same unless there is a weekly cycle.
	recent, similar, weekly lookback
}

func newFrame(s series, c cycles, skipped, ahead int, opts Options) frame {
	const validationCycles, validationSlots = 14, 7 * 1440
	f := frame{series: s, cycles: c, period: s.slots(c.main), start: s.len() + skipped, total: s.len() + skipped + ahead}
	f.calendar = newCalendar(s, f.total, opts)
	f.validFrom = max(s.latest()-min(validationCycles*f.period, validationSlots), min(f.period, s.latest()/2))
	if c.main == day {
		f.recent = f.calendar.byDate(s.step, anyDay)
	} else {
		f.recent = f.every(c.main)
	}
	f.similar, f.weekly = f.recent, f.recent
	if c.weekly {
		f.similar, f.weekly = f.calendar.byDate(s.step, sameKind), f.calendar.byDate(s.step, sameWeekday)
	}
	return f
}

// every looks back by whole periods, on the wall clock if they are hours that divide the day.
func (f frame) every(period time.Duration) lookback {
	l := everyCycle(float64(period)/float64(f.step), f.len(), f.total)
	if period > time.Hour && day%period == 0 {
		l.offsets = f.calendar.offsets
	}
	return l
}

// A candidate is one model's forecast of the validation slots and the future.
type candidate struct {
	values []float64
	// cycle is the period that it stands for.
	cycle time.Duration
}

// level is the flat model: the median of the latest cycle, as known a whole cycle earlier.
func (f frame) level() []float64 {
	from := max(0, f.validFrom-3*f.period)
	medians := trailingMedian(f.mean[from:], f.period)
	out := make([]float64, f.total)
	previous := f.mean[0]
	for i := range out {
		if j := min(i-f.period, f.len()-1) - from; j >= 0 && known(medians[j]) {
			previous = medians[j]
		}
		out[i] = previous
	}
	return out
}

// profiles returns the seasonal candidates. Where one has nothing to go on, a coarser one stands in.
func (f frame) profiles(level []float64) []candidate {
	var all []candidate
	start := max(0, f.validFrom-f.period)
	add := func(l lookback, count int, fallback []float64, cycle time.Duration, reaches ...int) []float64 {
		values := orElse(l.profile(f.mean, start, count, median), fallback)
		all = append(all, candidate{values, cycle})
		for _, reach := range reaches {
			if reach > 0 {
				all = append(all, candidate{smoothedFrom(values, start, reach), cycle})
			}
		}
		return values
	}
	near, wide := f.period/96, f.period/24
	usual := add(f.recent, 7, level, f.cycles.main, near, wide)
	add(f.recent, 3, usual, f.cycles.main, near)
	if f.cycles.weekly {
		if f.len() > 7*f.period {
			add(f.weekly, 4, add(f.similar, 5, usual, week, near, wide), week, near)
		} else {
			// Days off may differ already, but no week has been seen to repeat.
			add(f.similar, 5, usual, f.cycles.main, near, wide)
		}
	}
	for _, other := range f.cycles.others {
		if other > f.cycles.main {
			add(f.every(other), 3, usual, other)
		} else {
			all = append(all, candidate{f.withShortCycle(other, usual), other})
		}
	}
	return all
}

// withShortCycle is the main cycle's profile with a shorter cycle laid over it. The shorter one has had
// many more rounds, so its shape is known better, and its period need not divide the main one.
func (f frame) withShortCycle(period time.Duration, fallback []float64) []float64 {
	slow := smoothed(f.mean, f.slots(period)/2)
	for i, v := range f.mean {
		if !known(v) {
			slow[i] = v
		}
	}
	values := f.every(period).profile(minus(f.mean, slow), f.validFrom, 11, median)
	floats.Add(values, f.similar.profile(slow, f.validFrom, 5, median))
	return orElse(values, fallback)
}

func orElse(values, fallback []float64) []float64 {
	for i, v := range values {
		if !known(v) {
			values[i] = fallback[i]
		}
	}
	return values
}

// blend returns the shares of the candidates that did best on the validation slots.
func (f frame) blend(candidates []candidate) []float64 {
	slots := f.sample(2048)
	t := newTable(len(candidates), len(slots))
	row := make([]float64, len(candidates))
	for _, i := range slots {
		for j, c := range candidates {
			row[j] = c.values[i]
		}
		t.add(row, f.mean[i], f.recency(i, 7))
	}
	return t.mix(equalShares(len(candidates)), 4, 0.02)
}

func blended(candidates []candidate, shares []float64) []float64 {
	sum := make([]float64, len(candidates[0].values))
	for j, c := range candidates {
		floats.AddScaled(sum, shares[j], c.values)
	}
	return sum
}

// One model beats another if it leaves at most this share of its error.
const clearly, barely = 0.97, 0.99

// provenCycles returns the cycles whose best candidate beat the simpler ones: the main
// cycle the flat level, and any other cycle the main one.
func (f frame) provenCycles(candidates []candidate, level []float64, by float64) []time.Duration {
	slots := f.sample(1024)
	miss := func(values []float64) (sum float64) {
		for _, i := range slots {
			sum += math.Abs(values[i] - f.mean[i])
		}
		return sum
	}
	least := map[time.Duration]float64{}
	for _, c := range candidates {
		if own := miss(c.values); least[c.cycle] == 0 || own < least[c.cycle] {
			least[c.cycle] = own + math.SmallestNonzeroFloat64
		}
	}
	var proven []time.Duration
	flat := miss(level)
	for cycle, own := range least {
		if own < by*flat && (cycle == f.cycles.main || cycle == f.cycles.evident || own < by*least[f.cycles.main]) {
			proven = append(proven, cycle)
		}
	}
	slices.Sort(proven)
	return proven
}

// sample returns about limit of the validation slots that have a value. The choice hangs on a
// slot's time alone, so it follows no cycle and changes little from one plan to the next.
func (f frame) sample(limit int) []int {
	const goldenRatio = 0x9e3779b97f4a7c15
	share := float64(limit) / float64(f.len()-f.validFrom)
	var slots []int
	for i := f.validFrom; i < f.len(); i++ {
		if known(f.mean[i]) && float64(uint64(f.first+int64(i))*goldenRatio) <= share*(1<<64) { //nolint:gosec // The product is meant to wrap.
			slots = append(slots, i)
		}
	}
	return slots
}

// recency halves a slot's weight for every halfLife cycles of age.
func (f frame) recency(i int, halfLife float64) float64 {
	return math.Exp2(float64(i-f.len()) / (halfLife * float64(f.period)))
}

// warmFrom returns the slot from which recent errors are tracked: a cycle before validation starts.
func (f frame) warmFrom() int { return max(0, f.before(max(1, f.validFrom-f.period))) }
