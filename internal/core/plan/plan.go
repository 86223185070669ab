// Package plan is one planning step: from settings, history and the last schedule to the next one.
// The planner's job, the backtest and the simulator all take it, so they plan alike.
package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/backlog"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/planner"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// ErrAllLeftOut says that no count would bring usage to any target.
var ErrAllLeftOut = errors.New("what each pod uses whatever the load nearly fills every target; raise the request or the target")

// A Step is what a plan depends on, but for history.
type Step struct {
	Now      time.Time
	Settings settings.Settings
	// Last is the schedule that is to be replaced, or nil.
	Last *schedule.Schedule
	// PodsStartIn is how long the live pods took to start, or zero.
	PodsStartIn time.Duration
	// TemplateShare is the template's CPU request over the pods', or zero where they are not resized.
	TemplateShare float64
	// HPA is set where one bounds the count.
	HPA *decide.HPA
	// Guarded is the guard's history, and Released when the oldest pod was made. Without them, the last schedule's limit stays.
	Guarded  guard.History
	Released time.Time
	// Queued is a backlog's history. Without it, the capacity that a target has stays.
	Queued backlog.History
	// Broke is the applier's. Where release 0.2 stored it, a guard with no history starts from its Utilization.
	Broke decide.Break
	Sleep decide.Sleep
	// Forecasts may hold those of this time, where one history is planned for in many ways.
	Forecasts planner.Forecasts
}

// A Series is what the pods used of one target.
type Series struct {
	// Target has a name, an amount and a request.
	Target schedule.Target
	// Limit is where a pod's CPU is throttled, or zero.
	Limit float64
	// History and Close must have been through Possible, as a guard, a backlog and the ledger read them too.
	History load.History
	// Close is the last hours as they were read at a fine step, where History may be too coarse for the load's cycle.
	Close *load.History
	// SeenLive is the fixed part that the applier has found, or zero.
	SeenLive float64
}

// A Load is a target whose fixed part is known, and its usage without that part.
type Load struct {
	Target  schedule.Target
	Limit   float64
	Samples []forecast.Sample
	// Used is what the pods used, and how many they were. It shows what really went unserved.
	Used load.History
}

// Next plans from what the pods used. On an error, the last schedule is the better one.
func (s Step) Next(series []Series) (schedule.Schedule, error) {
	series = s.Awake(series)
	closely := slices.ContainsFunc(series, func(one Series) bool { return one.Close != nil && HasShortCycle(*one.Close, s.Settings) })
	var targets []schedule.Target
	for _, one := range series {
		targets = append(targets, one.Target)
	}
	followed := s.Last != nil && s.Last.Trusted && !s.Last.Expired(s.Now) && sizedAlike(s.Last.Targets, targets)
	loads := make([]Load, len(series))
	for i, one := range series {
		history := one.History
		if closely && one.Close != nil {
			history = one.Close.Trimmed()
		}
		target := one.History.WithFixedPart(one.Target, one.SeenLive)
		loads[i] = Load{target, one.Limit, history.Load(target.FixedPart), history}
		// A Prometheus that comes back empty says nothing against a schedule.
		if followed && s.forecastOptions().Overdue(loads[i].Samples, s.Now) > max(15*time.Minute, 3*history.Step)+history.Step {
			return schedule.Schedule{}, fmt.Errorf("there is no recent %s usage in Prometheus; check that it scrapes cAdvisor", one.Target.Name)
		}
	}
	next, err := s.From(loads)
	next.PeakReplicas = s.peakReplicas(loads)
	return next, err
}

