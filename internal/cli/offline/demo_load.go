package offline

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// demoDay is the Thursday that the demo replays. It is fixed, so that every run prints the same.
var demoDay = time.Date(2026, time.March, 19, 0, 0, 0, 0, time.UTC)

// demoLoad returns the cores that an invented shop uses, each minute of demoDay and the 17 days before.
func demoLoad() []forecast.Sample {
	random := rand.New(rand.NewPCG(1, 2))
	var samples []forecast.Sample
	var drift float64
	end := demoDay.AddDate(0, 0, 1)
	for at := demoDay.AddDate(0, 0, -17); !at.After(end); at = at.Add(time.Minute) {
		hour := float64(at.Hour()) + float64(at.Minute())/60
		// surge rises within two minutes, lasts, and fades.
		surge := func(start, hours, cores float64) float64 {
			return cores * min(1, max(0, (hour-start)*30)) * math.Exp(-8*max(0, hour-start-hours))
		}
		cores := 1.1 + 2.4*math.Pow(math.Sin(math.Pi*(hour-3)/24), 4) + surge(19, 0.75, 4.5)
		if day := at.Weekday(); day != time.Saturday && day != time.Sunday {
			cores += surge(9, 1.25, 3.5) + surge(12.5, 0.5, 4)
		}
		// No history foretells this one, so live usage has to catch it.
		if !at.Before(demoDay) {
			cores += surge(16, 0.25, 2.5)
		}
		drift = 0.97*drift + 0.008*random.NormFloat64()
		samples = append(samples, forecast.Sample{Time: at, Value: cores * (1 + drift + 0.015*random.NormFloat64())})
	}
	return samples
}
