package forecast

import (
	"math"
	"slices"
)

// A weightsByDistance holds weights fitted at a few distances ahead, and serves those between.
type weightsByDistance struct {
	Distances []int       `json:"ahead"`
	Weights   [][]float64 `json:"weights"`
}

// distancesUpTo returns distances from first up to last, growing by factor.
func distancesUpTo(first, last, factor int) []int {
	distances := []int{min(first, last)}
	for d := first * factor; d < last/2; d *= factor {
		distances = append(distances, d)
	}
	return slices.Compact(append(distances, last))
}

// apply returns the weighted sum of row for a slot that lies distance ahead.
func (l weightsByDistance) apply(row []float64, distance int) float64 {
	dot := func(k int) (sum float64) {
		for j, w := range l.Weights[k] {
			sum += w * row[j]
		}
		return sum
	}
	k, exact := slices.BinarySearch(l.Distances, distance)
	if exact || k == 0 || k == len(l.Distances) {
		return dot(min(k, len(l.Distances)-1))
	}
	below, above := float64(l.Distances[k-1]), float64(l.Distances[k])
	share := math.Log(float64(distance)/below) / math.Log(above/below)
	return (1-share)*dot(k-1) + share*dot(k)
}

// fading returns how much a sign still counts at a distance: all of it within its reach, and none at twice that.
func fading(distance, reach int) float64 {
	return float64(min(reach, max(0, 2*reach-distance))) / float64(reach)
}

// A correction bends a base forecast towards what the load has just been doing. Its rivals are
// the base itself, the base shifted by recent errors, and recent levels held flat. Their
// shares are fitted for each distance ahead, so an error fades as fast as such errors have faded before.
type correction struct {
	base           []float64
	shifts, levels []recent
	// lowest and highest are what the load has been at each slot's time in earlier cycles.
	lowest, highest []float64
	from            int
	shares          weightsByDistance
	row             []float64
}

// A recent is a summary of the slots up to each origin. One that a few samples can move has a reach, in slots.
type recent struct {
	values []float64
	reach  int
}

// newCorrection takes a nil base for load with no cycle, which leaves only the levels.
func newCorrection(f frame, base []float64) *correction {
	const short, medium = 6, 36
	from := f.warmFrom()
	c := &correction{base: base, from: from}
	actual := f.mean[from:]
	c.levels = []recent{{actual, 2}, {trailingMedian(actual, short), 24}, {trailingMedian(actual, medium), 0}, {trailingMedian(actual, f.period), 0}}
	if base == nil {
		c.row = make([]float64, len(c.levels))
		return c
	}
	errs := minus(actual, base[from:])
	c.shifts = []recent{{errs, 4}, {trailingMean(errs, 4), 16}, {trailingMedian(errs, medium), 0}, {trailingMedian(errs, f.period), 0}}
	c.lowest = orElse(f.recent.profile(f.mean, f.validFrom, 7, slices.Min), base)
	c.highest = orElse(f.recent.profile(f.mean, f.validFrom, 7, slices.Max), base)
	c.row = make([]float64, 1+len(c.shifts)+len(c.levels))
	return c
}

// rivals returns each rival's forecast of the slot target, as made at the slot origin.
func (c *correction) rivals(origin, target int) []float64 {
	row, at := c.row[:0], origin-c.from
	steady := c.levels[len(c.levels)-1].values[at]
	faded := func(r recent, value float64) float64 {
		if r.reach == 0 {
			return value
		}
		return steady + fading(target-origin, r.reach)*(value-steady)
	}
	if c.base != nil {
		base, now, lasting := c.base[target], c.levels[0].values[at], c.shifts[len(c.shifts)-1].values[at]
		// A rise or a fall that has come early is not to be added to the usual one.
		low, high := min(now, base, c.lowest[target]+min(0, lasting)), max(now, base, c.highest[target]+max(0, lasting))
		steady, row = base, append(row, base)
		for _, shift := range c.shifts {
			row = append(row, faded(shift, max(0, low, min(base+shift.values[at], high))))
		}
	}
	for _, level := range c.levels {
		row = append(row, faded(level, level.values[at]))
	}
	return row
}

func (c *correction) fit(f frame) {
	targets := f.sample(1000)
	if c.untested(f, targets) {
		shares := make([]float64, len(c.row))
		shares[c.steadiest()] = 1
		c.shares = weightsByDistance{Distances: []int{1}, Weights: [][]float64{shares}}
		return
	}
	weights := make([]float64, len(targets))
	for k, target := range targets {
		weights[k] = f.recency(target, 7)
	}
	t := newTable(len(c.row), len(targets))
	shares := equalShares(len(c.row))
	c.shares.Distances = distancesUpTo(1, f.farthest(), 2)
	for _, distance := range c.shares.Distances {
		t.reset()
		for k, target := range targets {
			if origin, ok := f.origin(target, distance); ok {
				t.add(c.rivals(origin, target), f.mean[target], weights[k])
			}
		}
		shares = t.mix(shares, 2, 0.02)
		c.shares.Weights = append(c.shares.Weights, shares)
	}
}

// untested is true of load that has never strayed from its steadiest rival. The rivals would then
// share alike, and one odd last sample would bend the whole forecast.
func (c *correction) untested(f frame, origins []int) bool {
	var strayed, total float64
	for _, origin := range origins {
		strayed += math.Abs(f.mean[origin] - c.rivals(origin, origin)[c.steadiest()])
		total += f.mean[origin]
	}
	return strayed < 0.002*total
}

// steadiest returns the index of the base, or with none of the level over a whole cycle.
func (c *correction) steadiest() int {
	if c.base != nil {
		return 0
	}
	return len(c.levels) - 1
}

func (c *correction) predict(origin, target int) float64 {
	return max(0, c.shares.apply(c.rivals(origin, target), target-origin))
}

// farthest returns the longest distance ahead that the validation slots can judge.
func (f frame) farthest() int {
	return max(1, min(f.period*3/4, (f.len()-f.validFrom)/3))
}

// origin returns the validation slot from which a target would have been forecast, a distance before it.
// That may lie before a gap, so that the hours after a nightly one are tested too.
func (f frame) origin(target, distance int) (int, bool) {
	origin := f.before(target - distance + 1)
	return origin, origin >= f.validFrom
}
