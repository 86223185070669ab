// Package backlog learns what one pod finishes, from the work that arrived and the work that waited.
package backlog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// A sample sums some steps, since arrivals are a rate that lags. Long jobs come singly, so it also needs
	// enough work, or else the most steps.
	fewestSteps, mostSteps = 3, 180
	enoughWork             = 100
	// fewestSamples of full pods are needed to say anything.
	fewestSamples = 2
	// Work waits where it would keep the pods busy for this long. Less may be on its way to an idle one.
	leastWait = 5 * time.Second
)

// A History has the arrivals a second with the pods that ran, and the waiting work.
type History struct {
	Arrivals, Waiting load.History
}

// A sample is the work that was finished in some steps, in all of which or in none of which more waited.
type sample struct {
	at               time.Time
	steps            int
	work, podSeconds float64
	pods             float64
	full             bool
}

func (s sample) perPod() float64 { return s.work / s.podSeconds }

func (s *sample) add(later sample) {
	s.pods = (s.pods*float64(s.steps) + later.pods*float64(later.steps)) / float64(s.steps+later.steps)
	s.at, s.full, s.steps, s.work, s.podSeconds = later.at, later.full, s.steps+later.steps, s.work+later.work, s.podSeconds+later.podSeconds
}

// steps returns a sample for each step in which it is known how many pods worked.
func (h History) steps(timeToStart time.Duration) (steps []sample) {
	step, points := h.Arrivals.Step, h.Arrivals.Points
	if step == 0 {
		return nil
	}
	starting := int((timeToStart + step - 1) / step)
	for i := starting + 1; i < len(points); i++ {
		at := h.Arrivals.Start.Add(time.Duration(i) * step)
		before, after := h.Waiting.At(at.Add(-step)), h.Waiting.At(at)
		pods := max(points[i-1].Pods, points[i].Pods)
		full := min(before.Total, after.Total) > points[i].Total*leastWait.Seconds()
		if full {
			// History does not say which pods were Ready, so those that have run for a whole start are taken to be.
			pods = slices.MinFunc(points[i-starting:i+1], func(a, b load.Point) int { return cmp.Compare(a.Pods, b.Pods) }).Pods
			// Where more may have been Ready for part of the step, their work would pass for that of the few.
			if started := i - int(timeToStart/step); 4*max(points[started-1].Pods, points[started].Pods) > 5*pods {
				continue
			}
		}
		if before.Known && after.Known && pods > 0 {
			work := points[i].Total*step.Seconds() + before.Total - after.Total
			steps = append(steps, sample{at: at, steps: 1, work: work, podSeconds: float64(pods) * step.Seconds(), pods: float64(pods), full: full})
		}
	}
	return steps
}

func (h History) samples(timeToStart time.Duration) (samples []sample) {
	var full, other sample
	steps := h.steps(timeToStart)
	for i := 0; i < len(steps); i++ {
		s := &other
		if steps[i].full {
			s = &full
		}
		s.add(steps[i])
		if (s.steps < fewestSteps || s.work < enoughWork) && s.steps < mostSteps {
			continue
		}
		// The last steps of a run of full pods stay with it, since their lag cancels that of its first.
		if rest := sameRun(steps[i:]); s.full && len(rest) < fewestSteps {
			for _, step := range rest {
				s.add(step)
			}
			i += len(rest)
		}
		if s.work > 0 {
			s.pods = math.Round(s.pods)
			samples = append(samples, *s)
		}
		*s = sample{}
	}
	return samples
}

// sameRun returns the steps after the first in which as many pods stayed full, up to a sample's worth.
func sameRun(steps []sample) []sample {
	n := 1
	for n < len(steps) && n <= fewestSteps && steps[n].full && steps[n].pods == steps[0].pods {
		n++
	}
	return steps[1:n]
}

// Capacity returns what one pod finishes a second, or zero. Evidence from before a release counts only where there is none since.
func (h History) Capacity(timeToStart time.Duration, released time.Time) (float64, schedule.Evidence) {
	all := h.samples(timeToStart)
	first, _ := slices.BinarySearchFunc(all, released, func(s sample, t time.Time) int { return s.at.Compare(t) })
	if len(all) == 0 {
		return 0, schedule.NoEvidence
	}
	if capacity := whenFull(all[first:]); capacity > 0 {
		return capacity, schedule.Measured
	}
	// Faster pods are never full at the old capacity, and show themselves only by doing more than it.
	if before := whenFull(all); before > 0 {
		return max(before, most(all[first:])), schedule.Measured
	}
	return most(all), schedule.LowerBound
}

// Probed lets the last lower bound grow a little past the most that was seen. Under steady load, pods would otherwise never be full.
// What piles up if that is too far must still start in time, once more pods have come.
func Probed(seen, last float64, after, within, timeToStart time.Duration) float64 {
	const hourly = 0.05
	furthest := 1 + min(0.2, within.Seconds()/(timeToStart+2*time.Minute).Seconds())
	return min(max(seen, last*(1+hourly*max(0, after.Hours()))), furthest*seen)
}

// whenFull goes by the lowest quarter of the counts, since pods beyond a topic's partitions do nothing.
func whenFull(samples []sample) float64 {
	var counts, rates []float64
	for _, s := range samples {
		if s.full {
			counts = append(counts, s.pods)
		}
	}
	if len(counts) < fewestSamples {
		return 0
	}
	few := load.Quantile(counts, 0.25)
	for _, s := range samples {
		if s.full && s.pods <= few {
			rates = append(rates, s.perPod())
		}
	}
	// Arrivals lag, so a sample errs one way at a rise and the other at a fall, which only a mean cancels.
	median := load.Quantile(rates, 0.499)
	return stat.Mean(slices.DeleteFunc(rates, func(rate float64) bool { return rate < median/1.5 || rate > 1.5*median }), nil)
}

// most passes over the highest thousandth, which may be a purge or a glitch.
func most(samples []sample) float64 {
	rates := make([]float64, len(samples))
	for i, s := range samples {
		rates[i] = s.perPod()
	}
	return load.Quantile(rates, 0.999)
}

// Late returns the work that arrived from a time on to find more waiting than its pods would start in time.
// It queues the arrivals itself, so it needs no history of the backlog.
func Late(arrivals load.History, from time.Time, capacity float64, within time.Duration) (late float64) {
	var waiting float64
	seconds := arrivals.Step.Seconds()
	for _, point := range arrivals.From(from).Points {
		rate := capacity * float64(point.Pods)
		waiting = max(0, waiting+(point.Total-rate)*seconds)
		if point.Pods == 0 {
			waiting = 0
		}
		if waiting > rate*within.Seconds() {
			late += point.Total * seconds
		}
	}
	return late
}
