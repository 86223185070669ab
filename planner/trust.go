package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	// Gaps may take this share of the history that a forecast needs.
	gapAllowance = 0.1
	staleAfter   = 3 * time.Hour
	// The upper bound may hold this much less often than it aims to: more to keep trust than to gain it.
	slackToGain = 0.25
	slackToKeep = 0.45
)

type verdict struct {
	trusted, outrun bool
	why             string
}

// judge trusts a schedule when it trusts every target's forecast.
func judge(in Input, fits []fitted) verdict {
	verdicts := make([]verdict, len(fits))
	for i, fit := range fits {
		verdicts[i] = fit.judge(in)
		if len(fits) > 1 {
			verdicts[i].why = fit.Name + ": " + verdicts[i].why
		}
	}
	// Outrun slots count as a floor, so that verdict stands only if nothing else is wrong.
	if i := slices.IndexFunc(verdicts, func(v verdict) bool { return !v.trusted && !v.outrun }); i >= 0 {
		return verdicts[i]
	}
	return verdicts[max(0, slices.IndexFunc(verdicts, func(v verdict) bool { return v.outrun }))]
}

func (f fitted) judge(in Input) verdict {
	v := f.forecast.Validation
	age, ok := f.age(in.Now)
	lowest := cmp.Or(in.Forecast.Coverage, forecast.DefaultCoverage) - slackToGain
	if in.Previous != nil && in.Previous.Trusted {
		lowest += slackToGain - slackToKeep
	}
	switch {
	case !ok:
		return verdict{why: "there is no history yet"}
	case f.overdue > max(min(staleAfter, cmp.Or(v.Needed, staleAfter)), 3*f.forecast.Step):
		return verdict{why: fmt.Sprintf("the history ends %s ago", rough(age))}
	case len(f.forecast.Expected) == 0:
		return verdict{why: "there is too little history to forecast from"}
	case v.Observed.Seconds() < (1-gapAllowance)*v.Needed.Seconds():
		return verdict{why: fmt.Sprintf("the history covers %s, and a forecast needs %s", rough(v.Observed), rough(v.Needed))}
	case v.Coverage == 0 && v.WAPE == 0:
		return verdict{why: "there is too little history to test a forecast on"}
	case in.Confidence > 0 && v.MAPE >= in.Confidence:
		return verdict{why: fmt.Sprintf("the validation MAPE of %.1f%% is not below the confidence of %.4g%%", 100*v.MAPE, 100*in.Confidence)}
	case v.RecentCoverage < lowest:
		return verdict{outrun: true, why: fmt.Sprintf("load outran the forecast: the upper bound held only %.0f%% of the latest peaks", 100*v.RecentCoverage)}
	case v.Coverage < lowest:
		return verdict{outrun: true, why: fmt.Sprintf("the upper bound held only %.0f%% of past peaks", 100*v.Coverage)}
	}
	return verdict{trusted: true, why: fmt.Sprintf("the upper bound held %.0f%% of past peaks, with %s of history", 100*v.Coverage, rough(v.Observed))}
}

// age returns the time since the last usable sample, and false if there is none.
func (t Target) age(now time.Time) (time.Duration, bool) {
	for _, sample := range slices.Backward(t.History) {
		if !sample.Time.After(now) && !math.IsNaN(sample.Value) && !math.IsInf(sample.Value, 0) {
			return now.Sub(sample.Time), true
		}
	}
	return 0, false
}

// rough prints a duration no more finely than a person needs it.
func rough(d time.Duration) string {
	if day := 24 * time.Hour; d >= 2*day {
		return fmt.Sprintf("%d days", d.Round(day)/day)
	}
	return calendar.Brief(d.Round(time.Second))
}
