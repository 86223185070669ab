package decide

import (
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// automatic follows a schedule of one replica that keeps some headroom for a day.
func automatic(t *testing.T, headroom float64, pairs ...string) Policy {
	s, err := settings.Parse(nil, settings.Install{Queries: []string{"latency"}}).
		Override(append([]string{"enabled=true", "application-time-to-start=1m", "targets=cpu=auto"}, pairs...))
	if err != nil {
		t.Fatal(err)
	}
	p := Policy{Settings: s, Schedule: timetable(1)}
	p.Schedule.Step.Duration, p.Schedule.Targets[0].Auto = 24*time.Hour, &schedule.Auto{Utilization: 0.9, Headroom: []float64{headroom}}
	return p
}

func TestAnAutomaticTargetSizesLiveUsage(t *testing.T) {
	untrusted, fixed := automatic(t, 0), automatic(t, 5, "targets=cpu=70%")
	untrusted.Schedule.Trusted = false
	for name, c := range map[string]struct {
		p    Policy
		o    Observation
		want int32
	}{
		"up to max-utilization":               {automatic(t, 0), using(20, 8.9), 10},
		"headroom sits on live usage":         {automatic(t, 5), using(20, 8.9), 14},
		"half the tolerance damps a rise":     {automatic(t, 0), using(10, 9.4), 10},
		"and no more":                         {automatic(t, 0), using(10, 9.5), 11},
		"tolerance never eats into headroom":  {automatic(t, 5.2), using(10, 5), 11},
		"a lower maximum applies at once":     {automatic(t, 0, "max-utilization=50%"), using(20, 8.9), 18},
		"with no trusted forecast it is 70%":  {untrusted, using(20, 8.9), 13},
		"a fixed target ignores any headroom": {fixed, using(20, 8.9), 13},
	} {
		if d, _ := Step(nine, c.p, settled, c.o); d.Replicas != c.want || d.Hold != "" {
			t.Errorf("%s: got %+v, want %d and no hold", name, d, c.want)
		}
	}
}

func TestAutoLeavesRoomForARiseUnderTheLimit(t *testing.T) {
	for _, c := range []struct {
		pairs       []string
		limit, want float64
	}{{nil, 0, 0.9}, {nil, 1, 0.72}, {nil, 1.25, 0.9}, {[]string{"max-utilization=85%"}, 1, 0.85}} {
		p := policy(t, append(c.pairs, "targets=cpu=auto")...)
		p.Schedule = timetable(1)
		p.Schedule.Targets[0].Auto = &schedule.Auto{Utilization: 0.9}
		u := using(10, 7).Usage[0]
		u.Limit = c.limit
		if got := p.Aim(nine, Break{}, u).Amount; got != c.want {
			t.Errorf("%+v: it aims at %g", c, got)
		}
	}
}
