package load

import (
	"fmt"
	"math"
	"testing"
	"time"
)

func TestDoubledPodsAreNoLoad(t *testing.T) {
	type set struct {
		pods int
		each float64
	}
	// Alone, 10 pods would use 7 cores: 5 of load, and 0.2 each.
	for name, sets := range map[string][]set{
		"no update":            {{10, 0.7}},
		"an idle preview":      {{10, 0.7}, {10, 0.2}},
		"one preview pod":      {{10, 0.7}, {1, 0.2}},
		"a canary at half":     {{10, 0.45}, {5, 0.7}},
		"a canary at the full": {{10, 0.2}, {10, 0.7}},
	} {
		now := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
		reading := &Reading{At: now, Scrape: time.Second, Pods: map[string]PodUsage{}}
		var pods Pods
		for template, s := range sets {
			for i := range s.pods {
				pods = append(pods, Pod{Name: fmt.Sprint(template, "-", i), Template: fmt.Sprint(template), Ready: true})
				reading.Pods[pods[len(pods)-1].Name] = PodUsage{Total: s.each}
			}
		}
		seen := (&Observer{Doubles: true}).Observe(now, 10, pods, time.Minute, []Measured{{Usage{Target: "cpu"}, reading}})
		if u := seen.Usage[0]; math.Abs(u.Total-7) > 1e-9 || u.Pods != 10 || !u.Known {
			t.Errorf("%s: got %+v, want 7 cores on 10 pods", name, u)
		}
	}
}
