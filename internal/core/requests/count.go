package requests

import (
	"cmp"
	"math"
	"slices"
	"time"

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
	// Smaller pods may leave this much more of the demand unserved than today's.
	asMuchServed = 1e-4
	// A rise is sudden if it takes no longer than this.
	suddenWithin = 10 * time.Minute
)

// A Count is how a workload's replicas are set.
type Count struct {
	Min, Max int32
	// Share is the part of the CPU request that is aimed at, or zero where the count does not go by that.
	Share float64
	// Fewest and Peak are the lowest and the highest of a schedule, or zero.
	Fewest, Peak int32
}

// followsSize is true where smaller pods would mean more of them.
func (c Count) followsSize() bool { return c.Share > 0 && c.Min < c.Max }

// podsAt takes a history with no counts, as a file's, to be of the fewest pods. More than the maximum will not run again.
func (c Count) podsAt(p load.Point) float64 {
	return float64(max(1, min(cmp.Or(p.Pods, c.Min), c.Max)))
}

// podsFor returns the count that a load will have, in pods of a size.
func (c Count) podsFor(cores, size float64) float64 {
	return min(max(math.Ceil(cores/(c.Share*size)), float64(c.Min)), float64(c.Max))
}

// A countedCPU is that of the containers that the count goes by, taken together.
type countedCPU struct {
	cpu load.History
	// load is cpu without the fixed part, and bursts is that with each sudden rise made larger.
	load, bursts replay.Load
	// today is their CPU request, and peaks what they would get if each were sized for its own.
	today, peaks float64
	fixed        float64
	// besides is all else that a pod reserves, in cores of the same price.
	besides float64
}

func (w Workload) countedCPU() (p countedCPU) {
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
	if len(p.cpu.Points) > 0 && w.Count.followsSize() {
		every := min(p.cpu.Step, time.Minute)
		loads := replay.Interpolate(p.cpu.Load(p.fixed), p.cpu.Start, every, int(p.cpu.End().Sub(p.cpu.Start)/every), 3*p.cpu.Step)
		lag := w.Settings.Lookahead(w.TimeToStart) + decide.UsageLag
		replayed := func(loads []float64) replay.Load {
			return replay.New(loads, func(int) int { return 0 }, int(w.Settings.Delay(0)/every), int((lag+every-1)/every))
		}
		p.load, p.bursts = replayed(loads), replayed(withLargerRises(loads, int(suddenWithin/every)))
	}
	return p
}

// withLargerRises doubles what a load has risen by within some ticks. A burst of twice the largest in history is not rare.
func withLargerRises(loads []float64, ticks int) []float64 {
	larger := slices.Clone(loads)
	for i, load := range loads {
		if before := slices.Min(loads[max(0, i-ticks) : i+1]); before != replay.Unknown {
			larger[i] += load - before
		}
	}
	return larger
}

// choose returns the CPU request with which the count reserves least, as a multiple of peaks. Zero keeps today's.
func (p countedCPU) choose(w Workload) (float64, string) {
	count := w.Count
	switch {
	case !count.followsSize() || p.peaks == 0:
		return 0, ""
	case slices.ContainsFunc(w.Containers, func(c Container) bool { return c.Counted && !w.enough(c.CPU) }):
		return 0, "another container has too little history"
	}
	peak := recentPeak(p.cpu, total)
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
	quietest := lowest(p.cpu, func(point load.Point) float64 { return point.Total / count.podsAt(point) })
	least := max(quietest/count.Share/quietShare, 2*peak/atMost/count.Share, smallest[settings.CPU])
	sizes, costs := []float64{largest}, []float64{p.cost(count, largest)}
	var stop string
	for size, unserved := largest, p.run(p.bursts, count, largest).Unserved; size > least && stop == ""; {
		switch size = max(0.95*size, least); {
		case p.run(p.bursts, count, size).Unserved > unserved+asMuchServed:
			stop = "smaller pods would serve less of its bursts"
		case !p.fitsQuota(w, size):
			stop = "the quota does not hold more, smaller pods"
		default:
			sizes, costs = append(sizes, size), append(costs, p.cost(count, size))
		}
	}
	cheapest := slices.Min(costs)
	if p.today > 0 && cheapest > (1-worthSmallerPods)*costs[0] {
		if p.meanCount(count, p.today) < 1.1*float64(count.Min) {
			return 0, cmp.Or(stop, "it fits")
		}
		return 0, "its count already follows the load"
	}
	best := sizes[slices.IndexFunc(costs, func(cost float64) bool { return cost <= (1+asGood)*cheapest })]
	if p.today == 0 {
		return best / p.peaks, "the size with which its count reserves least"
	}
	return best / p.peaks, "it idles at its fewest replicas, so smaller pods reserve less"
}

