package load

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// A History is a workload's usage at even steps. Point i is the mean from Start + i·Step for one Step.
type History struct {
	Start  time.Time
	Step   time.Duration
	Points []Point
}

// A Point is total usage, and the pods that it came from. The zero Point is a gap.
type Point struct {
	Total float64
	Pods  int32
	Known bool
}

// End returns the time at which the last point ends.
func (h History) End() time.Time {
	return h.Start.Add(time.Duration(len(h.Points)) * h.Step)
}

// At returns the point that holds a time, which is a gap outside the history.
func (h History) At(t time.Time) Point {
	if t.Before(h.Start) || !t.Before(h.End()) {
		return Point{}
	}
	return h.Points[t.Sub(h.Start)/h.Step]
}

// From returns the history without the points that end before a time.
func (h History) From(t time.Time) History {
	if len(h.Points) == 0 {
		return h
	}
	skipped := min(max(0, int(t.Sub(h.Start)/h.Step)), len(h.Points))
	return History{h.Start.Add(time.Duration(skipped) * h.Step), h.Step, h.Points[skipped:]}
}

// Trimmed returns the history without the gap at its end.
func (h History) Trimmed() History {
	for len(h.Points) > 0 && !h.Points[len(h.Points)-1].Known {
		h.Points = h.Points[:len(h.Points)-1]
	}
	return h
}

// Join returns the span from start to the later end, taken from h where it knows, and else from fresh.
// All three must be aligned to one step.
func (h History) Join(fresh History, start time.Time) History {
	joined := History{Start: start, Step: fresh.Step}
	for _, part := range []History{fresh, h} {
		if len(part.Points) == 0 {
			continue
		}
		offset := int(part.Start.Sub(start) / joined.Step)
		if missing := offset + len(part.Points) - len(joined.Points); missing > 0 {
			joined.Points = append(joined.Points, make([]Point, missing)...)
		}
		for i, point := range part.Points {
			if point.Known && offset+i >= 0 {
				joined.Points[offset+i] = point
			}
		}
	}
	return joined
}

// ZeroWhile fills in the gaps in which other histories, of which there must be one, all show that there was no work.
func (h History) ZeroWhile(work []History) History {
	zeros := work[0]
	if len(zeros.Points) == 0 {
		return h
	}
	zeros.Points = make([]Point, len(zeros.Points))
	for i := range zeros.Points {
		at := zeros.Start.Add(time.Duration(i) * zeros.Step)
		zeros.Points[i].Known = !slices.ContainsFunc(work, func(other History) bool { return !other.At(at).Known || other.At(at).Total > 0 })
	}
	if len(h.Points) > 0 && h.Start.Before(zeros.Start) {
		return h.Join(zeros, h.Start)
	}
	return h.Join(zeros, zeros.Start)
}

// Load returns the samples that are left when each pod's fixed part is taken out.
func (h History) Load(fixedPart float64) []forecast.Sample {
	samples := make([]forecast.Sample, 0, len(h.Points))
	for i, point := range h.Points {
		if point.Known {
			load := max(0, point.Total-fixedPart*float64(point.Pods))
			samples = append(samples, forecast.Sample{Time: h.Start.Add(time.Duration(i) * h.Step), Value: load})
		}
	}
	return samples
}

// Possible returns the history with gaps for errors of measurement, such as an overflow.
func (h History) Possible() History {
	from := forecast.Impossible(func(yield func(forecast.Sample) bool) {
		for i, point := range h.Points {
			if point.Known && !yield(forecast.Sample{Time: h.Start.Add(time.Duration(i) * h.Step), Value: point.Total}) {
				return
			}
		}
	})
	if math.IsInf(from, 1) {
		return h
	}
	h.Points = slices.Clone(h.Points)
	for i, point := range h.Points {
		if point.Total >= from {
			h.Points[i] = Point{}
		}
	}
	return h
}

// Short returns the usage above the pods' capacity from a time on, times the seconds for which it lasted.
// With whole it is all the usage of such times, since a slow pod is slow for every request.
func (h History) Short(from time.Time, capacity float64, whole bool) (short float64) {
	for _, point := range h.From(from).Points {
		switch excess := point.Total - capacity*float64(point.Pods); {
		case point.Pods == 0 || excess <= 0:
		case whole:
			short += point.Total * h.Step.Seconds()
		default:
			short += excess * h.Step.Seconds()
		}
	}
	return short
}

// Throttled reports whether the pods were at a CPU limit, which may be zero for none. Far above it, they had another.
func (p Point) Throttled(limit float64) bool {
	most := limit * float64(p.Pods)
	return p.Known && most > 0 && p.Total >= throttledShare*most && p.Total*throttledShare <= most
}

// Demand is Total or, where a CPU limit has cut that off, what live usage would take it to be.
func (p Point) Demand(limit float64) float64 {
	if p.Throttled(limit) {
		return throttledGrowth * p.Total
	}
	return p.Total
}

// Unthrottled returns the history of Demand.
func (h History) Unthrottled(limit float64) History {
	h.Points = slices.Clone(h.Points)
	for i, p := range h.Points {
		h.Points[i].Total = p.Demand(limit)
	}
	return h
}

// WithPodsOf gives a named query's history, which counts no pods, those of another.
func (h History) WithPodsOf(other History) History {
	h.Points = slices.Clone(h.Points)
	for i := range h.Points {
		if h.Points[i].Known {
			h.Points[i].Pods = other.At(h.Start.Add(time.Duration(i) * h.Step)).Pods
		}
	}
	return h
}

// Quantile sorts values, and returns the nearest to a share of the way up, or zero.
func Quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}
