package historyfile

import (
	"maps"
	"slices"
	"time"
)

func sortByTime(points []point) {
	slices.SortStableFunc(points, func(a, b point) int { return a.Time.Compare(b.Time) })
}

// gapsOf returns the times between distinct points, shortest first. It sorts the points.
func gapsOf(points []point) (gaps []time.Duration) {
	sortByTime(points)
	for i := 1; i < len(points); i++ {
		if gap := points[i].Time.Sub(points[i-1].Time); gap > 0 {
			gaps = append(gaps, gap)
		}
	}
	slices.Sort(gaps)
	return gaps
}

func median(sorted []time.Duration) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)-1)/2]
}

func isEven[T time.Duration | float64](gaps []T) bool {
	return len(gaps) > 0 && float64(gaps[len(gaps)*2/3]) <= 1.2*float64(gaps[len(gaps)/4])
}

// onGrid returns the series' values at common times: the file's own if the series share a clock, and else even steps.
// A series counts from its first point to its last, but for gaps of more than one missed sample.
func onGrid(all []*series) ([]point, error) {
	var every []point
	var pooled []time.Duration
	steps := make([]time.Duration, len(all))
	for i, s := range all {
		gaps := gapsOf(s.points)
		every, pooled, steps[i] = append(every, s.points...), append(pooled, gaps...), median(gaps)
	}
	slices.Sort(pooled)
	step, together := median(pooled), median(gapsOf(every))
	if len(all) == 1 || step == 0 {
		return every, nil
	}
	first, last, grid := every[0].Time, every[len(every)-1].Time, map[time.Time]bool{}
	for _, p := range every {
		if together < step*3/4 {
			p.Time = first.Add(p.Time.Sub(first).Truncate(step))
		}
		grid[p.Time] = true
	}
	times := slices.SortedFunc(maps.Keys(grid), time.Time.Compare)
	var placed []point
	for i, s := range all {
		if placed = s.place(placed, times, max(steps[i], step), first, last); len(placed) > maxCells {
			return nil, errTooManyCells
		}
	}
	sortByTime(placed)
	return placed, nil
}

// place appends a series' values at those of some times that it covers.
func (s *series) place(placed []point, times []time.Time, step time.Duration, first, last time.Time) []point {
	bridged := func(i int) bool {
		return i > 0 && i < len(s.points) && s.points[i].Time.Sub(s.points[i-1].Time) <= step*5/2
	}
	for i, p := range s.points {
		from, to, next := p.Time.Add(-step/2), p.Time.Add(step/2), p
		// A clock that is merely offset from the others covers the file from end to end.
		switch {
		case bridged(i):
			from = p.Time
		case p.Time.Sub(first) < step:
			from = first
		}
		switch {
		case bridged(i + 1):
			to, next = s.points[i+1].Time, s.points[i+1]
		case last.Sub(p.Time) < step:
			to = last.Add(1)
		}
		n, _ := slices.BinarySearchFunc(times, from, time.Time.Compare)
		// Values that share a time all count there.
		for ; n < len(times) && (times[n].Before(to) || to.Equal(p.Time) && times[n].Equal(to)); n++ {
			share := max(0, float64(times[n].Sub(p.Time))/float64(max(1, next.Time.Sub(p.Time))))
			placed = append(placed, point{Time: times[n], Value: p.Value + share*(next.Value-p.Value)})
		}
	}
	return placed
}
