// Package guard learns from history how much load one Ready pod can take while a guard holds.
// It assumes no shape of curve, only that more load does not make a service faster.
package guard

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// probeShare is how far a lower bound lies past what has held, and the most that it grows in a day.
	probeShare = 0.04
	// Step is what is left of a load that broke the guard, where no lower load is known to hold.
	Step = 0.85
	// Futile is what is left of such a load when more pods are given up as no help.
	Futile = 0.4

	halfLife = 4 * 24 * time.Hour
	// A break that load explains for this long is how the service is now, as after a release.
	longBreak = 3 * time.Hour
	// fewestPoints are needed to say anything.
	fewestPoints = 3
)

// A Learner is all that a limit depends on, but for history.
type Learner struct {
	Guard settings.Guard
	Now   time.Time
	// Released is when the oldest pod was made. Evidence from before then counts only where there is none since.
	Released time.Time
	// Last is the limit before, or nil, and LastAt when that was learnt.
	Last   *schedule.Guard
	LastAt time.Time
}

// Learn returns the limit and what it rests on.
func (l Learner) Learn(h History) schedule.Guard {
	if l.Last != nil && l.Last.Setting != l.Guard.Text {
		l.Last = nil
	}
	traffic := h.withTraffic()
	all := l.samples(traffic)
	epoch := l.Released
	for _, b := range breaks(all) {
		if b.showsAChange() && b.during[0].At.After(epoch) {
			epoch = b.during[0].At
		}
	}
	first, _ := slices.BinarySearchFunc(all, epoch, func(s sample, t time.Time) int { return s.At.Compare(t) })
	var latest fit
	if first > 0 {
		latest = fitOf(all[first:], h.Step)
	}
	f := fitOf(all, h.Step)
	switch {
	case latest.limit > 0 && f.limit > 0:
		f.limit, f.held = min(latest.limit, max(f.limit, latest.held)), latest.held
	case latest.limit > 0:
		f.limit, f.held = latest.limit, latest.held
	case f.limit > 0 && latest.held > f.limit:
		f.limit, f.held = 0, latest.held
	}

	g := schedule.Guard{Setting: l.Guard.Text, Evidence: schedule.Measured, Limit: f.limit, Held: f.held, Curve: l.curve(all)}
	switch {
	case f.limit > 0:
	case f.held > 0:
		g.Evidence, g.Limit = schedule.LowerBound, l.probed(f.held, isWatched(traffic))
	case l.Last != nil && (len(all) < fewestPoints || l.Last.Evidence != schedule.Measured):
		return *l.Last
	default:
		g.Evidence = schedule.NoEvidence
	}
	if first > 0 && len(all)-first >= fewestPoints {
		g.Held = latest.held
	}
	g.Limit, g.Held = rounded(g.Limit), rounded(g.Held)
	return g
}

// probed goes a little past the load that has held, and no further while the guard has no value.
func (l Learner) probed(held float64, watched bool) float64 {
	limit := held
	if watched {
		limit *= 1 + probeShare
	}
	if l.Last == nil || l.Last.Evidence != schedule.LowerBound {
		return limit
	}
	most := l.Last.Limit
	if watched {
		most *= 1 + probeShare*max(0, l.Now.Sub(l.LastAt).Hours())/24
	}
	return min(max(limit, l.Last.Limit), most)
}

// isWatched is true if the guard had a value for most of the latest traffic.
func isWatched(traffic []Point) bool {
	latest := traffic[max(0, len(traffic)-10):]
	return 2*len(slices.DeleteFunc(slices.Clone(latest), func(p Point) bool { return math.IsNaN(p.Value) })) >= len(latest)
}

// UsualLoad returns what a pod has taken at its peaks, whatever the guard said, or zero.
func UsualLoad(h History) float64 {
	var loads []float64
	for _, p := range h.withTraffic() {
		loads = append(loads, p.perPod())
	}
	return rounded(load.Quantile(loads, 0.95))
}

// curve has the mean value in each of some even ranges of load. An outage would squash the rest, so values are cut off.
func (l Learner) curve(samples []sample) (points []schedule.GuardPoint) {
	const ranges = 24
	top := highest(samples)
	var loads, values, weights [ranges + 1]float64
	for _, s := range samples {
		if i := int(ranges * s.load / top); !s.unexplained {
			loads[i], values[i], weights[i] = loads[i]+s.weight*s.load, values[i]+s.weight*min(s.Value, 4*l.Guard.Limit), weights[i]+s.weight
		}
	}
	for i, weight := range weights {
		if weight > 0 {
			points = append(points, schedule.GuardPoint{Load: rounded(loads[i] / weight), Value: rounded(values[i] / weight)})
		}
	}
	return points
}

// rounded keeps six digits, which is enough to show a quarter of an hour's probing.
func rounded(v float64) float64 {
	if v == 0 {
		return 0
	}
	scale := math.Pow10(5 - int(math.Floor(math.Log10(v))))
	return math.Round(v*scale) / scale
}
