package closedloop

import (
	"cmp"
	"slices"
	"testing"
	"time"
)

const faultAt = optIn + 2*time.Hour

// counts returns the lowest and the highest count from a time on.
func counts(run []Moment, from time.Duration) (low, high int32) {
	byCount := func(a, b Moment) int { return cmp.Compare(a.Replicas, b.Replicas) }
	return slices.MinFunc(run[from/Tick:], byCount).Replicas, slices.MaxFunc(run[from/Tick:], byCount).Replicas
}

func TestKnownFaults(t *testing.T) {
	fault := func(kind FaultKind, share, size float64) func(*Scenario) {
		return func(sc *Scenario) {
			sc.Pods.Limit, sc.Faults = 1, []Fault{{Kind: kind, From: faultAt, To: endless, Share: share, Size: size}}
		}
	}
	surge := surging(flat(6.5), faultAt+time.Hour, 4)
	afterSurge := faultAt + 2*time.Hour + surgeLasts
	for name, c := range map[string]struct {
		load func(time.Duration) float64
		edit func(*Scenario)
		// The count stays from low to high, from a time on.
		from      time.Duration
		low, high int32
	}{
		"load that rises in steps is no fixed part": {stairs(13.5, 2*time.Hour), func(*Scenario) {}, optIn + 2*time.Hour + delay, 20, 20},
		"a large Pending pod sizes nothing": {flat(6.8), func(sc *Scenario) {
			fault(Stalled, 0, 4)(sc)
			sc.Length = faultAt + 15*time.Minute
		}, faultAt, 10, 10},
		"nor does it later, when it gets spares":         {flat(6.8), fault(Stalled, 0, 4), faultAt, 10, 13},
		"a stuck rollout gets spares: 13 leave 10 Ready": {flat(6.8), fault(Stalled, 0, 4), faultAt + 20*time.Minute, 13, 13},
		"a small canary does not size all":               {flat(1.6), fault(Canary, 0, 0.25), faultAt, 3, 3},
		"throttled pods keep those that wait":            {flat(6.8), fault(Evicted, 0.8, 0), faultAt, 10, 10},
		"a boost at start-up lowers no need": {surging(flat(2), faultAt+time.Hour, 3), func(sc *Scenario) {
			sc.Length, sc.Faults = faultAt+time.Hour+surgeLasts, []Fault{{Kind: Boosted, From: faultAt, To: endless, Size: 3}}
		}, faultAt + time.Hour + time.Minute, 9, 9},
		"no maximum was set": {flat(200), func(sc *Scenario) {
			sc.HPA.Min, sc.Length, sc.Settings["default-replicas"] = 300, optIn+time.Hour, "20"
		}, optIn, 286, 300},
		"the maximum is mistyped": {flat(1), func(sc *Scenario) {
			sc.HPA.Min, sc.Length, sc.Settings["max-replicas"] = 300, optIn+time.Hour, "5OO"
		}, optIn, 300, 300},
		"a count that was set in a pause stays for a delay": {flat(2), func(sc *Scenario) {
			sc.Acts = []Act{{At: faultAt, Pause: true}, {At: faultAt + time.Minute, Scale: 50}, {At: faultAt + time.Hour, Resume: true}}
			sc.Length = faultAt + time.Hour + delay
		}, faultAt + time.Minute, 50, 50},
		"a crash-looping pod costs one pod":    {surge, fault(CrashLooping, 0, 0), afterSurge, 11, 12},
		"a flapping pod costs one pod":         {surge, fault(Flapping, 0, 0), afterSurge, 10, 12},
		"a paused rollout forgets a surge":     {surge, fault(Canary, 0, 1), afterSurge, 10, 11},
		"lost scrapes do not add up to a hold": {surge, fault(Blinking, 0, 0), afterSurge, 10, 11},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := healthy(c.load)
			c.edit(&sc)
			trial := try(sc)
			if low, high := counts(trial.moments, c.from); low < c.low || high > c.high {
				t.Errorf("it ran %d to %d replicas, want %d to %d", low, high, c.low, c.high)
			}
			if err := trial.everyFallIsSafe(); err != nil {
				t.Error(err)
			}
		})
	}
}
