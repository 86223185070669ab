package main

import (
	"math"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

func TestLastWeeksErrorIsTheGrowthSinceThen(t *testing.T) {
	// Load that grows by a quarter each week was always 80% of itself a week before.
	start := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	var samples []forecast.Sample
	for age := time.Duration(0); age < 10*day; age += 30 * time.Minute {
		cycle := 2 + math.Sin(2*math.Pi*age.Hours()/24)
		samples = append(samples, forecast.Sample{Time: start.Add(age), Value: cycle * math.Pow(1.25, float64(age)/float64(week))})
	}
	a, err := measureAccuracy("growth", samples)
	if err != nil {
		t.Fatal(err)
	}
	for h := range horizons {
		if math.Abs(a.lastWeek[h]-0.2) > 1e-9 || !(a.ours[h] > 0 && a.ours[h] < 0.2) || !(a.prophet[h] > 0 && a.prophet[h] < 0.2) {
			t.Errorf("over %s: last week %.4f, want 0.2; Tidetable %.4f and Prophet %.4f, want less", horizons[h], a.lastWeek[h], a.ours[h], a.prophet[h])
		}
	}
	if _, err := measureAccuracy("short", samples[:8*48]); err == nil {
		t.Error("8 days were accepted, and leave no origin")
	}
}
