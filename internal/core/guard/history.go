package guard

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// Settling is how long a guard's query may go on showing what pods did while they started.
const Settling = 2 * time.Minute

// A Point is the load at one time, the Ready pods that took it, and the guard's value, which is NaN where there was none.
type Point struct {
	At                 time.Time
	Total, Pods, Value float64
}

func (p Point) perPod() float64 { return p.Total / p.Pods }

// A History is points at even times, oldest first. It may have gaps.
type History struct {
	Points []Point
	Step   time.Duration
}

// NewHistory sets what pods used beside the guard's values, without the time in which pods were starting.
// Usage counts pods that take no load too, so those that are unready now are left out from when they became so.
func NewHistory(used, values load.History, timeToStart time.Duration, unreadySince ...time.Time) History {
	h := History{Step: used.Step}
	for i, point := range used.Points {
		if !point.Known || point.Pods == 0 {
			continue
		}
		p := Point{At: used.Start.Add(time.Duration(i) * used.Step), Total: point.Total, Pods: float64(point.Pods), Value: math.NaN()}
		for _, since := range unreadySince {
			if !since.After(p.At) && p.Pods > 1 {
				p.Pods--
			}
		}
		if value := values.At(p.At); value.Known {
			p.Value = value.Total
		}
		h.Points = append(h.Points, p)
	}
	return h.Settled(timeToStart)
}

// Settled leaves out the time after a rise of the count. New pods are slow and come with more load, so they would fake a limit.
// So would usage just after a fall, which still lacks the share of the pods that left. That point keeps the load from before.
// Points that are further apart than a start takes to settle all stay.
func (h History) Settled(timeToStart time.Duration) History {
	var settledAt time.Time
	kept := History{Step: h.Step}
	for i, p := range h.Points {
		if i > 0 && p.Pods > h.Points[i-1].Pods && h.Step <= Settling {
			settledAt = p.At.Add(timeToStart + Settling)
		}
		if i > 0 && p.Pods < h.Points[i-1].Pods && h.Step <= Settling {
			p.Total = max(p.Total, h.Points[i-1].Total)
		}
		if !p.At.Before(settledAt) {
			kept.Points = append(kept.Points, p)
		}
	}
	return kept
}

// Between returns the points from one time on that had ended by another.
func (h History) Between(from, to time.Time) History {
	end := sort.Search(len(h.Points), func(i int) bool { return h.Points[i].At.Add(h.Step).After(to) })
	h.Points = h.Points[:end]
	h.Points = h.Points[sort.Search(end, func(i int) bool { return !h.Points[i].At.Before(from) }):]
	return h
}

// withTraffic leaves out the times of so little load that a guard's value says nothing.
func (h History) withTraffic() []Point {
	var mean float64
	for _, p := range h.Points {
		mean += p.Total / float64(len(h.Points))
	}
	return slices.DeleteFunc(slices.Clone(h.Points), func(p Point) bool { return !(p.Total > 0.05*mean && p.Pods > 0) })
}

// UsualPeak returns the load per pod that has been passed for two hours on each of three days, or zero.
func (h History) UsualPeak() float64 {
	const hours, days = 2, 3
	byDay := map[int64][]float64{}
	for _, p := range h.Points {
		byDay[p.At.Unix()/86400] = append(byDay[p.At.Unix()/86400], p.perPod())
	}
	peaks := make([]float64, days)
	for _, loads := range byDay {
		if needed := max(1, int(hours*time.Hour/h.Step)); len(loads) >= needed {
			slices.Sort(loads)
			peaks = append(peaks, loads[len(loads)-needed])
		}
	}
	slices.Sort(peaks)
	return peaks[len(peaks)-days]
}
