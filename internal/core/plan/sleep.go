package plan

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/planner/forecast"
	"github.com/tidetable/tidetable/schedule"
)

// sleepEdge is how long a rate may be bent by pods that go or come.
const sleepEdge = 5 * time.Minute

// forecastOptions leaves the sleep intervals out of training, since a workload with no pods shows no demand.
func (s Step) forecastOptions() forecast.Options {
	options := s.Settings.ForecastOptions()
	for _, interval := range s.Sleep.Slept(s.Now) {
		options.Ignore = append(options.Ignore, forecast.Interval{From: interval.From.Add(-sleepEdge), To: interval.To.Add(sleepEdge)})
	}
	return options
}

// Awake returns the series as they would be with pods. A template lacks the sidecars that admission adds.
func (s Step) Awake(series []Series) []Series {
	series = slices.Clone(series)
	for i, one := range series {
		if s.Sleep.Asleep && s.Last != nil && s.Last.SettingsHash == s.Settings.Hash() {
			if last, ok := s.Last.Target(one.Target.Name); ok {
				series[i].Target.Amount, series[i].Target.Request = last.Amount, last.Request
			}
		}
		if s.Settings.MayIdle && settings.IsBuiltIn(one.Target.Name) {
			series[i].History = one.History.ZeroWhile(work(series))
		}
	}
	return series
}

func work(series []Series) (histories []load.History) {
	for _, one := range series {
		if !settings.IsBuiltIn(one.Target.Name) {
			histories = append(histories, one.History)
		}
	}
	return histories
}

// clearIdleSlots asks for no pod where no named query is forecast to show work.
func clearIdleSlots(next *schedule.Schedule) {
	for slot := range next.Replicas {
		if !slices.ContainsFunc(next.Targets, func(t schedule.Target) bool {
			return !settings.IsBuiltIn(t.Name) && (slot >= len(t.Expected) || t.Expected[slot] >= decide.NoWork*t.Amount)
		}) {
			next.Replicas[slot] = 0
		}
	}
}