// From plans from load. Targets that are left out come last in the schedule.
func (s Step) From(loads []Load) (schedule.Schedule, error) {
	if err := errors.Join(s.learnGuard(loads), s.learnCapacity(loads)); err != nil {
		return schedule.Schedule{}, err
	}
	in := s.Input(loads)
	next, err := planner.Plan(in)
	if len(in.Targets) == 0 {
		next.Why = ErrAllLeftOut.Error()
	}
	if s.Settings.MayIdle {
		clearIdleSlots(&next)
	}
	for _, load := range loads {
		if i := slices.IndexFunc(next.Targets, func(t schedule.Target) bool { return t.Name == load.Target.Name }); i >= 0 {
			next.Targets[i].Quietest = load.Target.Quietest
		} else {
			next.Targets = append(next.Targets, load.Target)
		}
	}
	return s.stamp(next), err
}

// Input returns what the forecaster is given.
func (s Step) Input(loads []Load) planner.Input {
	in := planner.Input{
		Now: s.Now, Forecast: s.forecastOptions(), Confidence: s.Settings.Confidence, Previous: s.Last, Forecasts: s.Forecasts, Bounds: s.bounds, Windows: s.Settings.Windows,
		TimeToStart: s.Settings.Lookahead(s.timeToStart()), ScaleDownDelay: s.Settings.Delay(0), LearnDelay: s.Settings.ScaleDownDelay == settings.Auto,
	}
	for _, load := range loads {
		if t := load.Target; !t.LeftOut {
			in.Targets = append(in.Targets, planner.Target{Name: t.Name, Amount: t.Amount, Request: t.Request, FixedPart: t.FixedPart, History: load.Samples, Auto: s.auto(load), Guard: t.Guard, Backlog: t.Backlog, Weights: s.weights(t.Name)})
		}
	}
	return in
}

func (s Step) bounds(start time.Time, step time.Duration, slots int) []decide.Bounds {
	if len(s.Settings.Windows) == 0 {
		slots = 1
	}
	bounds := make([]decide.Bounds, slots)
	for i := range bounds {
		bounds[i] = decide.BoundsAt(start.Add(time.Duration(i)*step), s.Settings, s.HPA)
	}
	return bounds
}

// weights are those of the last schedule, unless a setting has changed since.
func (s Step) weights(target string) json.RawMessage {
	if s.Last == nil || s.Last.SettingsHash != s.Settings.Hash() {
		return nil
	}
	last, _ := s.Last.Target(target)
	return last.Weights
}

// Without returns a schedule that has no slots, and says why.
func (s Step) Without(cause error) schedule.Schedule {
	return s.stamp(schedule.Schedule{PlannedAt: s.Now, Why: cause.Error()})
}

// stamp adds what the forecaster does not know.
func (s Step) stamp(next schedule.Schedule) schedule.Schedule {
	next.TimeZone, next.SettingsHash = s.Settings.Zone.String(), s.Settings.Hash()
	if s.Settings.TimeToStart == settings.Auto {
		next.TimeToStart.Duration = s.timeToStart()
	}
	for _, window := range s.Settings.Windows {
		if _, ok := window.Next(s.Now); ok {
			next.Notes = append(next.Notes, "on top of the rows below comes the window: "+window.Text)
		}
	}
	return next
}

// timeToStart lets an earlier, slower start fade by half a day. The pods that pulled their image at
// the peak are the first to go after it, and the next peak needs to know of them.
func (s Step) timeToStart() time.Duration {
	learnt := s.PodsStartIn
	if s.Sleep.Asleep {
		learnt = min(s.Sleep.Lookahead.Duration, settings.MaxTimeToStart)
	}
	if s.Last != nil {
		days := max(0, s.Now.Sub(s.Last.PlannedAt).Hours()/24)
		if learnt == 0 {
			// No pod shows a start, faster or not.
			days = 0
		}
		learnt = max(learnt, time.Duration(float64(settings.LearntTimeToStart(s.Last))*math.Pow(0.5, days)))
	}
	return learnt.Truncate(time.Second)
}

// HasShortCycle reports whether a history has a cycle that needs slots of seconds.
func HasShortCycle(history load.History, s settings.Settings) bool {
	samples := history.Load(0)
	return len(samples) > 0 && forecast.AutoStep(samples, s.ForecastOptions()) < time.Minute
}
