package backtest

import (
	"math"
	"testing"
	"time"
)

// The planner chooses the headroom of cpu=auto by the fast replay of the last week, and the backtest runs tick.Step.
func TestTheFastReplayExpectsTheCountThatStepRuns(t *testing.T) {
	wave := func(age time.Duration) float64 { return 8 + 5*math.Sin(2*math.Pi*float64(age)/float64(day)) }
	for _, setting := range []string{
		"min-replicas=1", "min-replicas=20", "max-replicas=8", "scale-down-delay=30m",
		"windows=daily 08:00 for 12h, at least 25", "windows=daily 08:00 for 12h, x2", "windows=daily 02:00 for 8h, at most 4",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			sc := scenario(t, wave, "targets=cpu=auto", "default-replicas=8", "train-evaluate-period=3h", setting)
			sc.Last, sc.Brief, sc.Measures[0].Samples = day, true, samples(9*day, 5*time.Minute, wave)
			r := run(t, sc)
			expected, ran := r.Plans[len(r.Plans)-1].Targets[0].Auto.Replayed.Replicas, r.Outcome(Tidetable).PodHours/24
			if math.Abs(expected-ran) > 0.04*ran {
				t.Errorf("the replay expects %.2f pods, and %.2f ran", expected, ran)
			}
		})
	}
}
