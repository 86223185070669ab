package decide

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

const interval = 15 * time.Second

var nine = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

func policy(t rapid.TB, pairs ...string) Policy {
	s, err := settings.FromPairs(append([]string{"enabled=true", "application-time-to-start=3m"}, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return Policy{Settings: s}
}

// timetable has slots of 5 minutes from nine.
func timetable(replicas ...int32) *schedule.Schedule {
	return &schedule.Schedule{
		Trusted: true, Start: nine, Step: schedule.Duration{Duration: 5 * time.Minute}, Replicas: replicas,
		Targets: []schedule.Target{{Name: settings.CPU, Amount: 0.7, Request: 1}},
	}
}

func using(replicas int32, cores float64) Observation {
	return Observation{Replicas: replicas, Seen: load.Seen{Usage: []load.Usage{
		{Target: settings.CPU, Amount: 0.7, Request: 1, Total: cores, Pods: float64(replicas), Known: true},
	}}}
}

// settled is the state of an applier that has long been running, and remembers no need.
var settled = State{holds: holds{started: true}}

func TestOneTick(t *testing.T) {
	edit := func(o Observation, change func(*Observation)) Observation {
		change(&o)
		return o
	}
	untrusted, outrun, resized := timetable(9), timetable(9), timetable(2)
	untrusted.Trusted, outrun.Trusted, outrun.Outrun, resized.Targets[0].Request = false, false, true, 2
	for name, c := range map[string]struct {
		pairs    []string
		schedule *schedule.Schedule
		after    time.Duration
		o        Observation
		replicas int32
		reason   Reason
	}{
		"a rise begins one lookahead early":             {schedule: timetable(2, 8), after: 2 * time.Minute, o: using(2, 1), replicas: 8, reason: Scheduled},
		"and no earlier":                                {schedule: timetable(2, 8), after: 119 * time.Second, o: using(2, 1), replicas: 2, reason: Scheduled},
		"a fall is never early":                         {schedule: timetable(8, 2), after: 299 * time.Second, o: using(8, 1), replicas: 8, reason: Scheduled},
		"the up limit spares a schedule":                {schedule: timetable(40), o: using(2, 1), replicas: 40, reason: Scheduled},
		"live usage is a floor":                         {schedule: timetable(2), o: using(4, 4), replicas: 6, reason: LiveUsage},
		"the up limit binds live usage":                 {o: using(5, 50), replicas: 10, reason: ScaleUpLimit},
		"tolerance damps live usage":                    {o: using(10, 7.5), replicas: 10, reason: WithinTolerance},
		"tolerance spares a scheduled rise":             {schedule: timetable(21), o: using(20, 14), replicas: 21, reason: Scheduled},
		"tolerance spares a scheduled fall":             {schedule: timetable(19), o: using(20, 13), replicas: 19, reason: Scheduled},
		"an untrusted schedule is not used":             {pairs: []string{"default-replicas=3"}, schedule: untrusted, o: using(5, 0.1), replicas: 3, reason: DefaultReplicas},
		"nor an expired one":                            {pairs: []string{"default-replicas=3"}, schedule: timetable(9), after: time.Hour, o: using(5, 0.1), replicas: 3, reason: DefaultReplicas},
		"trust lost in a surge takes no pod":            {schedule: outrun, o: using(9, 3), replicas: 9, reason: Scheduled},
		"the down limit":                                {pairs: []string{"scale-down-limit=2/1m"}, o: using(9, 0.1), replicas: 7, reason: ScaleDownLimit},
		"no fall at all":                                {pairs: []string{"scale-down-limit=disabled"}, o: using(9, 0.1), replicas: 9, reason: ScaleDownLimit},
		"other requests hold":                           {schedule: resized, o: using(5, 0.1), replicas: 5, reason: RequestsChanged},
		"pods that left are not lost load":              {o: edit(using(4, 1.3), func(o *Observation) { o.Usage[0].Unshown = 2 }), replicas: 3, reason: ScaleDownDelay},
		"nor a cause to rise":                           {o: edit(using(2, 1.3), func(o *Observation) { o.Usage[0].Unshown = 6 }), replicas: 2, reason: LiveUsage},
		"NaN is not zero":                               {o: using(5, math.NaN()), replicas: 5, reason: UsageUnknown},
		"partial usage may still raise":                 {o: edit(using(2, 2.7), func(o *Observation) { o.Usage[0].Known = false }), replicas: 4, reason: LiveUsage},
		"throttled pods need more":                      {pairs: []string{"tolerance=50%"}, o: edit(using(5, 3.5), func(o *Observation) { o.Usage[0].Limit = 0.7 }), replicas: 8, reason: LiveUsage},
		"a window gets the lookahead":                   {pairs: []string{"windows=weekdays 09:03 for 1h, at least 7"}, o: using(1, 0.1), replicas: 7, reason: Window},
		"a multiplier keeps to its window":              {pairs: []string{"windows=2026-03-02 09:05 for 5m, x3"}, schedule: timetable(5, 2), after: 4 * time.Minute, o: using(5, 1), replicas: 6, reason: Window},
		"pods over their target keep those that wait":   {o: edit(using(10, 1.6), func(o *Observation) { o.Usage[0].Pods = 2 }), replicas: 10, reason: Overloaded},
		"idle unready pods hide no overload":            {o: edit(using(10, 1.6), func(o *Observation) { o.Usage[0].Lapsed = 8 }), replicas: 10, reason: Overloaded},
		"failing pods are no capacity":                  {o: edit(using(10, 7), func(o *Observation) { o.Failing, o.Lost, o.Usage[0].Pods = true, 3, 7 }), replicas: 13, reason: PodsFailing},
		"nor is tolerance added to them":                {o: edit(using(13, 7.2), func(o *Observation) { o.Failing, o.Lost, o.Usage[0].Pods = true, 3, 10 }), replicas: 13, reason: PodsFailing},
		"pods of mixed sizes are no change of requests": {schedule: resized, o: edit(using(5, 0.1), func(o *Observation) { o.Usage[0].Mixed = true }), replicas: 2, reason: Scheduled},
		"a maximum that nobody set only stops a rise":   {o: using(300, 280), replicas: 300, reason: AtMaximum},
		"one that was set lowers the count":             {pairs: []string{"max-replicas=100"}, o: using(300, 280), replicas: 100, reason: AtMaximum},
		"an HPA's bounds replace ours": {pairs: []string{"max-replicas=3"}, schedule: timetable(12),
			o: edit(using(4, 40), func(o *Observation) { o.HPA = &HPA{Min: 2, Floor: 2, Max: 8} }), replicas: 8, reason: AtMaximum},
	} {
		p := policy(t, c.pairs...)
		p.Schedule = c.schedule
		if d, _ := Step(nine.Add(c.after), p, settled, c.o); d.Replicas != c.replicas || d.Reason != c.reason || !d.Write {
			t.Errorf("%s: got %+v, want %d for %s", name, d, c.replicas, c.reason)
		}
	}
}

// firstFall runs from a state at 8 replicas, and returns when the count first falls.
func firstFall(p Policy, s State, observe func(time.Duration) Observation) time.Duration {
	for elapsed := time.Duration(0); elapsed < 2*time.Hour; elapsed += interval {
		var d Decision
		if d, s = Step(nine.Add(elapsed), p, s, observe(elapsed)); d.Replicas < 8 {
			return elapsed
		}
	}
	return -1
}

func TestAFallWaitsAFullWindow(t *testing.T) {
	idle := using(8, 0.5)
	until := func(end time.Duration, o Observation) func(time.Duration) Observation {
		return func(elapsed time.Duration) Observation {
			if elapsed <= end {
				return o
			}
			return idle
		}
	}
	during := func(end time.Duration, change func(*Observation)) func(time.Duration) Observation {
		return func(elapsed time.Duration) Observation {
			o := until(time.Minute, using(8, 5.5))(elapsed)
			if elapsed <= end {
				change(&o)
			}
			return o
		}
	}
	failing, rolling := func(o *Observation) { o.Failing = true }, func(o *Observation) { o.RollingOut = true }
	throttled := using(8, 2)
	throttled.Usage[0].Pods, throttled.Usage[0].Limit = 2, 1
	for name, c := range map[string]struct {
		state   State
		observe func(time.Duration) Observation
		want    time.Duration
	}{
		"after a restart":          {State{}, until(0, idle), 5 * time.Minute},
		"after the last need":      {settled, until(time.Minute, using(8, 5.5)), 6 * time.Minute},
		"after unknown usage":      {settled, until(10*time.Minute, Observation{Replicas: 8}), 15 * time.Minute},
		"after one lost scrape":    {settled, until(0, Observation{Replicas: 8}), interval},
		"after a minute of them":   {settled, until(time.Minute, Observation{Replicas: 8}), 2 * time.Minute},
		"after failing pods":       {settled, during(10*time.Minute, failing), 15 * time.Minute},
		"while pods fail for ever": {settled, during(time.Hour, failing), 31 * time.Minute},
		"in a rollout without end": {settled, during(time.Hour, rolling), 31 * time.Minute},
		"after a restart in one":   {State{}, func(time.Duration) Observation { return during(time.Hour, rolling)(time.Hour) }, 30 * time.Minute},
		"after throttled pods":     {settled, until(time.Hour, throttled), 65 * time.Minute},
		"after a pause":            {State{holds: settled.holds, idle: true}, until(0, idle), 5 * time.Minute},
		"after a scale-up by hand": {State{holds: settled.holds, count: 1}, until(0, idle), 5 * time.Minute},
	} {
		if got := firstFall(policy(t), c.state, c.observe); got != c.want {
			t.Errorf("%s: it fell after %s, want %s", name, got, c.want)
		}
	}
}

func TestLateUsagePutsOffAScheduledFallOnlyBeyondTolerance(t *testing.T) {
	p := policy(t, "scale-down-delay=0s")
	p.Schedule = timetable(8, 5, 5, 5)
	for name, c := range map[string]struct {
		// needs is the replicas' worth of usage from a time on. Before that it is 7.
		needs      float64
		from, want time.Duration
	}{
		"within tolerance of the lower count": {5.4, 0, 5 * time.Minute},
		"and some ticks late":                 {5.4, 330 * time.Second, 330 * time.Second},
		"beyond tolerance":                    {5.6, 0, -1},
		"too late to be the fall's own lag":   {5.4, 7 * time.Minute, -1},
	} {
		s, replicas, reached := settled, int32(8), time.Duration(-1)
		for elapsed := time.Duration(0); elapsed < 15*time.Minute && reached < 0; elapsed += interval {
			needs := 7.0
			if elapsed >= c.from {
				needs = c.needs
			}
			var d Decision
			d, s = Step(nine.Add(elapsed), p, s, using(replicas, 0.7*needs))
			if replicas = d.Replicas; replicas == 5 {
				reached = elapsed
			}
		}
		if reached != c.want {
			t.Errorf("%s: the scheduled count was reached after %s, want %s", name, reached, c.want)
		}
	}
}

func TestAnApplyIsUndoneButNotAScaleByHand(t *testing.T) {
	o := using(1, 0.1)
	if d, _ := Step(nine, policy(t), Resume(30, nil), o); d.Replicas != 1 {
		t.Errorf("after kubectl scale: %+v", d)
	}
	o.Applied = true
	if d, _ := Step(nine, policy(t), Resume(30, nil), o); d.Replicas != 30 || d.Reason != Restored {
		t.Errorf("after an apply: %+v", d)
	}
}

func TestNextRiseIsOneLookaheadBeforeAHigherSlot(t *testing.T) {
	p := policy(t)
	p.Schedule = timetable(4, 2, 2, 6)
	if at, ok := p.NextRise(nine, nine.Add(time.Hour)); !ok || at.Sub(nine) != 12*time.Minute {
		t.Errorf("got %s, %t", at, ok)
	}
	if at, ok := p.NextRise(nine, nine.Add(time.Minute)); ok || at.Sub(nine) != time.Minute {
		t.Errorf("with none in reach, got %s, %t", at, ok)
	}
}

func TestHandBack(t *testing.T) {
	for current, want := range map[int32]int32{0: 0, 1: 5, 9: 9} {
		if got := (ScaleRules{}).HandBack(current, 5, false); got != want {
			t.Errorf("from %d: got %d, want %d", current, got, want)
		}
	}
}

func TestALookaheadThatNoPodCouldTeachIsIgnored(t *testing.T) {
	p := policy(t, "application-time-to-start=auto")
	p.Schedule, p.TimeToStart = timetable(1), 40*time.Second
	p.Schedule.TimeToStart.Duration = 24 * time.Hour
	if got := p.Lookahead(); got != 40*time.Second {
		t.Errorf("got %s", got)
	}
}

func TestAHoldIsReportedOnceItPassesHalfAnHour(t *testing.T) {
	s, p := settled, policy(t)
	for elapsed := time.Duration(0); elapsed < time.Hour; elapsed += interval {
		o, want := using(8, 0.5), Reason("")
		// The cause comes and goes, and never for long enough to let the count fall.
		o.Usage[0].Known = elapsed%(4*time.Minute) >= 3*time.Minute || elapsed > 38*time.Minute
		if elapsed >= LongHold && elapsed < 40*time.Minute {
			want = UsageUnknown
		}
		if _, s = Step(nine.Add(elapsed), p, s, o); s.HeldTooLong() != want {
			t.Fatalf("after %s: got %q, want %q", elapsed, s.HeldTooLong(), want)
		}
	}
}

func TestAWrongGuessAtAHeapLowersTheCountByStepsOnly(t *testing.T) {
	p, o := policy(t), using(14, 0.1)
	o.Usage = append(o.Usage, load.Usage{Target: settings.Memory, Amount: 0.7, Request: 1, Total: 9.6, Pods: 14, Known: true})
	_, s := Step(nine, p, State{}, o)
	if d, _ := Step(nine.Add(time.Hour), p, s, o); d.Replicas != 10 {
		t.Errorf("got %+v, want the 10 pods whose requests hold it", d)
	}
}
