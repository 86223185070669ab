package decide

import (
	"testing"

	"github.com/tidetable/tidetable/schedule"
)

func TestABackOffNeverOutranksAPinOrASurge(t *testing.T) {
	argo, person := Writer{Manager: "argocd-controller"}, Writer{Manager: "kubectl", Scaled: true}
	for name, c := range map[string]struct {
		rival    Writer
		cores    float64
		pin      int32
		schedule *schedule.Schedule
		want     Reason
	}{
		"the same write waits":       {rival: argo, cores: 0.1, want: Contested},
		"another applier is a rival": {rival: Writer{Manager: "tidetable-applier", Scaled: true}, cores: 0.1, want: Contested},
		"kubectl scale is none":      {rival: person, cores: 0.1, want: DefaultReplicas},
		"a lower pin":                {rival: argo, cores: 0.1, pin: 3, want: Pinned},
		"a pin at the same count":    {rival: argo, cores: 0.1, pin: 4, want: Pinned},
		"overloaded pods":            {rival: argo, cores: 2, want: DefaultReplicas},
		"a scheduled rise":           {rival: argo, cores: 0.1, schedule: timetable(9), want: Scheduled},
	} {
		p, s, now := policy(t, "default-replicas=4"), settled, nine
		p.Interval = interval
		o := using(2, 0.1)
		o.Writer = c.rival
		for range 1 + roundsToBackOff {
			_, s = Step(now, p, s, o)
			now = now.Add(interval)
		}
		p.Pin, p.Schedule, o.Usage[0].Total = c.pin, c.schedule, c.cores
		if d, _ := Step(now, p, s, o); d.Reason != c.want {
			t.Errorf("%s: got %+v, want %s", name, d, c.want)
		}
		if _, raging := s.Rival(now); raging != (c.rival != person) {
			t.Errorf("%s: a rival is reported: %t", name, raging)
		}
	}
}
