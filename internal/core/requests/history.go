package requests

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// No workload uses this many cores, and no pod this much memory. Such a sample is an overflow.
const impossibleCores, impossibleBytes = 1e5, 1 << 44

// Impossible reports whether a sample of memory is one that advice leaves out.
func Impossible(bytes float64) bool { return bytes >= impossibleBytes }

// Cleaned returns the workload without impossible samples, and without the intervals of the setting ignore.
func (w Workload) Cleaned() Workload {
	clean := func(h load.History, impossible float64) load.History {
		h.Points = slices.Clone(h.Points)
		for i, point := range h.Points {
			from := h.Start.Add(time.Duration(i) * h.Step)
			overlaps := func(span calendar.Interval) bool { return from.Before(span.To) && from.Add(h.Step).After(span.From) }
			if point.Total >= impossible || slices.ContainsFunc(w.Settings.Ignore, overlaps) {
				h.Points[i] = load.Point{}
			}
		}
		return h
	}
	w.Containers = slices.Clone(w.Containers)
	for i := range w.Containers {
		c := &w.Containers[i]
		c.CPU, c.Busiest, c.Memory = clean(c.CPU, impossibleCores), clean(c.Busiest, impossibleCores), clean(c.Memory, impossibleBytes)
		c.Resident = clean(c.Resident, impossibleBytes)
	}
	return w
}

func observed(h load.History) (span time.Duration) {
	for _, point := range h.Points {
		if point.Known {
			span += h.Step
		}
	}
	return span
}

func highest(h load.History) (peak float64) {
	for _, point := range h.Points {
		peak = max(peak, point.Total)
	}
	return peak
}

func total(p load.Point) float64 { return p.Total }

// lowest returns the least value of the known points, but for outliers. There must be one.
func lowest(h load.History, value func(load.Point) float64) float64 {
	var values []float64
	for _, point := range h.Points {
		if point.Known {
			values = append(values, value(point))
		}
	}
	slices.Sort(values)
	return values[len(values)/50]
}
