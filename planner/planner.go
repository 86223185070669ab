// Package planner turns the history of a workload's load into a schedule of replica counts.
//
// Its names are for Tidetable's own use, and may change in any release.
package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/plan/sizing"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// A Target is one measure of load to size for. Its amounts are per replica.
type Target struct {
	Name string
	// Amount is the usage aimed at, and Request is what the upper bound must fit in.
	Amount, Request float64
	// FixedPart is what a pod uses whatever the load. It is already taken out of History.
	FixedPart float64
	// History is the total load of all pods, sorted by time.
	History []forecast.Sample
	// Weights may be the previous schedule's, if its settings were the same.
	Weights json.RawMessage
	// Auto, if set, asks for the headroom to be chosen. Amount then holds only while no forecast is trusted.
	Auto *Auto
	// Guard is what is known of its limit, or nil.
	Guard *schedule.Guard
	// Backlog is set where work may wait.
	Backlog *schedule.Backlog
}

// Input is all that a plan depends on.
type Input struct {
	Now     time.Time
	Targets []Target
	// Forecast applies to every target. Its From is replaced by Now.
	Forecast forecast.Options
	// Confidence is the fraction that the validation MAPE must stay below. Zero sets no such gate.
	Confidence float64
	// Previous is the schedule that this one replaces, or nil. Its count is kept unless a change pays,
	// and its trust is slower to be lost than to be gained.
	Previous *schedule.Schedule
	// TimeToStart is how long a pod takes to become Ready.
	TimeToStart time.Duration
	// ScaleDownDelay is how long a count stays, unless LearnDelay asks for one picked from the history.
	ScaleDownDelay time.Duration
	LearnDelay     bool
	// Bounds, if set, returns those of the count for so many slots from a time on. The last stands for any that are missing.
	Bounds func(start time.Time, step time.Duration, slots int) []decide.Bounds
	// Windows are those of the settings. The schedule leaves to a recurring multiplier the rise that it stands for.
	Windows []calendar.Window
	// Forecasts, if set, spare fitting again. They must be from the same Now, Forecast and histories.
	Forecasts Forecasts
}

// Plan returns a schedule that starts with the slot in progress at Now. Short or stale history is
// no error: the schedule is then untrusted, and says why. The caller sets the revision, the time
// zone, the settings' hash and the time to start.
func Plan(in Input) (schedule.Schedule, error) {
	out := schedule.Schedule{PlannedAt: in.Now}
	if len(in.Targets) == 0 {
		out.Why = "there is no target to size for"
		return out, nil
	}
	var fits []fitted
	for _, target := range in.Targets {
		if err := target.check(); err != nil {
			return schedule.Schedule{}, err
		}
		fit, err := in.fit(target)
		if err != nil {
			return schedule.Schedule{}, err
		}
		described := describe(target, fit.forecast)
		if described.Discount = fit.discount(described, in); described.Discount > 0 {
			out.Notes = append(out.Notes, fmt.Sprintf("bursts of %s come at random, so the slots leave out %.0f%% of the upper bound's margin; "+
				"a lower target absorbs such bursts for fewer pods", target.Name, 100*described.Discount))
		}
		fits, out.Targets = append(fits, fit), append(out.Targets, described)
	}
	v := judge(in, fits)
	out.Trusted, out.Outrun, out.Why = v.trusted, v.outrun, v.why
	lay(&out, fits)
	if in.LearnDelay {
		out.ScaleDownDelay.Duration = learnDelay(in, fits)
		in.ScaleDownDelay = cmp.Or(out.ScaleDownDelay.Duration, reactionHold)
	}
	for i, fit := range fits {
		if fit.Auto != nil && (out.Trusted || out.Outrun) {
			out.Targets[i].Auto = fit.automate(in, &out, out.Targets[i])
		}
	}
	sizing.Size(&out, in.Previous)
	if note := farAboveHistory(&out, fits); note != "" && out.Trusted {
		out.Warn(string(problem.FarAboveHistory), note)
	} else if note != "" {
		out.Notes = append(out.Notes, note)
	}
	return out, nil
}

func (t Target) check() error {
	if usable := min(t.Amount, t.Request) - t.FixedPart; !(usable > 0) || math.IsInf(t.Amount+t.Request+t.FixedPart, 0) {
		return fmt.Errorf("target %s leaves no room for load: its amount (%g) and request (%g) must be finite and above the fixed part (%g)",
			t.Name, t.Amount, t.Request, t.FixedPart)
	}
	return nil
}

// farAboveHistory warns of a schedule whose peak no load so far would explain.
func farAboveHistory(s *schedule.Schedule, fits []fitted) string {
	var most float64
	for _, fit := range fits {
		amount := fit.Amount
		if fit.Auto != nil {
			amount = min(amount, fit.Auto.Utilization*fit.Request)
		}
		most = max(most, math.Ceil(fit.record/(amount-fit.FixedPart)))
	}
	if peak, _ := s.Peak(s.Start, s.End()); most > 0 && float64(peak) > 2*most+1 {
		return fmt.Sprintf("%s: it peaks at %d replicas, and the highest load ever seen needed %.0f; check it, and set max-replicas", schedule.FarAbove, peak, most)
	}
	return ""
}

func describe(t Target, f forecast.Forecast) schedule.Target {
	out := schedule.Target{
		Name: t.Name, Amount: t.Amount, Request: t.Request, FixedPart: t.FixedPart, Guard: t.Guard, Backlog: t.Backlog,
		Model: f.Model, MAPE: f.Validation.MAPE, WAPE: f.Validation.WAPE, Coverage: f.Validation.Coverage, Weights: f.Weights,
	}
	for _, cycle := range f.Cycles {
		out.Cycles = append(out.Cycles, schedule.Duration{Duration: cycle})
	}
	return out
}
