package guard

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
)

// A sample is a point that has a value.
type sample struct {
	Point
	load, weight float64
	broken       bool
	// far is set where the value is a quarter or more past the guard's limit.
	far         bool
	unexplained bool
}

func (l Learner) samples(points []Point) []sample {
	samples := make([]sample, 0, len(points))
	for _, p := range points {
		if !math.IsNaN(p.Value) {
			broken := l.Guard.Broken(p.Value)
			samples = append(samples, sample{
				Point: p, load: p.perPod(), weight: math.Exp2(float64(p.At.Sub(l.Now)) / float64(halfLife)),
				broken: broken, far: broken && math.Abs(p.Value-l.Guard.Limit) >= l.Guard.Limit/4,
			})
		}
	}
	return samples
}

// A stretch is a run of samples in which the guard was broken, with all that lie before and after it.
type stretch struct{ before, during, after []sample }

func breaks(samples []sample) (all []stretch) {
	for i := 0; i < len(samples); i++ {
		from := i
		for i < len(samples) && samples[i].broken {
			i++
		}
		if i > from {
			all = append(all, stretch{samples[:from], samples[from:i], samples[i:]})
		}
	}
	return all
}

func loadAt(samples []sample, share float64) float64 {
	loads := make([]float64, len(samples))
	for i := range samples {
		loads[i] = samples[i].load
	}
	return load.Quantile(loads, share)
}

// wentByItself is true of a break that far less load has not ended, or that ended suddenly with no less.
func (s stretch) wentByItself() bool {
	if len(s.after) == 0 {
		return loadAt(s.during, 0) <= 1.1*Futile*loadAt(s.during, 0.9)
	}
	last := s.during[max(0, len(s.during)-5):]
	return len(last) == 5 && last[0].far && loadAt(s.after[:min(len(s.after), 3)], 0.5) >= 0.95*loadAt(last, 0.5)
}

// cameByItself is true of a clear break at a load at which the guard had just held.
func (s stretch) cameByItself() bool {
	from := len(s.before)
	for from > max(0, len(s.before)-30) && !s.before[from-1].broken {
		from--
	}
	held := s.before[from:]
	return min(len(s.during), len(held)) >= fewestPoints && s.during[len(s.during)/2].far && loadAt(s.during, 0.5) <= loadAt(held, 0.75)
}

// showsAChange is true of a long break that came and went with the load. A slow dependency does neither.
func (s stretch) showsAChange() bool {
	return len(s.after) > 0 && s.during[len(s.during)-1].At.Sub(s.during[0].At) >= longBreak && !s.cameByItself() && !s.wentByItself()
}

// A fit has the load above which the guard breaks, and the highest at which it has held for a while. Either may be zero.
type fit struct{ limit, held float64 }

// fitOf marks the breaks that load does not explain, and fits the rest.
func fitOf(samples []sample, step time.Duration) fit {
	all := breaks(samples)
	leaveOut := func(unexplained func(stretch) bool) {
		for _, b := range all {
			if !b.during[0].unexplained && unexplained(b) {
				for i := range b.during {
					b.during[i].unexplained = true
				}
			}
		}
	}
	leaveOut(func(b stretch) bool { return b.cameByItself() || b.wentByItself() })
	// An incident may happen to take in the highest loads, but most of it lies among those that usually hold.
	first := tally(samples).limit()
	leaveOut(func(b stretch) bool { return first == 0 || loadAt(b.during, 0.5) < 0.9*first })
	levels := tally(samples)
	limit := levels.limit()
	return fit{limit, levels.held(limit, float64(30*time.Minute)/float64(max(step, 1)))}
}

// levels are the weights of the samples by load, in steps of a hundredth, from the highest down.
type levels []level

type level struct{ load, held, broken float64 }

func highest(samples []sample) (top float64) {
	for i := range samples {
		top = max(top, samples[i].load)
	}
	return top
}

func tally(samples []sample) (l levels) {
	// The log scale has a thousand steps where this has a hundred.
	const stride = 10
	if len(samples) < fewestPoints {
		return nil
	}
	top := highest(samples)
	for _, s := range samples {
		if s.unexplained {
			continue
		}
		i := int(load.Level(top/s.load) / stride)
		l = append(l, make(levels, max(0, i+1-len(l)))...)
		l[i].load = max(l[i].load, s.load)
		if s.broken {
			l[i].broken += s.weight
		} else {
			l[i].held += s.weight
		}
	}
	return slices.DeleteFunc(l, func(one level) bool { return one.load == 0 })
}

// limit returns the load from which the guard is broken for a third of the time or more, or zero.
func (l levels) limit() float64 {
	const enough = 2*fewestPoints - 1
	var sum, best float64
	var last int
	for i, level := range l {
		sum += 2*level.broken - level.held
		// Pods never run above a limit to disprove it, so a stray sample must not draw it far down. Each tenth takes one more vote.
		if sum > best && (best < enough || sum > best+10*math.Log(l[last].load/level.load)) {
			best, last = sum, i
		}
	}
	below := slices.IndexFunc(l[min(last+1, len(l)):], func(one level) bool { return one.held > 0 })
	switch {
	case best < enough:
		return 0
	case below < 0:
		return Step * l[last].load
	}
	return math.Sqrt(l[last].load * l[last+1+below].load)
}

// held returns the load under a limit that so many samples which held have reached, or a tenth of them if that is less.
func (l levels) held(limit, samples float64) float64 {
	var all, sum float64
	for _, level := range l {
		all += level.held
	}
	for _, level := range l {
		if limit == 0 || level.load < limit {
			sum += level.held
		}
		if sum > 0 && sum >= min(max(samples, fewestPoints), all/10) {
			return level.load
		}
	}
	return 0
}
