package closedloop

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/tick"
)

var (
	stories = flag.Uint64("stories", 60, "how many stories TestASickCluster draws")
	trace   = flag.String("trace", "", "FROM-TO: print both runs' ticks between two times, such as 57h-58h")
)

// The seed is the subtest's name, so -run TestASickCluster/^7$ repeats one.
func TestASickCluster(t *testing.T) {
	if testing.Short() {
		*stories = 4
	}
	for seed := range *stories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkStory(t, seed) })
	}
}

// These stories once showed a fault, and lie beyond those that are drawn by default.
func TestStoriesThatOnceFailed(t *testing.T) {
	skipIfShort(t)
	for seed, fault := range map[uint64]string{
		166: "an echo that stood became the owner's", 240: "start-up work beside throttled pods was learnt as load", 318: "it woke late without its ConfigMap",
		214: "unready pods halved a guard's limit", 316: "a slow dependency became the guard's limit after three hours",
		376: "a refused count brought marks without end", 1377: "cpu=auto grew slowly when it was short", 1405: "an uninstall stored that it was owed",
		970: "recalled sizes were not watched", 1525: "a surge that pods kept up with was taken for a fixed part", 1588: "an HPA's overshoot hid the fixed part",
		1794: "usage from before a fall became the guard's limit", 1916: "a release that crashed forgot which sizes to undo",
		256: "recalled sizes were tried at every tick", 778: "one stray sample set a guard's limit",
		1412: "it backed off from a rival while load needed the pods",
		1649: "pods kept their size while the ConfigMap was refused", 1696: "the time to start faded with no new start", 1950: "start-up work hid the fixed part",
	} {
		t.Run(fault, func(t *testing.T) { checkStory(t, seed) })
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector makes each story take seconds")
	}
}

func checkStory(t *testing.T, seed uint64) {
	t.Parallel()
	s := draw(seed)
	trial := try(s.Scenario)
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		if err := checks[name](trial); err != nil {
			t.Errorf("%s: %v\n%s", name, err, s)
		}
	}
	trial.print(t)
}

func (t trial) print(log *testing.T) {
	first, last, _ := strings.Cut(*trace, "-")
	from, _ := time.ParseDuration(first)
	to, _ := time.ParseDuration(last)
	for _, m := range t.moments[from/Tick : to/Tick] {
		var rival Moment
		if i := int((m.At - t.OptIn) / Tick); i >= 0 && i < len(t.theirs) {
			rival = t.theirs[i]
		}
		log.Logf("%s load %.1f: %d to %d, %d Ready, %d failing, %s (planned %d, live %d) %s; the HPA has %d, %d Ready; unserved %.1f and %.1f", m.At, m.Load, m.Found, m.Replicas,
			m.Ready, m.Failing, m.Decision.Reason, m.Decision.Planned, m.Decision.Live, m.Decision.Hold, rival.Replicas, rival.Ready, t.unserved(m), t.unserved(rival))
	}
}

func TestEachCheckFailsAWrongPolicy(t *testing.T) {
	skipIfShort(t)
	const surge, exit = optIn + time.Hour, optIn + 5*time.Hour
	night := func(sc *Scenario) { sc.Settings["windows"] = "daily 08:00 to 09:00, at most 0" }
	cases := map[string]struct {
		check string
		edit  func(*Scenario)
		wrong func(*cluster, Moment)
	}{
		"it never falls":  {"cost", nil, func(c *cluster, m Moment) { c.replicas = max(c.replicas, m.Found) }},
		"it never rises":  {"service", nil, func(c *cluster, m Moment) { c.replicas = min(c.replicas, m.Found) }},
		"it rises slowly": {"service", nil, func(c *cluster, m Moment) { c.replicas = min(c.replicas, m.Ready+1) }},
		"it falls at once": {"falls", func(sc *Scenario) { sc.Faults = []Fault{{Kind: Blind, From: surge + delay, To: exit}} },
			func(c *cluster, m Moment) { c.replicas = max(m.Decision.Planned, m.Decision.Live, 1) }},
		"it ignores a pin": {"controls", func(sc *Scenario) { sc.Acts = append(sc.Acts, Act{At: optIn + 3*time.Hour, Pin: 50}) },
			func(c *cluster, _ Moment) { c.replicas = min(c.replicas, 45) }},
		"it forgets to wake": {"sleep", night, func(c *cluster, m Moment) { c.replicas *= min(1, m.Found) }},
		"it shrinks every pod at once": {"sizes", func(sc *Scenario) { *sc = oversized(*sc) }, func(c *cluster, m Moment) {
			for _, p := range c.pods {
				if m.At == optIn+time.Minute {
					p.asked = 0.1
				}
			}
		}},
		"it ignores its guard":      {"guard", func(sc *Scenario) { *sc = guarded(*sc, 0.5) }, func(c *cluster, _ Moment) { c.replicas = min(c.replicas, 10) }},
		"it keeps an HPA's minimum": {"owed", func(sc *Scenario) { sc.KeepHPA = true }, func(c *cluster, _ Moment) { c.hpa.Min = max(c.hpa.Min, 10) }},
		"it hands back the present count": {"owed", nil, func(c *cluster, m Moment) {
			if m.Left {
				c.replicas = m.Found
			}
		}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := healthy(surging(flat(6.8), surge, 4))
			sc.Length, sc.Acts, sc.Settings["train-evaluate-period"] = exit+delay, []Act{{At: exit, Leave: OptOut}}, "1h"
			if c.edit != nil {
				c.edit(&sc)
			}
			if err := checks[c.check](try(sc)); err != nil {
				t.Errorf("the right policy fails: %v", err)
			}
			sc.Wrong = c.wrong
			if checks[c.check](try(sc)) == nil {
				t.Errorf("the check of %s passes", c.check)
			}
		})
	}
	t.Run("it stores its status at every tick", func(t *testing.T) {
		t.Parallel()
		sc := healthy(flat(6.8))
		sc.Length = optIn + 2*time.Hour
		if err := checks["writes"](try(sc)); err != nil {
			t.Errorf("the right policy fails: %v", err)
		}
		sc.WrongWrites = func(writes []tick.Write, r tick.Report) []tick.Write {
			return append(writes, tick.Write{Kind: tick.StoreStatus, Status: &r.Status})
		}
		if checks["writes"](try(sc)) == nil {
			t.Error("the check of writes passes")
		}
	})
}