// run replays live usage alone, as a burst that no forecast knows of would meet it.
func (p countedCPU) run(l replay.Load, count Count, size float64) replay.Outcome {
	return l.Run(replay.Policy{Amount: count.Share*size - p.fixed, Capacity: max(1, count.Share)*size - p.fixed, Bounds: []decide.Bounds{{Least: count.Min, Most: count.Max}}})
}

// peakCount returns the most pods of a size that will run, with the surge of a rollout.
func (p countedCPU) peakCount(w Workload, size float64) float64 {
	count := w.Count
	most := float64(max(count.Min, count.Peak))
	if count.followsSize() && size > 0 {
		if count.Peak > count.Min {
			most *= cmp.Or(p.today, size) / size
		}
		most = max(most, count.podsFor(recentPeak(p.cpu, total), size))
	} else {
		for _, point := range p.cpu.Points {
			most = max(most, float64(point.Pods))
		}
	}
	for _, window := range w.Settings.Windows {
		most = max(most, float64(window.AtLeast))
	}
	return math.Ceil(1.25 * min(math.Ceil(most), float64(count.Max)))
}

// fitsQuota is false where the pods of a size would take more than the quota has, and more than today's do.
func (p countedCPU) fitsQuota(w Workload, size float64) bool {
	if w.Quota == nil {
		return true
	}
	each, pods, today := w.Pod, p.peakCount(w, size), p.peakCount(w, p.today)
	each[score.CPU] += size - p.today
	if w.Guaranteed {
		each[score.CPULimit] += size - p.today
	}
	for r, room := range w.Quota {
		if pods*each[r] > max(room, today*w.Pod[r]) {
			return false
		}
	}
	return true
}

// crowding returns how many times as much a pod of a size may have to hold as any has, since fewer will run than did.
func (p countedCPU) crowding(count Count, size float64) float64 {
	if observed(p.cpu) == 0 {
		return 1
	}
	ran := func(point load.Point) float64 { return float64(cmp.Or(point.Pods, count.Min, 1)) }
	fewest, busier := min(lowest(p.cpu, ran), float64(count.Max)), 1.0
	if count.followsSize() && size > 0 {
		fewest = count.podsFor(lowest(p.cpu, total), size)
		// Each pod takes more of the peak, too.
		busier = recentPeak(p.cpu, func(point load.Point) float64 { return point.Total / count.podsFor(point.Total, size) }) /
			recentPeak(p.cpu, func(point load.Point) float64 { return point.Total / ran(point) })
	} else if count.Fewest > 0 {
		fewest = min(fewest, float64(max(count.Fewest, count.Min)))
	}
	return max(1, busier, lowest(p.cpu, ran)/max(1, fewest))
}

func (p countedCPU) cost(count Count, size float64) float64 {
	return p.meanCount(count, size) * (size + p.besides)
}

// meanCount replays the count for pods of a size, or takes the real one where that does not go by the size.
func (p countedCPU) meanCount(count Count, size float64) float64 {
	if count.Share*size > p.fixed && len(p.load.Ticks) > 0 {
		return p.run(p.load, count, size).Replicas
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
