package plan

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

var (
	noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	cpu  = schedule.Target{Name: settings.CPU, Amount: 0.7, Request: 1}
)

func with(t *testing.T, pairs ...string) settings.Settings {
	t.Helper()
	s, err := settings.FromPairs(pairs)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func trusted(s settings.Settings) *schedule.Schedule {
	return &schedule.Schedule{
		Trusted: true, PlannedAt: noon, Start: noon, Step: schedule.Duration{Duration: 24 * time.Hour}, Replicas: []int32{5},
		SettingsHash: s.Hash(), Targets: []schedule.Target{cpu},
	}
}

func TestAnEmptyPrometheusReplacesNoScheduleWhateverTheSettings(t *testing.T) {
	step := Step{Now: noon.Add(time.Hour), Settings: with(t, "tolerance=5%"), Last: trusted(with(t))}
	if _, err := step.Next([]Series{{Target: cpu}}); err == nil || !strings.Contains(err.Error(), "no recent cpu usage") {
		t.Errorf("got %v", err)
	}
}

func TestASlowStartFadesAndAnImpossibleOneIsDropped(t *testing.T) {
	for stored, want := range map[time.Duration]time.Duration{10 * time.Minute: 5 * time.Minute, 24 * time.Hour: 20 * time.Second} {
		step := Step{Now: noon.Add(24 * time.Hour), Settings: with(t), Last: trusted(with(t)), PodsStartIn: 20 * time.Second}
		step.Last.TimeToStart.Duration = stored
		if next, err := step.Next([]Series{{Target: cpu}}); err != nil || next.TimeToStart.Duration != want {
			t.Errorf("after %s: got %s and %v, want %s", stored, next.TimeToStart, err, want)
		}
	}
}

func TestAnEditMakesAPlanDue(t *testing.T) {
	daily, larger := with(t, "train-evaluate-period=24h"), schedule.Target{Name: settings.CPU, Amount: 1.4, Request: 2}
	for name, c := range map[string]struct {
		settings settings.Settings
		target   schedule.Target
		want     bool
	}{
		"none":                  {daily, cpu, false},
		"a default spelled out": {with(t, "train-evaluate-period=24h", "coverage=95%"), cpu, false},
		"a setting":             {with(t, "train-evaluate-period=24h", "coverage=90%"), cpu, true},
		"the request":           {daily, larger, true},
	} {
		if got := Recall(trusted(daily)).Due(noon.Add(time.Hour), c.settings, []schedule.Target{c.target}); got != c.want {
			t.Errorf("%s: due is %t", name, got)
		}
	}
}

func TestAnImpossibleSampleChangesNoPlan(t *testing.T) {
	const days, step = 9, 5 * time.Minute
	history := load.History{Start: noon.AddDate(0, 0, -days), Step: step}
	for i := range days * 288 {
		history.Points = append(history.Points, load.Point{Total: 8 + 5*math.Sin(2*math.Pi*float64(i)/288), Pods: 20, Known: true})
	}
	plan := func(odd load.Point) schedule.Schedule {
		history.Points[2000], history.Points[2001] = odd, odd
		next, err := Step{Now: noon, Settings: with(t, "targets=cpu=auto").OptedInWith(20)}.Next([]Series{{Target: cpu, History: history.Possible()}})
		if err != nil || !next.Trusted {
			t.Fatalf("got the error %v, and %s", err, next.Why)
		}
		return next
	}
	want, got := plan(load.Point{}), plan(load.Point{Total: 1 << 32, Pods: 20, Known: true})
	if !slices.Equal(got.Replicas, want.Replicas) || got.PeakReplicas != want.PeakReplicas {
		t.Errorf("it plans up to %d and hands back %d, want %d and %d", slices.Max(got.Replicas), got.PeakReplicas, slices.Max(want.Replicas), want.PeakReplicas)
	}
}
