// Package forecast turns past samples of load into expected values and bounds.
//
// Seasonal profiles and a flat level are blended by how well each forecast the last two weeks,
// recent errors correct the hours ahead, and a quantile regression on past errors gives the
// bounds. The same input always gives the same forecast.
package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// historySlots is the most history that a fit reads: a month of minutes.
const historySlots = 31 * 1440

// ErrShortHistory means that there are too few usable samples to forecast from.
var ErrShortHistory = errors.New("too little history")

// A Sample is the mean load from Time until the next sample is due. A value that is NaN or
// infinite is a gap, and a negative one counts as zero.
type Sample struct {
	Time  time.Time
	Value float64
}

// A Forecast gives the load in each slot [Start + i·Step, Start + (i+1)·Step).
type Forecast struct {
	Start time.Time
	Step  time.Duration
	// Expected is a slot's typical mean load, Lower bounds that mean, and Upper bounds the slot's peak.
	Expected, Lower, Upper []float64
	// Model is the one asked for. For "auto" it is "profile" if a cycle beat the flat level, or else "level".
	Model string
	// Cycles are the periods that the forecast follows, shortest first.
	Cycles     []time.Duration
	Validation Validation
	Hindcast   Hindcast
}

// Fit forecasts from the slot after the last sample, or from Options.From. Slots start at multiples of the step in Unix
// time, and are never shorter than the samples' spacing. The history must be sorted by time.
func Fit(history []Sample, opts Options) (Forecast, error) {
	opts = opts.withDefaults()
	if err := opts.check(); err != nil {
		return Forecast{}, err
	}
	f, err := prepare(history, opts)
	if err != nil {
		return Forecast{}, err
	}
	out := Forecast{Start: f.time(f.start), Step: f.step, Model: opts.Model}
	var base []float64
	switch opts.Model {
	case modelProphet:
		if base, err = f.prophet(opts); err != nil {
			return Forecast{}, err
		}
		out.Cycles = prophetCycles(f.series, opts)
	case modelAuto, modelProfile:
		level := f.level()
		candidates := f.profiles(level)
		if opts.Model == modelProfile {
			base, out.Cycles = f.blend(candidates), f.provenCycles(candidates, level, clearly)
			break
		}
		base = f.blend(append(candidates, candidate{values: level}))
		if out.Cycles = f.provenCycles(candidates, level, clearly); len(out.Cycles) == 0 {
			// Profiles that are each too noisy to beat the level may do so together.
			out.Cycles = f.provenCycles([]candidate{{base, f.cycles.main}}, level, barely)
		}
		if out.Model = modelProfile; len(out.Cycles) == 0 {
			out.Model, base = modelLevel, nil
		}
	}
	predict := func(_, target int) float64 { return max(0, base[target]) }
	if opts.Model != modelProphet {
		c := newCorrection(f, base)
		c.fit(f)
		predict = c.predict
	}
	if opts.ExpectedOnly {
		for target := f.start; target < f.total; target++ {
			out.Expected = append(out.Expected, predict(f.before(min(target, f.len())), target))
		}
		return out, nil
	}
	b := newBound(f, predict)
	b.fit(f, opts.Coverage)
	var lowerShare float64
	out.Validation, lowerShare = f.validate(b, opts.Coverage)
	out.Hindcast = f.hindcast(b)
	latest := f.latest()
	for target := f.start; target < f.total; target++ {
		origin := latest
		if target == latest {
			origin = f.before(target)
		}
		expected, upper := b.at(origin, target)
		out.Expected, out.Upper = append(out.Expected, expected), append(out.Upper, upper)
		out.Lower = append(out.Lower, max(0, expected-lowerShare*(upper-expected)))
	}
	return out, nil
}

// prepare settles the step and the cycles, and puts the history on their grid.
func prepare(history []Sample, opts Options) (frame, error) {
	if !sorted(history) {
		return frame{}, errors.New("the history is not sorted by time")
	}
	if !opts.From.IsZero() {
		history = history[:indexAt(history, opts.From.Add(1))]
	}
	if len(history) < 2 {
		return frame{}, fmt.Errorf("%w: a forecast takes at least 2 samples", ErrShortHistory)
	}
	spacing := spacingOf(history)
	var short repetition
	if opts.Model != modelProphet || opts.Step == 0 {
		short = shortCycle(history, spacing, opts)
	}
	step := max(cmp.Or(opts.Step, stepFor(short, spacing)), spacing)
	ahead := int((opts.Horizon-1)/step) + 1
	if opts.Step == 0 {
		ahead = min(ahead, autoSlots)
	}
	s := newSeries(history, step, historySlots, opts.Ignore)
	if s.observed() < 2*step {
		return frame{}, fmt.Errorf("%w: a forecast takes usable samples in at least 2 steps of %s", ErrShortHistory, step)
	}
	skipped := 0
	if !opts.From.IsZero() {
		if skipped = int(slotNumber(opts.From, step)-s.first) - s.len(); skipped > historySlots {
			return frame{}, fmt.Errorf("%w: the last sample is from %s", ErrShortHistory, s.time(s.len()-1).Format(time.RFC3339))
		}
	}
	c := cycles{main: day}
	if opts.Model != modelProphet || !opts.ExpectedOnly {
		c = chooseCycles(s, short, history, opts)
	}
	if opts.Model == modelProphet {
		return newFrame(s, c, skipped, ahead, opts), nil
	}
	if c.main < day && len(c.others) == 0 {
		s = sinceOnset(s, float64(c.main)/float64(step))
	}
	f := newFrame(s, c, skipped, ahead, opts)
	f.maskOutages()
	return f, nil
}

func sorted(history []Sample) bool {
	return slices.IsSortedFunc(history, func(a, b Sample) int { return a.Time.Compare(b.Time) })
}
