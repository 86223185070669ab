package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

func TestWhatACeilingAllows(t *testing.T) {
	const nights, free = "windows=daily 20:00 to 07:00, at most 0", -1
	for name, c := range map[string]struct {
		pairs []string
		at    string
		want  int32
	}{
		"not early":                        {[]string{nights}, "2026-03-02T19:59:59Z", free},
		"from its start":                   {[]string{nights}, "2026-03-02T20:00:00Z", 0},
		"up to one lookahead from its end": {[]string{nights}, "2026-03-03T06:56:59Z", 0},
		"and no further":                   {[]string{nights}, "2026-03-03T06:57:00Z", free},
		"one day leads into the next":      {[]string{"windows=weekends, at most 0"}, "2026-03-07T23:59:00Z", 0},
		"a higher one follows":             {[]string{nights + "; daily 07:00 to 09:00, at most 2"}, "2026-03-03T06:58:00Z", 2},
		"the lowest of two":                {[]string{nights + "; daily, at most 2"}, "2026-03-03T03:00:00Z", 0},
		"a floor outranks it":              {[]string{nights + "; 2026-03-03, at least 12"}, "2026-03-03T03:00:00Z", 12},
		"and so does a minimum":            {[]string{nights, "min-replicas=1"}, "2026-03-03T03:00:00Z", 1},
		"the night that loses an hour":     {[]string{nights, "time-zone=Europe/Berlin"}, "2026-03-29T04:57:00Z", free},
		"the night that gains one":         {[]string{nights, "time-zone=Europe/Berlin"}, "2026-10-25T05:56:00Z", 0},
	} {
		at, _ := time.Parse(time.RFC3339, c.at)
		if got, capped := new(policy(t, c.pairs...)).ceiling(at); capped != (c.want != free) || capped && got != c.want {
			t.Errorf("%s: got %d and %t, want %d", name, got, capped, c.want)
		}
	}
}

func TestACeilingOutranksLiveUsageButNotAPin(t *testing.T) {
	p := policy(t, "windows=daily, at most 3")
	if d, _ := Step(nine, p, settled, using(8, 8)); d.Replicas != 3 || d.Reason != AtCeiling {
		t.Errorf("got %+v", d)
	}
	p.Pin = 5
	if d, _ := Step(nine, p, settled, using(8, 8)); d.Replicas != 5 || d.Reason != Pinned {
		t.Errorf("with a pin: got %+v", d)
	}
}

func TestAMinimumOfZeroNeedsANamedQuery(t *testing.T) {
	if _, err := settings.FromPairs([]string{"min-replicas=0"}); err == nil || !strings.Contains(err.Error(), "needs a named query") {
		t.Errorf("got %v", err)
	}
}

func TestAPausedSleeperWakesWithEnoughForTheDay(t *testing.T) {
	p := policy(t, "windows=daily 20:00 to 09:30, at most 0", "default-replicas=3")
	p.Paused, p.Owed, p.Sleep.Asleep, p.Unattended = true, true, true, Unattended{DefaultReplicas: 3, PeakReplicas: 6}
	if d, _ := Step(nine, p, settled, Observation{}); d.Wake || d.Write {
		t.Errorf("in its window: got %+v", d)
	}
	if d, _ := Step(nine.Add(time.Hour), p, settled, Observation{}); !d.Wake || d.Replicas != 6 || d.Reason != Paused {
		t.Errorf("after its window: got %+v", d)
	}
	p.Sleep.Asleep = false
	if d, _ := Step(nine.Add(time.Hour), p, settled, Observation{}); d.Wake || d.Write {
		t.Errorf("at a 0 set by hand: got %+v", d)
	}
}

func TestAZeroThatIsTheHPAsOwnIsRaisedForAPeak(t *testing.T) {
	p := policy(t)
	p.Schedule = timetable(1, 1, 4)
	for _, c := range []struct {
		after       time.Duration
		hpas, raise bool
	}{{0, true, false}, {8 * time.Minute, true, true}, {8 * time.Minute, false, false}} {
		d, _ := Step(nine.Add(c.after), p, settled, Observation{HPA: &HPA{Max: 10, WentToZero: c.hpas}})
		if count, due := d.Count(0, true, false); (d.Write && due) != c.raise || d.Sleep || c.raise && count != 4 {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}
