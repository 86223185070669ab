package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

func TestLargestTargetWinsEachSlot(t *testing.T) {
	in := office(time.UTC).input(monday, 7*day, 0.01)
	in.Targets = append(in.Targets, Target{
		Name: "memory", Amount: 800, Request: 1000, FixedPart: 300, History: flat(2300).sampled(monday, 7*day, time.Hour, 0.01),
	})
	s := mustPlan(t, in)
	want := []schedule.Change{
		{At: monday, Replicas: 5, Target: "memory"},
		{At: monday.Add(9 * time.Hour), Replicas: 10, Target: "cpu"},
		{At: monday.Add(17 * time.Hour), Replicas: 5, Target: "memory"},
	}
	if got := s.Changes(); !s.Trusted || s.Step.Duration != 5*time.Minute || len(got) < 3 || !slices.Equal(got[:3], want) {
		t.Errorf("got %v in steps of %s: %s", got, s.Step, s.Why)
	}
}

func TestReplanKeepsTheCountInForce(t *testing.T) {
	in := flat(20.6).input(monday, 7*day, 0.01)
	wantCount(t, mustPlan(t, in), monday, 30)
	for _, c := range []struct {
		trusted      bool
		before, want int32
	}{{true, 31, 31}, {true, 29, 30}, {true, 40, 30}, {false, 31, 30}} {
		in.Previous = &schedule.Schedule{Trusted: c.trusted, Start: monday, Step: schedule.Duration{Duration: time.Hour}, Replicas: []int32{c.before}}
		wantCount(t, mustPlan(t, in), monday, c.want)
	}
}
