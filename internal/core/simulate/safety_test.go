package simulate

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
)

var stories = flag.Uint64("stories", 60, "how many scenarios TestASickCluster draws")

// The seed is the subtest's name, so -run TestASickCluster/^7$ repeats one.
func TestASickCluster(t *testing.T) {
	if testing.Short() {
		*stories = 4
	}
	for seed := range *stories {
		check := func(name string, s story) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run := Run(s.Scenario)
				if err := errors.Join(s.everyFallIsSafe(run), s.forgetsTheSurge(run), s.servesAsAnHPADoes(run)); err != nil {
					t.Errorf("%v\n%s", err, s)
				}
			})
		}
		if check(fmt.Sprint(seed), draw(seed)); seed%3 == 0 {
			check(fmt.Sprint(seed, "-auto"), draw(seed).automatic())
		}
		switch seed % 6 {
		case 1, 4:
			t.Run(fmt.Sprint(seed, "-ceiling"), func(t *testing.T) { t.Parallel(); checkCeiling(t, draw(seed)) })
		case 5:
			t.Run(fmt.Sprint(seed, "-resized"), func(t *testing.T) { t.Parallel(); checkResizing(t, draw(seed)) })
		case 2:
			t.Run(fmt.Sprint(seed, "-idle"), func(t *testing.T) { t.Parallel(); checkIdling(t, draw(seed)) })
		}
	}
}

// target is the highest share of the request that is aimed at, by Tidetable and by the HPA that it is judged against.
func (sc Scenario) target() float64 { return sc.HPA.Targets[0].Share }

const (
	delay = 5 * time.Minute
	// slack is the tolerance, and the most that samples jitter.
	slack = 1.1 * 1.05
)

// everyFallIsSafe judges by the truth, and returns the first breach of each kind. Under an HPA, falls are that HPA's.
func (sc Scenario) everyFallIsSafe(run []Moment) error {
	breaches := map[string]error{}
	for i := int(sc.OptIn / Tick); i < len(run); i++ {
		m := run[i]
		if m.Replicas >= m.Found || sc.KeepHPA || m.Decision.Capped && m.Replicas == m.Decision.Ceiling {
			continue
		}
		for _, breach := range sc.breaches(run[i-sc.Lag:i+1], m) {
			if breaches[breach] == nil {
				breaches[breach] = fmt.Errorf("%s: %+v", breach, m)
			}
		}
	}
	return errors.Join(slices.Collect(maps.Values(breaches))...)
}

// breaches is given a fall, and the ticks since its samples were taken.
func (sc Scenario) breaches(recent []Moment, fall Moment) (found []string) {
	if !slices.ContainsFunc(recent, func(m Moment) bool { return !sc.overloaded(m) }) {
		found = append(found, "it fell while pods were overloaded")
	}
	if !slices.ContainsFunc(recent, func(m Moment) bool { return float64(fall.Replicas+1)*slack >= sc.needs(m) }) {
		found = append(found, "it fell below what the load needs")
	}
	values := sc.settingsAt(fall.At)
	if sc.invalidAt(fall.At) {
		found = append(found, "it fell while a setting was invalid")
	}
	if fall.Decision.Reason == decide.AtMaximum && values["max-replicas"] == "" {
		found = append(found, "it fell to a maximum that nobody set")
	}
	if slices.ContainsFunc(sc.Acts, func(a Act) bool { return a.Resume && fall.At >= a.At && fall.At < a.At+delay }) {
		found = append(found, "it fell just after a pause")
	}
	return found
}

func (sc Scenario) overloaded(m Moment) bool {
	return m.Throttled || m.Used*(1-sc.Jitter) > sc.target()*m.Requested+1e-9
}

// needs is the count of pods like the Ready ones that puts their usage at the target.
func (sc Scenario) needs(m Moment) float64 {
	if m.Ready == 0 {
		return 0
	}
	return (m.Used - sc.Pods.FixedPart*float64(m.Ready)) / (sc.target()*m.Requested/float64(m.Ready) - sc.Pods.FixedPart)
}

func (sc Scenario) settingsAt(at time.Duration) map[string]string {
	values := maps.Clone(sc.Settings)
	for _, act := range slices.SortedStableFunc(slices.Values(sc.Acts), func(a, b Act) int { return cmp.Compare(a.At, b.At) }) {
		if act.At <= at && act.Key != "" {
			values[act.Key] = act.Value
		}
	}
	return values
}

