package requests

import (
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

func cores(to float64) []schedule.Request {
	return []schedule.Request{{Container: "app", Resource: settings.CPU, From: 1, To: to}}
}

func signs(after time.Duration, advised float64) Observation {
	return Observation{Now: monday.Add(after), MayShrink: true, Advice: &schedule.Requests{At: monday, Sizes: cores(advised)}, Template: func(_, _ string) float64 { return 1 }}
}

func podOf(asked, has float64) Pod {
	return Pod{Ready: true, Requests: []PodRequest{{Container: "app", Resource: settings.CPU, Asked: asked, Has: has}}}
}

func wantSize(t *testing.T, s Sizing, in Observation, to float64) Sizing {
	t.Helper()
	if s, _ = s.Next(in); !slices.Equal(s.Sizes, cores(to)) {
		t.Fatalf("at %s the sizes are %v, want %g", in.Now, s.Sizes, to)
	}
	return s
}

func TestARequestRisesAtOnceAndFallsOnceADay(t *testing.T) {
	uneasy := signs(0, 0.5)
	uneasy.MayShrink = false
	if s, _ := (Sizing{}).Next(uneasy); len(s.Sizes) > 0 {
		t.Errorf("it fell in a hold: %v", s.Sizes)
	}
	s := wantSize(t, Sizing{}, signs(0, 0.5), 0.5)
	s = wantSize(t, s, signs(time.Hour, 0.3), 0.5)
	s = wantSize(t, s, signs(2*time.Hour, 0.6), 0.6)
	s = wantSize(t, s, signs(day, 0.3), 0.3)

	edited := signs(day+time.Hour, 0.3)
	edited.Template = func(_, _ string) float64 { return 2 }
	if next, _ := s.Next(edited); len(next.Sizes) > 0 {
		t.Errorf("the owner's new request is overruled: %v", next.Sizes)
	}
	none := signs(2*day, 0)
	none.Advice = nil
	s = wantSize(t, s, none, 1)
	none.Now, none.Pods = none.Now.Add(day), []Pod{podOf(1, 0.3)}
	s = wantSize(t, s, none, 1)
	none.Pods = []Pod{podOf(1, 1)}
	if s, _ = s.Next(none); len(s.Sizes) > 0 {
		t.Errorf("restored sizes are still listed: %v", s.Sizes)
	}
}

func TestTroubleRevertsAChangeAndBacksOff(t *testing.T) {
	for name, trouble := range map[string]func(*Observation){
		"throttling": func(in *Observation) {
			in.Usage = []load.Usage{{Amount: 0.3, Request: 0.5, Limit: 1, Total: 2, Pods: 2}}
		},
		"a kill":    func(in *Observation) { in.KilledAt = in.Now },
		"the guard": func(in *Observation) { in.GuardBroken = true },
	} {
		t.Run(name, func(t *testing.T) {
			s, bad, late := wantSize(t, Sizing{}, signs(0, 0.5), 0.5), signs(time.Hour, 0.5), signs(2*day, 0.5)
			trouble(&bad)
			trouble(&late)
			wantSize(t, s, late, 0.5)
			s = wantSize(t, s, bad, 1)
			if s, _ = s.Next(signs(2*day, 0.5)); len(s.Sizes) > 0 {
				t.Errorf("it tried again too soon: %v", s.Sizes)
			}
			wantSize(t, s, signs(3*day, 0.5), 0.5)
		})
	}
}

func TestASizeThatKeepsPodsAwayGoesBackToTheTemplates(t *testing.T) {
	pending := func(in *Observation) { in.Pods, in.Patience = []Pod{{NoNodeSince: monday}}, time.Minute }
	for name, c := range map[string]struct {
		sign     func(*Observation)
		to, want float64
	}{
		"a refused pod":          {func(in *Observation) { in.PodsRefused = true }, 4, 1},
		"a refused small pod":    {func(in *Observation) { in.PodsRefused = true }, 0.5, 1},
		"a small one over quota": {func(in *Observation) { in.PodsRefused, in.OverQuota = true, true }, 0.5, 0.5},
		"a refused resize":       {func(in *Observation) { in.ResizeRefused = true }, 4, 1},
		"a small node":           {func(in *Observation) { in.Pods = []Pod{{Unfit: true}} }, 4, 1},
		"no node":                {pending, 4, 1},
		"no node for a smaller":  {pending, 0.5, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			// The size before was not the template's either, and both are old.
			s, bad := wantSize(t, wantSize(t, Sizing{}, signs(0, 2), 2), signs(time.Hour, c.to), c.to), signs(9*day, c.to)
			c.sign(&bad)
			s = wantSize(t, s, bad, c.want)
			if s, _ = s.Next(signs(10*day, c.to)); c.want == 1 && len(s.Sizes) > 0 {
				t.Errorf("it tried again too soon: %v", s.Sizes)
			}
			wantSize(t, s, signs(11*day, c.to), c.to)
		})
	}
}

