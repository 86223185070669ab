// Package planner turns the history of a Deployment's load into a schedule of replica counts.
package planner

import (
	"errors"
	"math"
	"time"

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
}

// Input is all that a plan depends on.
type Input struct {
	Now      time.Time
	Targets  []Target
	Forecast forecast.Options
	// Confidence is the fraction that the validation MAPE must stay below. Zero sets no such gate.
	Confidence float64
	// WasTrusted is the previous schedule's verdict, which makes trust slower to change.
	WasTrusted bool
	// TimeToStart is how long a pod takes to become Ready.
	TimeToStart time.Duration
	// LearnDelay asks for a scale-down delay picked from the history.
	LearnDelay bool
}

// Plan returns a schedule from Now onwards. Too little history is no error: the schedule is then
// untrusted, and says why.
func Plan(in Input) (schedule.Schedule, error) {
	out := schedule.Schedule{PlannedAt: in.Now, Trusted: len(in.Targets) > 0, Why: "there is enough history"}
	for n, target := range in.Targets {
		f, err := forecast.Fit(target.History, in.Forecast)
		if errors.Is(err, forecast.ErrShortHistory) {
			return schedule.Schedule{PlannedAt: in.Now, Why: err.Error()}, nil
		}
		if err != nil {
			return schedule.Schedule{}, err
		}
		if n == 0 {
			in.Forecast.Step = f.Step
			out.Start, out.Step.Duration = f.Start.Add(-f.Step), f.Step
			out.Replicas, out.Drivers = make([]int32, len(f.Expected)), make([]int, len(f.Expected))
		}
		for i := range out.Replicas {
			j := min(max(0, int(out.SlotStart(i).Sub(f.Start)/f.Step)), len(f.Expected)-1)
			need := int32(math.Ceil(max(f.Expected[j]/(target.Amount-target.FixedPart), f.Upper[j]/(target.Request-target.FixedPart))))
			if need > out.Replicas[i] {
				out.Replicas[i], out.Drivers[i] = need, n
			}
		}
		out.Targets = append(out.Targets, schedule.Target{
			Name: target.Name, Amount: target.Amount, Request: target.Request, FixedPart: target.FixedPart,
			Model: f.Model, Expected: f.Expected, Upper: f.Upper,
		})
	}
	return out, nil
}