// forgetsTheSurge compares with a run that has no fault, an hour after the surge and again at the end.
func (s story) forgetsTheSurge(run []Moment) error {
	well := s.Scenario
	well.Faults, well.Length = nil, s.Length+settings.MaxLearntTimeToStart
	healthy, hour := Run(well), int((s.surge+surgeLasts+time.Hour)/Tick)
	return errors.Join(s.keepsNoIdlePods(run[:hour+1], healthy, true), s.keepsNoIdlePods(run, healthy, false))
}

// keepsNoIdlePods judges a run's last tick. A forecast may echo a surge for two hours, by an amount that hangs on what
// it saw. So soon after one, a run whose history is not the healthy run's is allowed what its own schedule asks for.
func (s story) keepsNoIdlePods(run, healthy []Moment, soon bool) error {
	ownHistory := s.Pods.FixedPart+s.Pods.StartUpCPU > 0 || slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.Kind == Blind || f.Kind == Unscraped }) ||
		slices.ContainsFunc(run[s.surge/Tick:], func(m Moment) bool { return m.Throttled })
	got := run[len(run)-1]
	var wanted, failing float64
	for i := len(run) - 1 - int(decide.TroubleWindow/Tick); i < len(run); i++ {
		m := run[i]
		// These two hold for as long as they last.
		if m.Decision.Hold == decide.Overloaded || s.faultsAt(m.At).has(Blind, Unscraped) {
			return nil
		}
		// Smaller pods are needed in greater numbers, and failing ones have a fixed part too.
		smaller := max(1, s.Pods.Request*float64(m.Ready)/max(m.Requested, 1e-9))
		// With no schedule, an automatic target is the fixed one.
		own := s.target()
		if m.Decision.PlannedBy == decide.DefaultReplicas {
			own = min(own, target)
		}
		room := (s.target()*s.Pods.Request - s.Pods.FixedPart) / (own*s.Pods.Request/smaller - s.Pods.FixedPart)
		wanted = max(wanted, room*float64(healthy[i].Replicas))
		// Pods that were slow to start rightly make the next rises begin earlier.
		if slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.Kind == Slow || f.Kind == Pending || f.Kind == Evicted }) {
			wanted = max(wanted, room*float64(healthy[i+int(settings.MaxLearntTimeToStart/Tick)].Decision.Planned))
		}
		if soon && ownHistory {
			wanted = max(wanted, float64(m.Decision.Planned))
		} else if s.Settings["targets"] == "cpu=auto" {
			// Its headroom answers what this run left unserved, and may take up to three times the pods.
			wanted = max(wanted, min(float64(m.Decision.Planned), 3*room*float64(healthy[i].Replicas)))
		}
		failing = max(failing, float64(m.Failing))
	}
	wanted += failing * s.Pods.FixedPart / (s.target()*s.Pods.Request - s.Pods.FixedPart)
	// An HPA keeps its own count while pods have no samples, so under one it is the minimum that is judged.
	if float64(got.Decision.Replicas) > math.Ceil(slack*wanted)+failing {
		return fmt.Errorf("it kept idle pods: %+v, against %+v with no fault", got, healthy[len(run)-1])
	}
	return nil
}

// servesAsAnHPADoes compares with a plain HPA that meets the same load and faults.
func (s story) servesAsAnHPADoes(run []Moment) error {
	plain := s.Scenario
	plain.OptIn, plain.HPA.Max = endless, run[s.surge/Tick].Decision.Max
	rival := Run(plain)
	// An HPA that is stuck with idle pods is lucky, and so is whoever has more when no new one can start.
	before := rival[s.surge/Tick-1]
	if float64(before.Ready) > slack*s.needs(before)+1 || slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.Kind == Pending || f.Kind == Evicted }) {
		return nil
	}
	if ours, theirs := s.unserved(run), s.unserved(rival); ours > 1.25*theirs+0.01 {
		return fmt.Errorf("it left %.2f%% of the load unserved, and an HPA %.2f%%", 100*ours, 100*theirs)
	}
	return nil
}

// unserved starts just before the surge, when nobody has it paused any more.
func (s story) unserved(run []Moment) float64 {
	var load, short float64
	for _, m := range run[(s.surge-delay)/Tick:] {
		load, short = load+m.Load, short+max(0, m.Load+s.Pods.FixedPart*float64(m.Ready)-m.Requested)
	}
	return short / load
}
