package decide

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

// withGuard has a schedule from an hour ago, which knows so much of the guard.
func withGuard(t *testing.T, g *schedule.Guard) Policy {
	p := automatic(t, 0, "guard=latency<0.25")
	p.Schedule.PlannedAt = nine.Add(-time.Hour)
	if g != nil {
		g.Setting, p.Schedule.Targets[0].Guard = "latency<0.25", g
	}
	return p
}

// guarded runs 8 cores for an hour on pods whose guard breaks above a utilisation, and says so a minute late.
func guarded(p Policy, breaksAt float64) (counts []int32, s State) {
	s, counts = settled, []int32{9, 9, 9, 9}
	for now := nine; now.Before(nine.Add(time.Hour)); now = now.Add(interval) {
		o := using(counts[len(counts)-1], 8)
		o.GuardBroken = 8/float64(counts[len(counts)-4]) > breaksAt
		var d Decision
		d, s = Step(now, p, s, o)
		counts = append(counts, d.Replicas)
	}
	return counts[4:], s
}

func TestOnlyABreakThatLoadExplainsKeepsPods(t *testing.T) {
	for name, c := range map[string]struct {
		held, breaksAt float64
		first, last    int32
		unexplained    bool
	}{
		"it holds":                         {0.5, 0.95, 9, 9, false},
		"one step mends it":                {0.5, 0.8, 11, 11, false},
		"two steps mend it":                {0.5, 0.65, 11, 13, false},
		"it has held at this load":         {0.88, 0, 9, 9, true},
		"steps end where it has held":      {0.75, 0, 11, 9, true},
		"or when they have plainly failed": {0, 0, 11, 9, true},
	} {
		counts, s := guarded(withGuard(t, &schedule.Guard{Evidence: schedule.LowerBound, Limit: 0.9, Held: c.held}), c.breaksAt)
		if first, last := counts[0], counts[len(counts)-1]; first != c.first || last != c.last || s.Unexplained() != c.unexplained {
			t.Errorf("%s: %d replicas at once and %d in the end, unexplained %t", name, first, last, s.Unexplained())
		}
	}
}

func TestAStepEndsOnceAPlanHasSeenIt(t *testing.T) {
	p := withGuard(t, &schedule.Guard{Evidence: schedule.LowerBound, Limit: 0.9})
	step, u := Break{Guard: "latency<0.25", Load: 0.6, At: nine}, using(10, 5).Usage[0]
	if soon, later := p.Aim(nine.Add(time.Hour), step, u).Amount, p.Aim(nine.Add(longestStep), step, u).Amount; soon != 0.6 || later != 0.9 {
		t.Errorf("with no plan it aims at %g, and later at %g", soon, later)
	}
	if other := p.Aim(nine, Break{Guard: "latency<0.5", Load: 0.6, At: nine}, u).Amount; other != 0.9 {
		t.Errorf("another guard's step leaves %g", other)
	}
	p.Schedule.PlannedAt = nine.Add(10 * time.Minute)
	if got := p.Aim(p.Schedule.PlannedAt, step, u).Amount; got != 0.9 {
		t.Errorf("after a plan it aims at %g", got)
	}
}

func TestAStoredUtilizationHoldsUntilALimitIsLearnt(t *testing.T) {
	var stored Break
	if err := json.Unmarshal([]byte(`{"guard":"latency<0.25","utilization":0.55,"at":"2020-01-01T00:00:00Z"}`), &stored); err != nil {
		t.Fatal(err)
	}
	before, after, u := withGuard(t, nil), withGuard(t, &schedule.Guard{Evidence: schedule.LowerBound, Limit: 0.9}), using(10, 5).Usage[0]
	if first, then := before.Aim(nine, stored, u).Amount, after.Aim(nine, stored, u).Amount; first != 0.55 || then != 0.9 {
		t.Errorf("it aims at %g, and then at %g", first, then)
	}
}

func TestOneHighSampleDoesNotExplainABreak(t *testing.T) {
	p, s := withGuard(t, &schedule.Guard{Evidence: schedule.LowerBound, Limit: 0.9, Held: 0.8}), settled
	for i, cores := range []float64{8, 8, 8.8, 8} {
		o := using(10, cores)
		o.GuardBroken = i == 3
		_, s = Step(nine.Add(time.Duration(i)*interval), p, s, o)
	}
	if !s.Unexplained() {
		t.Errorf("it took the step %+v", s.Broke)
	}
}
