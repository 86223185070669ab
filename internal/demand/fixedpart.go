package demand

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/decide"
	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// A change of the count is an experiment if the count was steady for this many points on each side,
	// and took no more than longestChange to move.
	steadyPoints  = 6
	longestChange = 15
	fewestChanges = 3
	// sidePoints is the most that are used on each side.
	sidePoints = 15
)

// WithFixedPart fills in what each pod uses of a target whatever the load, and whether that leaves
// the target out. seenLive is the fixed part that the applier has found, or zero.
func (h History) WithFixedPart(target schedule.Target, seenLive float64) schedule.Target {
	quietest, ok := h.quietest()
	if !ok {
		return target
	}
	lower, median, measured := h.perAddedPod()
	var fixed float64
	switch {
	case target.Name == settings.CPU:
		// Pods also follow load, which looks the same. So the changes must agree with each other, and with the quietest moments.
		if measured && lower >= 0.6*median && median <= 1.15*quietest {
			fixed = median
		}
		fixed = min(max(fixed, seenLive), quietest)
	// Memory that is never under its target is a heap, unless added pods have been seen to share it.
	case decide.NearlyFills(quietest, target.Amount) && (!measured || median >= quietest/2):
		fixed = quietest
	default:
		fixed = max(min(median, quietest), seenLive)
	}
	target.FixedPart, target.Quietest = max(fixed, 0), &quietest
	target.LeftOut = decide.NearlyFills(target.FixedPart, target.Amount)
	return target
}

// quietest returns the lowest usage per pod of the last day, but for outliers, and false with no pods to go by.
// The fixed part cannot be more.
func (h History) quietest() (float64, bool) {
	var perPod []float64
	for _, point := range h.last(24 * time.Hour) {
		if point.Known && point.Pods > 0 {
			perPod = append(perPod, point.Total/float64(point.Pods))
		}
	}
	if len(perPod) == 0 {
		return 0, false
	}
	slices.Sort(perPod)
	return perPod[len(perPod)/50], true
}

// perAddedPod returns the quartiles of the usage that came or went with a pod when the count changed
// in the last week, and false if it changed too seldom. Load moves to the other pods; the fixed part does not.
func (h History) perAddedPod() (lower, median float64, ok bool) {
	points := h.last(7 * 24 * time.Hour)
	var slopes []float64
	lastStart, lastEnd := 0, -1
	for start, end := 0, 0; start < len(points); start = end {
		for end = start + 1; end < len(points) && points[end].Known && points[end].Pods == points[start].Pods; {
			end++
		}
		if !points[start].Known || end-start < steadyPoints {
			continue
		}
		if lastEnd >= 0 && start-lastEnd <= longestChange && points[start].Pods != points[lastEnd-1].Pods {
			// The points next to the change mix the two counts.
			before, after := fit(points, max(lastStart+1, lastEnd-sidePoints), lastEnd-1), fit(points, start+2, min(end, start+sidePoints))
			slopes = append(slopes, jump(before, after)/float64(points[start].Pods-points[lastEnd-1].Pods))
		}
		lastStart, lastEnd = start, end
	}
	if len(slopes) < fewestChanges {
		return 0, 0, false
	}
	slices.Sort(slopes)
	return slopes[len(slopes)/4], slopes[len(slopes)/2], true
}

func (h History) last(span time.Duration) []Point {
	if h.Step <= 0 {
		return nil
	}
	return h.Points[max(0, len(h.Points)-int(span/h.Step)):]
}

// A side is the least-squares sums of the totals on one side of a change.
type side struct{ meanTime, meanTotal, squares, products float64 }

func fit(points []Point, from, to int) side {
	s := side{meanTime: float64(from+to-1) / 2}
	for i := from; i < to; i++ {
		offset := float64(i) - s.meanTime
		s.meanTotal += points[i].Total / float64(to-from)
		s.squares, s.products = s.squares+offset*offset, s.products+offset*points[i].Total
	}
	return s
}

// jump is the step in usage between two sides, without the drift of the load, which is what moved the count.
func jump(before, after side) float64 {
	drift := (before.products + after.products) / (before.squares + after.squares)
	return after.meanTotal - before.meanTotal - drift*(after.meanTime-before.meanTime)
}
