package forecast

import (
	"encoding/json"
	"math"
	"slices"
	"time"
)

// Relearn is how long weights serve. They come from days of errors, which some hours add little to.
const Relearn = 6 * time.Hour

// settled is the history from which on weights are reused.
const settled = 4 * day

// weights are what a fit learns from its validation slots. That is most of its work.
type weights struct {
	// Period, Asked and Coverage say which forecasts they serve.
	Period   int64   `json:"hour"`
	Asked    string  `json:"asked"`
	Coverage float64 `json:"coverage"`

	Step    time.Duration     `json:"step"`
	Weekly  bool              `json:"weekly,omitempty"`
	Others  []time.Duration   `json:"others,omitempty"`
	Model   string            `json:"model"`
	Cycles  []time.Duration   `json:"cycles,omitempty"`
	Blend   []float64         `json:"blend,omitempty"`
	Shares  weightsByDistance `json:"shares"`
	Margins weightsByDistance `json:"margins"`
	Scale   float64           `json:"scale"`
	Lower   float64           `json:"lower"`
	Tested  Validation        `json:"tested"`
}

func periodOf(opts Options) int64 { return opts.From.Unix() / int64(Relearn/time.Second) }

// recall returns the weights of an earlier forecast if they still serve, or else nil.
func recall(opts Options) *weights {
	var w weights
	if len(opts.Weights) == 0 || json.Unmarshal(opts.Weights, &w) != nil || w.Period != periodOf(opts) || w.Asked != opts.Model || w.Coverage != opts.Coverage {
		return nil
	}
	odd := func(period time.Duration) bool { return period < 2*w.Step || period > 31*day }
	if w.Step < time.Minute || w.Step > time.Hour || w.Step%time.Second != 0 || w.Step < opts.Step || len(w.Others) > 5 || slices.ContainsFunc(w.Others, odd) {
		return nil
	}
	return &w
}

// pack returns nothing for a young history or a short cycle, where every new slot can teach much.
func (w *weights) pack(f frame, opts Options) json.RawMessage {
	if opts.From.IsZero() || opts.Model == modelProphet || f.cycles.main != day || w.Tested.Observed < settled {
		return nil
	}
	w.Period, w.Asked, w.Coverage, w.Step, w.Weekly, w.Others = periodOf(opts), opts.Model, opts.Coverage, f.step, f.cycles.weekly, f.cycles.others
	w.Blend, w.Shares, w.Margins = brief(w.Blend), w.Shares.brief(), w.Margins.brief()
	packed, _ := json.Marshal(w) // With a weight that is no number, the next forecast learns its own.
	return packed
}

func brief(values []float64) []float64 {
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = math.Round(1e5*v) / 1e5
	}
	return values
}

func (l weightsByDistance) brief() weightsByDistance {
	l.Weights = slices.Clone(l.Weights)
	for i, weights := range l.Weights {
		l.Weights[i] = brief(weights)
	}
	return l
}

// fits reports whether a weightsByDistance can be applied to rows of a width.
func (l weightsByDistance) fits(width int) bool {
	return len(l.Distances) > 0 && len(l.Distances) == len(l.Weights) && l.Distances[0] > 0 && slices.IsSorted(l.Distances) &&
		!slices.ContainsFunc(l.Weights, func(weights []float64) bool { return !sound(weights, width) })
}

func sound(weights []float64, width int) bool {
	return len(weights) == width && slices.Min(weights) >= 0 && slices.Max(weights) < 1e6
}