func TestOnlyWhatTidetableOrTheTemplateSetIsResized(t *testing.T) {
	in := signs(0, 0.5)
	in.Pods = []Pod{podOf(0.8, 0.8), podOf(0.5, 0.5)}
	s, write := wantSize(t, Sizing{}, in, 0.5), decide.Decision{Write: true}
	if due := s.Due(in, write); len(due) > 0 {
		t.Errorf("a VPA's size is put back: %v", due)
	}
	// The second pod misses two changes, and then the owner rolls out another request.
	for i, to := range []float64{0.6, 0.7} {
		in.Now, in.Advice.Sizes = monday.Add(time.Duration(2+2*i)*day), cores(to)
		s = wantSize(t, s, in, to)
	}
	in.RollingOut, in.Template = true, func(_, _ string) float64 { return 2 }
	if s, _ = s.Next(in); len(s.Sizes)+len(s.Due(in, write)) > 0 {
		t.Errorf("it has %v, and resizes %v", s.Sizes, s.Due(in, write))
	}
	in.Advice = nil
	for _, s := range []Sizing{s, {Before: s.Given(in)}} {
		if due := s.Due(in, decide.Decision{}); len(due) != 1 || due[0].Pod != 1 || !slices.Equal(due[0].Sizes, cores(1)) {
			t.Errorf("when resizing ends, it resizes %v", due)
		}
	}
}

func TestPodsAreResizedAFewAtATime(t *testing.T) {
	large, deferred := slices.Repeat([]Pod{podOf(1, 1)}, 8), podOf(2, 1)
	restarting := podOf(1, 1)
	deferred.Stuck, restarting.Requests[0].Fixed = true, true
	for name, c := range map[string]struct {
		to     float64
		pods   []Pod
		wanted int32
		due    []int
	}{
		"a quarter":                      {0.5, large, 8, []int{0, 1}},
		"less those under way":           {0.5, append([]Pod{podOf(0.5, 1)}, large[1:]...), 8, []int{1}},
		"none before enough are Ready":   {0.5, large, 16, nil},
		"and no more than can be spared": {0.5, large, 15, []int{0}},
		"though they may grow":           {2, large, 9, []int{0, 1}},
		"past one that is deferred":      {2, append([]Pod{deferred}, large[1:]...), 8, []int{1, 2}},
		"not one that would restart":     {0.5, []Pod{restarting}, 1, nil},
	} {
		in := signs(0, c.to)
		in.Pods = c.pods
		var got []int
		for _, resize := range (Sizing{Sizes: cores(c.to)}).Due(in, decide.Decision{Write: true, Replicas: c.wanted}) {
			got = append(got, resize.Pod)
		}
		if !slices.Equal(got, c.due) {
			t.Errorf("%s: got %v, want %v", name, got, c.due)
		}
	}
	if got := (Sizing{Sizes: cores(2)}).CPUOf([]Pod{deferred, podOf(2, 2)}); got["app"] != 1 {
		t.Errorf("a deferred resize counts as done: %v", got)
	}
}
