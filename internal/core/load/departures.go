package load

import (
	"slices"
	"time"
)

// longestunshown is far more than the slowest scrape takes to show a change.
const longestunshown = 10 * time.Minute

// departures remembers when pods stopped serving. The others take over their load, but do not show it at once.
type departures struct {
	serving int
	times   []time.Time
}

// see notes how many pods are serving.
func (d *departures) see(now time.Time, serving int) {
	d.times = slices.DeleteFunc(d.times, func(left time.Time) bool { return now.Sub(left) > longestunshown })
	for range d.serving - serving {
		d.times = append(d.times, now)
	}
	d.serving = serving
}

// unshown returns how many pods left too lately for usage that was read at a time to be sure to hold their load.
func (d *departures) unshown(at time.Time, timing Timing) (pods float64) {
	for _, left := range d.times {
		if timing.shown(at, left) < 1 {
			pods++
		}
	}
	return pods
}
