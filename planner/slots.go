package planner

import (
	"time"

	"github.com/tidetable/tidetable/schedule"
)

// lay puts the forecasts on the schedule's slots, at the finest step of any target and as far as all of them reach.
func lay(s *schedule.Schedule, fits []fitted) {
	finest, end := fits[0].forecast, fits[0].end()
	for _, fit := range fits {
		if len(fit.forecast.Expected) == 0 {
			return
		}
		if fit.forecast.Step < finest.Step {
			finest = fit.forecast
		}
		if fit.end().Before(end) {
			end = fit.end()
		}
	}
	s.Start, s.Step.Duration = finest.Start, finest.Step
	slots := int(end.Sub(s.Start) / finest.Step)
	for n, fit := range fits {
		s.Targets[n].Expected, s.Targets[n].Upper = fit.onto(s, slots, fit.forecast.Expected), fit.onto(s, slots, fit.forecast.Upper)
	}
}

func (f fitted) end() time.Time {
	return f.forecast.Start.Add(time.Duration(len(f.forecast.Expected)) * f.forecast.Step)
}

// onto gives each of the schedule's slots the higher of the forecast's values at its two ends.
func (f fitted) onto(s *schedule.Schedule, slots int, values []float64) []float64 {
	at := func(t time.Time) float64 { return values[max(0, t.Sub(f.forecast.Start)/f.forecast.Step)] }
	out := make([]float64, slots)
	for i := range out {
		out[i] = max(at(s.SlotStart(i)), at(s.SlotStart(i+1).Add(-1)))
	}
	return out
}
