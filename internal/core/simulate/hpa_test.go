package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// A reading is what the controller sees for some ticks: total cores, of pods that request one each.
type reading struct {
	ticks    int
	cores    float64
	starting int32
	// want is the count after the last of them.
	want int32
}

func TestHPAFollowsKubernetes(t *testing.T) {
	unknown := math.NaN()
	noWindow := func(a *Autoscaler) { a.Down.Stabilisation = 0 }
	for name, test := range map[string]struct {
		edit     func(*Autoscaler)
		replicas int32
		readings []reading
	}{
		"usage over the target is rounded up":       {nil, 10, []reading{{1, 6.1, 0, 13}}},
		"10% over the target is tolerated":          {nil, 10, []reading{{1, 5.5, 0, 10}, {1, 5.6, 0, 12}}},
		"10% under the target is tolerated":         {noWindow, 10, []reading{{1, 4.5, 0, 10}, {1, 4.4, 0, 9}}},
		"utilisation is cut to a whole percentage":  {nil, 100, []reading{{1, 55.9, 0, 100}, {1, 60.9, 0, 120}}},
		"a rise is 4 pods or double":                {nil, 1, []reading{{1, 50, 0, 5}, {1, 50, 0, 10}, {1, 50, 0, 20}}},
		"without behavior a rise is to 4 or double": {func(a *Autoscaler) { a.NoBehavior = true }, 1, []reading{{1, 50, 0, 4}, {1, 50, 0, 8}}},
		"a fall waits for 5 minutes":                {nil, 10, []reading{{1, 5, 0, 10}, {4, 4, 0, 10}, {15, 1, 0, 10}, {1, 1, 0, 8}, {4, 1, 0, 2}}},
		"a new controller does not fall at once":    {nil, 10, []reading{{20, 1, 0, 10}, {1, 1, 0, 2}}},
		"starting pods count as idle in a rise":     {nil, 10, []reading{{1, 5.4, 5, 10}, {1, 6, 5, 12}}},
		"starting pods never turn a rise to a fall": {noWindow, 10, []reading{{1, 3, 5, 10}}},
		"starting pods stay out of a fall":          {noWindow, 10, []reading{{1, 2.4, 5, 10}, {1, 2, 5, 4}}},
		"unknown usage changes nothing":             {nil, 10, []reading{{40, unknown, 0, 10}, {1, 1, 0, 2}}},
		"the bounds hold":                           {func(a *Autoscaler) { a.Min, a.Max = 4, 12 }, 10, []reading{{1, 50, 0, 12}, {21, 0, 0, 4}}},
		"a raised minimum skips metrics and limits": {func(a *Autoscaler) { a.Min = 30 }, 2, []reading{{1, unknown, 0, 30}}},
		"a target may be an amount": {func(a *Autoscaler) { a.Targets = []settings.Target{{Name: "cpu", Amount: 0.25}} },
			10, []reading{{1, 3.001, 0, 13}}},
		"tolerance may differ by direction": {func(a *Autoscaler) { a.Up.Tolerance, a.Down.Stabilisation = 0.01, 0 },
			10, []reading{{1, 4.5, 0, 10}, {1, 5.1, 0, 11}}},
		"a rise may be stabilised": {func(a *Autoscaler) { a.Up.Stabilisation = time.Minute }, 10, []reading{{4, 8, 0, 10}, {1, 8, 0, 16}}},
		"a limit spans its period": {func(a *Autoscaler) { a.Up.Limits = []settings.Limit{{Pods: 2, Period: time.Minute}} },
			10, []reading{{1, 50, 0, 12}, {3, 50, 0, 12}, {1, 50, 0, 14}}},
		"the smaller limit may be chosen": {func(a *Autoscaler) { a.Up.Cautious = true }, 10, []reading{{1, 50, 0, 14}}},
		"a fall by percent rounds down": {func(a *Autoscaler) {
			a.Down = Rules{Limits: []settings.Limit{{Share: 0.1, Period: time.Minute}}}
		}, 72, []reading{{4, 5, 0, 64}, {1, 5, 0, 57}}},
		"a fall may be disabled": {func(a *Autoscaler) { a.Down.Disabled = true }, 10, []reading{{40, 1, 0, 10}}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := NewAutoscaler(1, 1000, []settings.Target{{Name: "cpu", Share: 0.5}})
			if test.edit != nil {
				test.edit(&spec)
			}
			controller, now, replicas := HPA{Autoscaler: spec}, monday, test.replicas
			for i, r := range test.readings {
				for range r.ticks {
					now = now.Add(Tick)
					replicas = controller.Scale(now, replicas, []Metric{{Usage: r.cores, Request: 1, Pods: replicas - r.starting, Unready: r.starting}})
				}
				if replicas != r.want {
					t.Fatalf("after reading %d there are %d replicas, want %d", i+1, replicas, r.want)
				}
			}
		})
	}
}

func TestHPATakesTheLargestMetricAndOnlyRisesWhileOneIsMissing(t *testing.T) {
	spec := NewAutoscaler(1, 100, []settings.Target{{Name: "cpu", Share: 0.5}, {Name: "memory", Share: 0.5}})
	spec.Down.Stabilisation = 0
	var got []int32
	for _, usage := range [][]float64{{2, 4}, {2, math.NaN()}, {7, math.NaN()}} {
		controller := HPA{Autoscaler: spec}
		got = append(got, controller.Scale(monday, 10, []Metric{{Usage: usage[0], Request: 1, Pods: 10}, {Usage: usage[1], Request: 1, Pods: 10}}))
	}
	if want := []int32{8, 10, 14}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHPACountsAPodWithNoSampleAgainstTheChange(t *testing.T) {
	spec := NewAutoscaler(1, 100, []settings.Target{{Name: "cpu", Share: 0.5}})
	spec.Down.Stabilisation = 0
	for usage, want := range map[float64]int32{1: 6, 3.4: 10, 4.8: 10, 7: 14} {
		controller := HPA{Autoscaler: spec}
		if got := controller.Scale(monday, 10, []Metric{{Usage: usage, Request: 1, Pods: 8, Missing: 2}}); got != want {
			t.Errorf("at %g cores: got %d, want %d", usage, got, want)
		}
	}
}
