// Package backtest replays past load against simulated pods, under Tidetable's own planning and
// deciding code and under the policies that it competes with.
package backtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate"
	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	// Tick is the time between decisions.
	Tick = simulate.Tick
	// DefaultLast is the span that is scored where the history allows.
	DefaultLast = 7 * calendar.Day

	minLast = 5 * time.Minute
	maxLast = 90 * calendar.Day
	// maxWarmUp is replayed before the scored span, so that the count at the start does not matter.
	maxWarmUp = time.Hour
)

// A Scenario is one workload's past, and how it is to be scaled.
type Scenario struct {
	// Settings must have been through OptedInWith. The fixed count is their DefaultReplicas.
	Settings settings.Settings
	// Measures has an entry for each target of Settings and of HPA.
	Measures []Measure
	// Guarded is the first target's real load per pod, with the guard's values if there is a guard. It may be empty.
	Guarded guard.History
	// Last is the span to score, at the end of the history. Zero picks one.
	Last time.Duration
	// TimeToStart is how long pods were seen to take. Settings say whether it is used.
	TimeToStart time.Duration
	ScaleRules  decide.ScaleRules
	// PlannerPeriod is the time between the CronJob's runs, or zero where none is installed.
	PlannerPeriod time.Duration
	// HPA is the workload's own, if it has one. Tidetable then sets only its minimum, as in a cluster.
	HPA *simulate.Autoscaler
	// Today is the policy that advice is measured against. Empty means the HPA.
	Today Policy
	// Brief leaves out the paper's method and other targets, and so the verdict and the advice.
	Brief bool
}

// WithCapacity gives a named query that is auto what one pod can do. The modelled backlog is drained at that rate, so its plans take it as given.
func (sc Scenario) WithCapacity(s settings.Settings) settings.Settings {
	i := sc.AutoMeasure()
	if s.Backlog.Query != "" {
		s.Targets = slices.Clone(s.Targets)
		s.Targets[i].Capacity = sc.Measures[i].Request
	}
	return s.WithCapacity(sc.Measures[i].Request)
}

// A Measure is the history of one kind of load. Its amounts are per replica.
type Measure struct {
	Name string
	// Samples are the total load without the fixed part, sorted by time.
	Samples []forecast.Sample
	// Window is set where a sample is the mean from its time for this long. It is then not known until
	// the window ends. Zero means that a sample is a reading at its time.
	Window time.Duration
	// Request is zero where there is none, and Limit where usage is not capped.
	Request, Limit float64
	// FixedPart is what a pod uses whatever the load, and Quietest the least that one was seen to use.
	FixedPart float64
	Quietest  *float64
}

// A span is the ticks of a replay. The first warmUp of them are not scored.
type span struct {
	start         time.Time
	ticks, warmUp int
}

func (s span) at(tick int) time.Time { return s.start.Add(time.Duration(tick) * Tick) }

// CheckLast refuses a span that is too short or too long to score.
func CheckLast(last time.Duration) error {
	if last < minLast || last > maxLast {
		return fmt.Errorf("the span to score must be from %s to %s", calendar.Brief(minLast), calendar.Brief(maxLast))
	}
	return nil
}

// ScoredFrom returns the start of the scored span.
func (sc Scenario) ScoredFrom() (time.Time, error) {
	s, err := sc.span()
	return s.at(s.warmUp), err
}

func (sc Scenario) span() (span, error) {
	if len(sc.Measures) == 0 {
		return span{}, errors.New("there is no measure of load")
	}
	for _, m := range sc.Measures {
		if len(m.Samples) < 2 {
			return span{}, errors.New("too little history: there are fewer than 2 samples, and a daily cycle takes days of them")
		}
	}
	m := sc.Measures[0]
	first, end := m.middle(0), m.middle(len(m.Samples)-1).Truncate(Tick)
	history, last := end.Sub(first), sc.Last
	switch {
	case last != 0 && CheckLast(last) != nil:
		return span{}, CheckLast(last)
	case history < 2*minLast:
		return span{}, fmt.Errorf("too little history: it covers %s, and a backtest needs %s, or days to learn a daily cycle",
			calendar.Brief(max(history, 0)), calendar.Brief(2*minLast))
	case last == 0:
		last = pickLast(history)
	case last >= history:
		return span{}, fmt.Errorf("too little history: it covers %s, so --last %s leaves none to learn from; try --last %s",
			calendar.Brief(history), calendar.Brief(last), calendar.Brief(pickLast(history)))
	}
	warmUp := int(min(maxWarmUp, (history-last)/4) / Tick)
	ticks := warmUp + int(last/Tick)
	return span{start: end.Add(-time.Duration(ticks) * Tick), ticks: ticks, warmUp: warmUp}, nil
}

// pickLast leaves about half of a short history to learn from.
func pickLast(history time.Duration) time.Duration {
	half := history / 2
	for _, unit := range []time.Duration{calendar.Day, time.Hour} {
		// A file of 14 days ends one sample short of them.
		if whole := (half + unit/20).Truncate(unit); whole > 0 {
			return min(whole, DefaultLast)
		}
	}
	return half.Truncate(time.Minute)
}

// HighLoad returns the 99th percentile of the load before t, or its peak if that is zero.
func (m Measure) HighLoad(t time.Time) float64 {
	var values []float64
	for _, sample := range m.known(time.Time{}, t) {
		if !math.IsNaN(sample.Value) {
			values = append(values, sample.Value)
		}
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	if high := values[len(values)*99/100]; high > 0 {
		return high
	}
	return max(0, values[len(values)-1])
}
