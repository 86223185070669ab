// Package forecast turns past samples of load into expected values and bounds.
//
// Seasonal profiles and a flat level are blended by how well each forecast the last two weeks,
// recent errors correct the hours ahead, and a quantile regression on past errors gives the
// bounds. The same input always gives the same forecast.
//
// Its names are for Tidetable's own use, and may change in any release.
package forecast

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
	// Hindcast is empty where the weights were Reused. Weights are for Options, in no stable form, and may be absent.
	Hindcast Hindcast
	Weights  json.RawMessage
	Reused   bool
}

// Fit forecasts from the slot after the last sample, or from Options.From. Slots start at multiples of the step in Unix
// time, and are never shorter than the samples' spacing. The history must be sorted by time.
func Fit(history []Sample, opts Options) (Forecast, error) {
	opts = opts.withDefaults()
	if err := opts.check(); err != nil {
		return Forecast{}, err
	}
	if w := recall(opts); w != nil {
		if out, err := fit(history, opts, w); !errors.Is(err, errUnfit) {
			return out, err
		}
	}
	return fit(history, opts, nil)
}

// errUnfit means that earlier weights are not of this history.
var errUnfit = errors.New("the weights do not fit")

// fit learns the weights unless it is given them.
func fit(history []Sample, opts Options, w *weights) (Forecast, error) {
	f, err := prepare(history, opts, w)
	if err != nil {
		return Forecast{}, err
	}
	out := Forecast{Start: f.time(f.start), Step: f.step, Reused: w != nil}
	if !out.Reused {
		w = &weights{Model: opts.Model}
	}
	predict, err := f.predictor(opts, w, out.Reused)
	if err != nil {
		return Forecast{}, err
	}
	out.Model, out.Cycles = w.Model, w.Cycles
	if opts.ExpectedOnly {
		for target := f.start; target < f.total; target++ {
			out.Expected = append(out.Expected, predict(f.before(min(target, f.len())), target))
		}
		return out, nil
	}
	b := newBound(f, predict)
	if !out.Reused {
		b.fit(f, opts.Coverage)
		w.Margins, w.Scale = b.weights, b.scale
		w.Tested, w.Lower = f.validate(b, opts.Coverage)
		out.Hindcast, out.Weights = f.hindcast(b), w.pack(f, opts)
	} else if w.Margins.fits(len(b.row)) && w.Scale >= 0 {
		b.weights, b.scale, out.Weights = w.Margins, w.Scale, opts.Weights
	} else {
		return Forecast{}, errUnfit
	}
	out.Validation = w.Tested
	out.Validation.RecentCoverage = f.recentCoverage(b)
	for target := f.start; target < f.total; target++ {
		expected, upper := b.at(f.before(min(target, f.len())), target)
		out.Expected, out.Upper = append(out.Expected, expected), append(out.Upper, upper)
		out.Lower = append(out.Lower, max(0, expected-w.Lower*(upper-expected)))
	}
	return out, nil
}

// predictor returns the model with its correction, and fills in their weights unless those are reused.
func (f *frame) predictor(opts Options, w *weights, reused bool) (predictor, error) {
	if opts.Model == modelProphet {
		base, periods, err := f.prophet(opts)
		w.Cycles = periods
		return func(_, target int) float64 { return max(0, base[target]) }, err
	}
	var base []float64
	if w.Model != modelLevel {
		level := f.level()
		candidates := f.profiles(level)
		profiles := len(candidates)
		if opts.Model == modelAuto {
			candidates = append(candidates, candidate{values: level})
		}
		if !reused {
			w.Blend = f.blend(candidates)
		} else if !sound(w.Blend, len(candidates)) {
			return nil, errUnfit
		}
		base = blended(candidates, w.Blend)
		if !reused {
			w.Model, w.Cycles = modelProfile, f.provenCycles(candidates[:profiles], level, clearly)
		}
		if !reused && opts.Model == modelAuto && len(w.Cycles) == 0 {
			// Profiles that are each too noisy to beat the level may do so together.
			if w.Cycles = f.provenCycles([]candidate{{base, f.cycles.main}}, level, barely); len(w.Cycles) == 0 {
				w.Model, w.Blend, base = modelLevel, nil, nil
			}
		}
	}
	c := newCorrection(*f, base)
	if !reused {
		c.fit(*f)
		w.Shares = c.shares
	} else if w.Shares.fits(len(c.row)) {
		c.shares = w.Shares
	} else {
		return nil, errUnfit
	}
	return c.predict, nil
}

// prepare settles the step and the cycles, and puts the history on their grid.
func prepare(history []Sample, opts Options, w *weights) (frame, error) {
	if !sorted(history) {
		return frame{}, errors.New("the history is not sorted by time")
	}
	if !opts.From.IsZero() {
		history = history[:IndexAt(history, opts.From.Add(1))]
	}
	if len(history) < 2 {
		return frame{}, fmt.Errorf("%w: a forecast takes at least 2 samples", ErrShortHistory)
	}
	spacing := spacingOf(history)
	var short repetition
	if w == nil && (opts.Model != modelProphet || opts.Step == 0) {
		short = shortCycle(history, spacing, opts)
	}
	step := max(cmp.Or(opts.Step, stepFor(short, spacing)), spacing)
	if w != nil {
		step = w.Step
	}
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
	if w != nil {
		c.weekly, c.others = w.Weekly, w.Others
	} else if opts.Model != modelProphet || !opts.ExpectedOnly {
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
	if w == nil {
		return f, nil
	}
	if (f.observed()-w.Tested.Observed).Abs() > 3*Relearn || w.Tested.Observed < settled {
		return frame{}, errUnfit
	}
	// With nothing to learn, the errors of the last cycle are all that is needed.
	f.validFrom = max(f.validFrom, f.latest()-f.period)
	return f, nil
}

// sorted goes by whole seconds, as slots do.
func sorted(history []Sample) bool {
	for i := 1; i < len(history); i++ {
		if history[i].Time.Unix() < history[i-1].Time.Unix() {
			return false
		}
	}
	return true
}
