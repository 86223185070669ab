package settings

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func layered(install, namespace, own, lastValid map[string]string) Settings {
	return Reparse(prefixed(own), lastValid, Install{Defaults: install, Namespace: prefixed(namespace)})
}

type values = map[string]string

func TestTheNearestLayerWins(t *testing.T) {
	s := layered(values{"tolerance": "1%", "min-replicas": "2", "coverage": "90%"},
		values{"enabled": "true", "tolerance": "2%", "minReplicas": "3", "default-replicas": "4"}, values{"tolerance": "3%"}, nil).OptedInWith(9)
	want := []Setting{
		{"enabled", "true", FromNamespace}, {"default-replicas", "4", FromNamespace}, {"min-replicas", "3", FromNamespace},
		{"tolerance", "3%", FromWorkload}, {"coverage", "90%", FromInstall},
	}
	if !slices.Equal(s.Set, want) || !s.Enabled || s.Tolerance != 0.03 || s.MinReplicas != 3 || s.DefaultReplicas != 4 {
		t.Errorf("got %+v", s)
	}
	if layered(nil, values{"enabled": "true"}, values{"enabled": "false"}, nil).Enabled {
		t.Error("a workload cannot opt out")
	}
}

func TestWindowsAndIgnoreAddUp(t *testing.T) {
	s := layered(values{"windows": "daily, at least 1"}, values{"windows": "daily, at least 2", "windows.sale": "daily, at least 3", "ignore": "2026-01-01"},
		values{"windows": "daily, at least 4", "Windows.sale": "daily, at least 5", "ignore.outage": "2026-01-02"}, nil)
	var floors []int32
	for _, window := range s.Windows {
		floors = append(floors, window.AtLeast)
	}
	if !slices.Equal(floors, []int32{4, 5, 2, 3, 1}) || len(s.Ignore) != 2 || len(s.Problems) > 0 {
		t.Errorf("got the floors %v, %v and %v", floors, s.Ignore, s.Problems)
	}
	if s.Hash() == layered(nil, nil, values{"windows": "daily, at least 4"}, nil).Hash() {
		t.Error("inherited windows bring no new plan")
	}
	over, err := s.Override([]string{"tolerance=5%"})
	if err != nil || len(over.Windows) != 5 {
		t.Errorf("--set left %d windows: %v", len(over.Windows), err)
	}
}

func TestABadValueOnTheNamespaceHoldsAndKeepsTheRest(t *testing.T) {
	own := values{"windows": "daily, at least 4"}
	before := layered(nil, values{"enabled": "true", "min-replicas": "6"}, own, nil)
	s := layered(nil, values{"enabled": "ture", "min-replicas": "six", "windows.sale": "soon"}, own, before.Given)
	if !s.Enabled || s.MinReplicas != 6 || len(s.Windows) != 1 || !s.Invalid() || len(s.Problems) != 3 {
		t.Fatalf("got %+v", s)
	}
	for _, problem := range s.Problems {
		if !strings.HasPrefix(problem.String(), "the Namespace's tidetable.io/") {
			t.Errorf("%q does not name its layer", problem)
		}
	}
	if s = layered(nil, values{"min-replicas": "six"}, values{"min-replicas": "2"}, nil); s.Invalid() {
		t.Errorf("a value that is overruled holds: %v", s.Problems)
	}
	if s = layered(nil, values{"min-replicas": "6"}, values{"min-replicas": "two"}, nil); s.MinReplicas != 6 {
		t.Errorf("a bad value gave way to %d, and not to the Namespace's", s.MinReplicas)
	}
}

func TestTooManyWindowsInAllAreRefused(t *testing.T) {
	own := values{}
	for _, name := range strings.Fields("a b c d e") {
		own["windows."+name] = strings.Repeat("daily, x2;", 50)
	}
	if s := layered(nil, nil, own, nil); len(s.Windows) != 200 || len(s.Problems) != 1 || s.Problems[0].Key != "windows.e" {
		t.Errorf("got %d windows and %v", len(s.Windows), s.Problems)
	}
}

func TestACronWithTwoKindsOfDayIsWarnedOf(t *testing.T) {
	for cron, warned := range map[string]bool{"0 8 1-7 * 1": true, "0 8 1-7 * *": false, "0 8 ? * 7": false} {
		s := layered(nil, nil, values{"windows": "cron " + cron + " for 1h, x2", "train-evaluate-period": cron, "horizon": "14d"}, nil)
		if got := len(s.Problems) == 2 && strings.Contains(s.Problems[0].Message, "first monday"); got != warned || s.Invalid() {
			t.Errorf("%s: got %v", cron, s.Problems)
		}
	}
}

func TestAnHPAsTargetsYieldToAnnotationsAndOutrankTheInstall(t *testing.T) {
	hpa := TargetsLayer([]Target{{Name: CPU, Share: 0.85}, {Name: CPU, Amount: 1}, {Name: Memory, Amount: 400 << 20}}, "app")
	install := Install{Defaults: map[string]string{"targets": "cpu=50%"}, HPA: hpa}
	if s := Parse(nil, install); s.text[keyTargets] != "cpu=85%,memory=400Mi" || s.Container != "app" || s.Invalid() {
		t.Errorf("inherited %+v, with %v", s.Set, s.Problems)
	}
	install.Namespace = map[string]string{Prefix + keyTargets: "cpu=60%"}
	if s := Parse(nil, install); s.text[keyTargets] != "cpu=60%" || s.Container != "" {
		t.Errorf("under a Namespace's targets: %+v", s.Set)
	}
}

func TestANamespacesWindowFollowsTheWorkloadsHolidays(t *testing.T) {
	s := layered(nil, values{"windows": "holidays, at most 0"}, values{"holidays": "FR", "time-zone": "Europe/Paris"}, nil)
	for day, want := range map[int]bool{13: false, 14: true, 15: false} {
		if _, _, asleep := s.CeilingAt(time.Date(2026, time.July, day, 0, 30, 0, 0, s.Zone)); asleep != want || s.Invalid() {
			t.Errorf("on %d July asleep is %t, with the problems %v", day, asleep, s.Problems)
		}
	}
}
