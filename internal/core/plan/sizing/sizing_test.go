package sizing

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

func TestCount(t *testing.T) {
	for name, c := range map[string]struct {
		target          schedule.Target
		expected, upper float64
		want            float64
	}{
		"the expected load runs at the target": {schedule.Target{Amount: 0.7, Request: 1}, 7, 8, 10},
		"the bound fits in the requests":       {schedule.Target{Amount: 0.7, Request: 1}, 7, 14.2, 15},
		"the fixed part takes room":            {schedule.Target{Amount: 0.7, Request: 1, FixedPart: 0.2}, 7, 8, 14},
		"a discount shrinks the margin":        {schedule.Target{Amount: 0.7, Request: 1, Discount: 0.5}, 7, 21, 14},
		"rounding error buys no pod":           {schedule.Target{Amount: 0.1, Request: 1}, 0.30000000001, 1, 3},
	} {
		if got := Count(c.target, c.expected, c.upper); got != c.want {
			t.Errorf("%s: got %g, want %g", name, got, c.want)
		}
	}
}

func TestSteady(t *testing.T) {
	times := func(n int, count int32) []int32 { return slices.Repeat([]int32{count}, n) }
	for name, c := range map[string]struct {
		held         int32
		counts, want []int32
	}{
		"a short dip is bridged":          {0, []int32{10, 2, 10}, []int32{10, 10, 10}},
		"a deep one is not":               {0, []int32{10, 2, 2, 10}, []int32{10, 2, 2, 10}},
		"a shallow one is":                {10, append(times(14, 9), 10), times(15, 10)},
		"until it lasts":                  {10, append(times(15, 9), 10), append(times(15, 9), 10)},
		"a slow climb takes fewer steps":  {19, []int32{20, 21, 22, 23, 60}, []int32{23, 23, 23, 23, 60}},
		"a sharp rise does not come soon": {0, []int32{2, 10}, []int32{2, 10}},
	} {
		steady(c.counts, c.held, 5*time.Minute)
		if !slices.Equal(c.counts, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.counts, c.want)
		}
	}
}

// The backtest relies on the reach, to keep only the start of each plan.
func TestSteadyNeverLowersACountNorLooksPastItsReach(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		needs, level := make([]int32, 100), random.Int32N(200)
		for i := range needs {
			level = max(0, level+random.Int32N(5)-2)
			needs[i] = level
		}
		whole, start := slices.Clone(needs), slices.Clone(needs[:10+payBackSlots])
		steady(whole, level, time.Minute)
		steady(start, level, time.Minute)
		for i, count := range whole {
			if count < needs[i] || i < 10 && count != start[i] {
				t.Fatalf("slot %d needs %d and gets %d; from a shorter forecast the counts are %v", i, needs[i], count, start)
			}
		}
	}
}

func TestARippleOfSecondsBuysNoPod(t *testing.T) {
	for name, c := range map[string]struct {
		step  time.Duration
		crest []float64
		want  int32
	}{
		"a slight, brief excess":    {5 * time.Second, []float64{2.85, 2.9, 2.85}, 4},
		"one that lasts":            {5 * time.Second, slices.Repeat([]float64{2.85}, 8), 5},
		"one that is high":          {5 * time.Second, []float64{3}, 5},
		"one in a slot of a minute": {time.Minute, []float64{2.85}, 5},
	} {
		level := slices.Repeat([]float64{2.75}, 20)
		load := slices.Concat(level, c.crest, level)
		s := schedule.Schedule{Step: schedule.Duration{Duration: c.step}, Targets: []schedule.Target{{Amount: 0.7, Request: 1, Expected: load, Upper: load}}}
		Size(&s, nil)
		if slices.Max(s.Replicas) != c.want || slices.Min(s.Replicas) != 4 {
			t.Errorf("%s: got %v, want a peak of %d", name, s.Replicas, c.want)
		}
	}
}
