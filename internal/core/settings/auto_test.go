package settings

import (
	"strings"
	"testing"
)

func TestTheSettingsOfAnAutomaticTarget(t *testing.T) {
	parse := func(pairs ...string) (Settings, error) {
		return Parse(nil, Install{Queries: []string{"latency"}}).Override(pairs)
	}
	s, err := parse("targets=cpu=Auto,memory=80%", "service-level=99.5%", "max-utilization=60%", "guard=latency < .25")
	if err != nil || s.Targets[0] != (Target{Name: CPU, Share: 0.6, Auto: true}) || s.ServiceLevel != 0.995 || !s.Guard.Broken(0.3) || s.Guard.Broken(0.2) {
		t.Errorf("got %+v, %g and %+v: %v", s.Targets, s.ServiceLevel, s.Guard, err)
	}
	for pair, want := range map[string]string{
		"targets=memory=auto":           "only cpu or a named query can be auto",
		"targets=latency=auto":          "needs a guard",
		"targets=cpu=auto,latency=auto": "only one target",
		"service-level=100%":            "99.999",
		"max-utilization=5%":            "30",
		"guard=latency<250ms":           "such as latency<0.25",
		"guard=errors<1":                `no named query "errors"`,
	} {
		if _, err := parse(pair); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pair, err, want)
		}
	}
	if s, _ := parse("guard=latency<1"); len(s.Problems) != 1 || s.Invalid() {
		t.Errorf("a guard on a fixed target has the problems %v", s.Problems)
	}
}
