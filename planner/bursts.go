package planner

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

const (
	burstStep = 30 * time.Minute
	stepsADay = int64(24 * time.Hour / burstStep)
	// A burst may come this many steps earlier or later than on another day.
	burstReach = 3
	burstDays  = 14
)

// bursts holds the highest load near each half-hour, by its number in Unix time. It is nil until there are days of them.
type bursts map[int64]float64

func burstNumber(t time.Time) int64 { return t.Unix() / int64(burstStep/time.Second) }

func newBursts(history []forecast.Sample, now time.Time) bursts {
	if len(history) == 0 || now.Sub(history[0].Time) < 3*24*time.Hour {
		return nil
	}
	first := burstNumber(now) - (burstDays+8)*stepsADay
	peaks := make([]float64, burstNumber(now)-first+1)
	for _, sample := range history {
		if i := burstNumber(sample.Time) - first; i >= 0 && !sample.Time.After(now) && sample.Value > peaks[i] && !math.IsInf(sample.Value, 1) {
			peaks[i] = sample.Value
		}
	}
	b := make(bursts, len(peaks))
	for i := range peaks {
		b[first+int64(i)] = slices.Max(peaks[max(0, i-burstReach):min(i+burstReach+1, len(peaks))])
	}
	return b
}

// over returns, for each slot, the load that came near its hour on at least two earlier days. One burst is no habit.
func (b bursts) over(start time.Time, step time.Duration, slots int) []float64 {
	floors, last := make([]float64, slots), int64(math.MinInt64)
	var highest, second float64
	for i := range floors {
		if number := burstNumber(start.Add(time.Duration(i) * step)); number != last {
			last, highest, second = number, 0, 0
			for day := int64(1); day <= burstDays; day++ {
				peak := b[number-day*stepsADay]
				highest, second = max(highest, peak), max(second, min(highest, peak))
			}
		}
		floors[i] = second
	}
	return floors
}
