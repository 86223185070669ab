// Package settings turns a workload's annotations into settings, and says what is wrong with them.
package settings

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// Prefix begins every annotation key.
const Prefix = "tidetable.io/"

// MaxCount is the highest replica count that a setting or a control may name.
const MaxCount = 100_000

const (
	// Auto is the value of a delay that is learnt from the workload.
	Auto time.Duration = -1
	// FallbackTimeToStart stands in until a pod has been seen to start.
	FallbackTimeToStart = time.Minute
	// MaxTimeToStart bounds the setting, and what pods can teach.
	MaxTimeToStart = 6 * time.Hour
	defaultDelay   = 5 * time.Minute
)

// Settings are one workload's options. Every field is usable, whatever the Problems.
type Settings struct {
	Enabled, Observe bool
	// LeftOut is set by LimitedBy.
	LeftOut Exclusion
	// These three are final only once OptedInWith has been given the count at opt-in.
	DefaultReplicas, MinReplicas, MaxReplicas int32
	// MinIsDefault is set where nobody chose MinReplicas. A pin, a ceiling and an HPA's minimum then outrank it.
	MinIsDefault bool
	// MayIdle is min-replicas: 0. MinReplicas is then 1, the least of a workload that is awake.
	MayIdle   bool
	Targets   []Target
	Container string
	// ServiceLevel and MaxUtilization are fractions. They and Guard apply to a target that is auto.
	ServiceLevel, MaxUtilization float64
	Guard                        Guard
	Backlog                      Backlog
	// TimeToStart and ScaleDownDelay may be Auto: read them through Lookahead and Delay.
	TimeToStart, ScaleDownDelay time.Duration
	// NodeTimeToStart is zero unless placeholders are asked for.
	NodeTimeToStart              time.Duration
	Tolerance                    float64
	ScaleUpLimit, ScaleDownLimit Limit
	Period                       Period
	// Resize is requests: auto. The bounds are each container's.
	Resize                   bool
	MinRequests, MaxRequests Requests
	// Confidence is the MAPE to stay below, as a fraction, or zero when unset.
	Confidence, Coverage float64
	Seasonalities        []time.Duration
	// Step is zero for auto.
	History, Horizon, Step time.Duration
	Model                  string
	Zone                   *time.Location
	Holiday                func(day time.Time) string
	Windows                []calendar.Window
	Ignore                 []calendar.Interval

	// Given holds the valid annotations under their canonical keys, and the Namespace's under namespace/KEY.
	// Passed back to Reparse, it supplies the last valid value of one that has gone bad.
	Given map[string]string
	// Set holds the values in force that are not the table's, in its order.
	Set      []Setting
	Problems []Problem
	// leastDefault is DefaultReplicas before the count at opt-in has raised it.
	leastDefault int32
	// chosenMin is a minimum that someone has set, or zero.
	chosenMin int32
	install   Install
	// text is the value in force for every key, defaults included.
	text map[string]string
}

// A Problem is something wrong with one annotation.
type Problem struct {
	// Key is the annotation's key, without the prefix.
	Key string
	// Message gives the cause and the fix.
	Message string
	// Warning is set where the settings still mean what they say, so that scaling down stays safe.
	Warning bool
	// Inherited is set where the annotation is the Namespace's.
	Inherited bool
}

func (p Problem) String() string {
	if p.Inherited {
		return "the Namespace's " + Prefix + p.Key + ": " + p.Message
	}
	return Prefix + p.Key + ": " + p.Message
}

// Invalid reports whether any value is bad.
func (s Settings) Invalid() bool {
	for _, problem := range s.Problems {
		if !problem.Warning {
			return true
		}
	}
	return false
}

// MaxIsChosen is false where MaxReplicas stands in for a value that is absent or bad.
func (s Settings) MaxIsChosen() bool {
	return s.text[keyMaxReplicas] != "" && !slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Key == keyMaxReplicas })
}

// Lookahead returns how early a rise begins, given the learnt time to start, or zero if none is.
func (s Settings) Lookahead(learnt time.Duration) time.Duration {
	if s.TimeToStart == Auto {
		return cmp.Or(learnt, FallbackTimeToStart)
	}
	return s.TimeToStart
}

// LearntTimeToStart returns a schedule's, or zero if it is one that no pod could have taught.
func LearntTimeToStart(s *schedule.Schedule) time.Duration {
	if s.TimeToStart.Duration > MaxTimeToStart {
		return 0
	}
	return s.TimeToStart.Duration
}

// Delay returns the scale-down window, given the learnt one, or zero if none is.
func (s Settings) Delay(learnt time.Duration) time.Duration {
	if s.ScaleDownDelay == Auto {
		return cmp.Or(learnt, defaultDelay)
	}
	return s.ScaleDownDelay
}

// ForecastOptions returns the settings that the forecaster takes. Dated windows stay out of training.
func (s Settings) ForecastOptions() forecast.Options {
	options := forecast.Options{
		Step: s.Step, Horizon: s.Horizon, Seasonalities: s.Seasonalities, Model: s.Model,
		Coverage: s.Coverage, Location: s.Zone, Holiday: s.Holiday,
	}
	for _, interval := range s.Ignore {
		options.Ignore = append(options.Ignore, forecast.Interval(interval))
	}
	for _, window := range s.Windows {
		if interval, ok := window.Dated(); ok {
			options.Ignore = append(options.Ignore, forecast.Interval(interval))
		}
	}
	return options
}

// Hash changes whenever a value in force does. A key at its default is left out, so that a release can add one.
func (s Settings) Hash() string {
	var changed []string
	for _, key := range table {
		if text, ok := s.text[key.name]; ok && text != key.initial {
			changed = append(changed, key.name)
		}
	}
	slices.Sort(changed)
	sum := sha256.New()
	for _, name := range changed {
		fmt.Fprintf(sum, "%s=%q", name, s.text[name])
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}
