package requests

import (
	"cmp"
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/replay"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// Clouds charge about as much for a core as for 8 GiB.
	gibPerCore = 8
	// Rounding a count up always wastes something, so smaller pods must save this share.
	worthSmallerPods = 0.15
	// Of sizes that cost within this share of the least, the largest is taken.
	asGood = 0.05
	// A pod's quietest usage may all be its fixed part, so it must stay clearly under the target.
	quietShare = 0.8
)

// A Count is how a workload's replicas are set.
type Count struct {
	Min, Max int32
	// Share is the part of the CPU request that is aimed at, or zero where the count does not go by that.
	Share float64
}

// Follows is true where smaller pods would mean more of them.
func (c Count) Follows() bool { return c.Share > 0 && c.Min < c.Max }

// podsAt takes a history with no counts, as a file's, to be of the fewest pods.
func (c Count) podsAt(p load.Point) float64 { return float64(cmp.Or(p.Pods, c.Min, 1)) }

// A pod is the containers that the count goes by, taken together.
type pod struct {
	cpu load.History
	// load is cpu without the fixed part.
	load replay.Load
	// today is their CPU request, and peaks what they would get if each were sized for its own.
	today, peaks float64
	fixed        float64
	// besides is all else that a pod reserves, in cores of the same price.
	besides float64
}

func (w Workload) pod() (p pod) {
	for _, c := range w.Containers {
		p.besides += cmp.Or(highest(c.Memory), c.Today[settings.Memory]) / score.GiB / gibPerCore
		if !c.Counted {
			p.besides += c.Today[settings.CPU]
			continue
		}
		p.today, p.peaks = p.today+c.Today[settings.CPU], p.peaks+cpuPeak(c.CPU, w.Count)
		if p.cpu.Points == nil {
			p.cpu = load.History{Start: c.CPU.Start, Step: c.CPU.Step, Points: make([]load.Point, len(c.CPU.Points))}
		}
		for i, point := range c.CPU.Points {
			sum := &p.cpu.Points[i]
			sum.Total, sum.Pods, sum.Known = sum.Total+point.Total, max(sum.Pods, point.Pods), sum.Known || point.Known
		}
	}
	p.fixed = p.cpu.WithFixedPart(schedule.Target{Name: settings.CPU, Amount: w.Count.Share * p.today}, 0).FixedPart
	var loads []float64
	for _, sample := range p.cpu.Load(p.fixed) {
		loads = append(loads, sample.Value)
	}
	p.load = replay.New(loads, func(int) int { return 0 }, 0, 0)
	return p
}

// choose returns the CPU request with which the count reserves least, as a multiple of peaks. Zero keeps today's.
func (p pod) choose(w Workload) (float64, string) {
	count := w.Count
	switch {
	case !count.Follows() || p.peaks == 0:
		return 0, ""
	case slices.ContainsFunc(w.Containers, func(c Container) bool { return c.Counted && !w.enough(c.CPU) }):
		return 0, "another container has too little history"
	}
	peak := recentPeak(p.cpu, func(point load.Point) float64 { return point.Total })
	atMost := float64(count.Max)
	switch {
	case p.today > 0 && peak > atMost*p.today:
		return peak / atMost / count.Share / p.peaks, "even max-replicas pods of today's size do not hold its peaks"
	case p.today > 0 && slices.ContainsFunc(w.Settings.Windows, func(window calendar.Window) bool {
		return window.AtLeast > 0 || window.Caps && max(window.AtMost, w.Settings.ChosenMin()) > 0
	}):
		return 0, "a window counts pods, and smaller ones would change what it means"
	}
	// A surge must be able to double the count.
	largest := cmp.Or(p.today, peak/float64(count.Min)/count.Share/quietShare)
	least := max(p.quietest(count)/count.Share/quietShare, 2*peak/atMost/count.Share, smallest[settings.CPU])
	sizes, costs := []float64{largest}, []float64{p.cost(count, largest)}
	for size := largest; size > least; {
		size = max(0.95*size, least)
		sizes, costs = append(sizes, size), append(costs, p.cost(count, size))
	}
	cheapest := slices.Min(costs)
	if p.today > 0 && cheapest > (1-worthSmallerPods)*costs[0] {
		if p.meanCount(count, p.today) < 1.1*float64(count.Min) {
			return 0, "it fits"
		}
		return 0, "its count already follows the load"
	}
	best := sizes[slices.IndexFunc(costs, func(cost float64) bool { return cost <= (1+asGood)*cheapest })]
	if p.today == 0 {
		return best / p.peaks, "the size with which its count reserves least"
	}
	return best / p.peaks, "it idles at its fewest replicas, so smaller pods reserve less"
}

// quietest is a pod's lowest usage, but for outliers.
func (p pod) quietest(count Count) float64 {
	var each []float64
	for _, point := range p.cpu.Points {
		if point.Known {
			each = append(each, point.Total/count.podsAt(point))
		}
	}
	slices.Sort(each)
	return each[len(each)/50]
}

func (p pod) cost(count Count, size float64) float64 {
	return p.meanCount(count, size) * (size + p.besides)
}

// meanCount replays the count for pods of a size, or takes the real one where that does not go by the size.
func (p pod) meanCount(count Count, size float64) float64 {
	if amount := count.Share*size - p.fixed; count.Follows() && amount > 0 && len(p.load.Ticks) > 0 {
		return p.load.Run(replay.Policy{Amount: amount, Capacity: amount, Bounds: []decide.Bounds{{Least: count.Min, Most: count.Max}}}).Replicas
	}
	var pods, points float64
	for _, point := range p.cpu.Points {
		if point.Known {
			pods, points = pods+count.podsAt(point), points+1
		}
	}
	if points == 0 {
		return float64(count.Min)
	}
	return pods / points
}
