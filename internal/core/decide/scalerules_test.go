package decide

import (
	"slices"
	"testing"
	"time"
)

func TestPodsThatStartInTurnAreAskedForOneStartApart(t *testing.T) {
	scheduled, windowed := policy(t), policy(t, "default-replicas=2", "windows=daily 09:20 for 1h, at least 6")
	scheduled.Schedule = timetable(2, 2, 2, 2, 6, 6)
	for name, p := range map[string]Policy{"a schedule": scheduled, "a window": windowed} {
		p.ScaleRules = ScaleRules{InTurn: true, Pause: time.Minute}
		var rises []time.Duration
		for now, count := nine, int32(2); ; {
			next, ok := p.NextRise(now, nine.Add(20*time.Minute))
			if !ok {
				break
			}
			before := p.Preview(next.Add(-time.Second), nil).Replicas
			if after := p.Preview(next, nil).Replicas; after > before {
				count++
				if after != count {
					t.Errorf("%s: at %s it asks for %d, want %d", name, next, after, count)
				}
				rises = append(rises, next.Sub(nine))
			}
			now = next
		}
		// Each takes 3 minutes to start, and the next waits one more.
		if want := []time.Duration{5 * time.Minute, 9 * time.Minute, 13 * time.Minute, 17 * time.Minute}; !slices.Equal(rises, want) {
			t.Errorf("%s: it rises after %v, want %v", name, rises, want)
		}
	}
}

func TestNothingLowersACountThatMustNotFall(t *testing.T) {
	for name, edit := range map[string]func(*Policy){
		"idleness":  func(*Policy) {},
		"a pin":     func(p *Policy) { p.Pin = 2 },
		"a maximum": func(p *Policy) { *p = policy(t, "max-replicas=3") },
	} {
		p := policy(t)
		edit(&p)
		p.ScaleRules.NeverScaleDown = KeepsVolumes
		if d, _ := Step(nine, p, settled, using(5, 0.1)); d.Replicas != 5 || d.Reason != KeepsVolumes {
			t.Errorf("%s: got %+v", name, d)
		}
	}
	p := policy(t)
	p.ScaleRules.NeverScaleDown = KeepsVolumes
	if d, _ := Step(nine, p, settled, using(5, 5.6)); d.Replicas != 8 {
		t.Errorf("it did not rise: %+v", d)
	}
}

func TestNumberedPodsThatFailOutlastAFall(t *testing.T) {
	p, o := policy(t, "scale-down-delay=0s"), using(10, 1.4)
	p.ScaleRules.Numbered, o.Lost, o.Usage[0].Pods = true, 2, 8
	if d, _ := Step(nine, p, settled, o); d.Replicas != 4 {
		t.Errorf("got %+v, want 2 that serve and 2 that fail", d)
	}
}

func TestAHandBackIsDueOnceNoPauseStands(t *testing.T) {
	for _, leaving := range []string{"enabled=false", "mode=observe"} {
		p := policy(t, leaving)
		for _, c := range []struct{ owed, paused, want bool }{{true, false, true}, {true, true, false}, {false, false, false}} {
			p.Owed, p.Paused = c.owed, c.paused
			if d, _ := Step(nine, p, settled, using(2, 1)); d.HandBack != c.want || d.Write || p.HandBackWaits() != c.paused {
				t.Errorf("%s, %+v: got %+v", leaving, c, d)
			}
		}
	}
}

func TestThePeakAheadKeepsToAPinWhileItLasts(t *testing.T) {
	p := policy(t)
	p.Schedule, p.Pin, p.PinUntil = timetable(2, 12, 2, 2, 6, 2), 3, nine.Add(15*time.Minute)
	for minutes, want := range map[time.Duration]int32{14: 3, 30: 6} {
		if got := p.PeakBetween(nine, nine.Add(minutes*time.Minute), nil); got != want {
			t.Errorf("within %d minutes: got %d, want %d", minutes, got, want)
		}
	}
}

func TestSparesDoNotClimbPastTheUpLimit(t *testing.T) {
	p, o, s := policy(t), using(10, 70), settled
	o.Failing, o.Lost, o.Usage[0].Pods = true, 1, 9
	for range 5 {
		var d Decision
		d, s = Step(nine, p, s, o)
		o.Replicas = d.Replicas
	}
	if o.Replicas != 20 {
		t.Errorf("ticks at one time took 10 replicas to %d, want 20", o.Replicas)
	}
}

func TestUnderAnHPALiveUsageCountsWhilePodsFail(t *testing.T) {
	o := using(10, 8.4)
	o.HPA, o.Usage[0].Pods = &HPA{Min: 1, Floor: 10, Max: 50}, 6
	for failing, want := range map[bool]int32{false: 0, true: 12} {
		o.Failing = failing
		if d, _ := Step(nine, policy(t), settled, o); d.Live != want {
			t.Errorf("failing %t: got %+v", failing, d)
		}
	}
}
