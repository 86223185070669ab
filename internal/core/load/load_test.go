package load

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/schedule"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func TestSum(t *testing.T) {
	aged := func(name string, started, ready time.Duration) Pod {
		return Pod{Name: name, Started: noon.Add(-started), Ready: true, Since: noon.Add(-ready)}
	}
	old := aged("old", time.Hour, time.Hour)
	usage := map[string]PodUsage{"old": {Total: 0.5}, "jvm": {Total: 2}, "cold": {Total: 0.1}, "half": {Total: 0.2, Partial: true}}
	for name, c := range map[string]struct {
		pods  []Pod
		total float64
		known bool
	}{
		"a burning pod counts as a peer":    {[]Pod{old, aged("jvm", time.Minute, 50*time.Second)}, 1, true},
		"but not before its peers show it":  {[]Pod{old, aged("jvm", time.Minute, 5*time.Second)}, 0.5, true},
		"and in full once it is warm":       {[]Pod{old, aged("jvm", 2*time.Minute, time.Minute)}, 2.5, true},
		"a quiet young pod counts as it is": {[]Pod{old, aged("cold", time.Minute, 50*time.Second)}, 0.6, true},
		"young pods alone say nothing":      {[]Pod{aged("jvm", time.Minute, 50*time.Second)}, 0, false},
		"an unseen pod counts as a peer":    {[]Pod{old, aged("lost", time.Hour, time.Hour)}, 1, false},
		"but a peer stands for only one":    {[]Pod{old, aged("lost", time.Hour, time.Hour), aged("gone", time.Hour, time.Hour)}, 1, false},
		"an unready pod's usage is load":    {[]Pod{old, {Name: "jvm", Started: noon.Add(-time.Hour), Since: noon, Restarted: true}}, 2.5, true},
		"but it is not missed":              {[]Pod{old, {Name: "lost", Started: noon.Add(-time.Hour), Since: noon}}, 0.5, true},
		"a missing container is unknown":    {[]Pod{old, aged("half", time.Hour, time.Hour)}, 0.7, false},
	} {
		live := Sum(noon, c.pods, usage, Timing{WarmUp: time.Minute, Scrape: 15 * time.Second})
		if math.Abs(live.Total-c.total) > 1e-9 || live.Known() != c.known {
			t.Errorf("%s: got %+v", name, live)
		}
	}
}

func TestDeparturesCountUntilThePeersShowThem(t *testing.T) {
	var d departures
	for i, serving := range []int{5, 3, 4, 3} {
		d.see(noon.Add(time.Duration(i)*10*time.Second), serving)
	}
	// Two left after 10 s and one after 30 s. Each takes two and a half scrapes and a second to show.
	for after, want := range map[time.Duration]float64{5 * time.Second: 3, 35 * time.Second: 3, 36 * time.Second: 1, 56 * time.Second: 0} {
		if got := d.unshown(noon.Add(after), Timing{Scrape: 10 * time.Second}); got != want {
			t.Errorf("after %s: got %g, want %g", after, got, want)
		}
	}
}

func totals(points []Point) (values []float64) {
	for _, point := range points {
		values = append(values, point.Total)
	}
	return values
}

func TestWithoutStartUp(t *testing.T) {
	// Two warm pods throughout. Two more burn before they are Ready, burn while they serve, and then share a real rise.
	// That shows in full one point late, since the point beside a burn may hold the rest of it.
	all := []Point{{1, 2, true}, {3, 4, true}, {3, 4, true}, {4, 4, true}, {4, 4, true}, {4, 4, true}}
	warm := []Point{{1, 2, true}, {1, 2, true}, {0.5, 2, true}, {2, 2, true}, {2, 2, true}, {}}
	if got := WithoutStartUp(all, warm); !slices.Equal(totals(got), []float64{1, 1, 1, 2, 4, 0}) || got[5].Known {
		t.Errorf("got %v", got)
	}
}

func TestABurnBesideAnOverloadedPodIsNoLoad(t *testing.T) {
	for _, burning := range []float64{14, 24} {
		all, warm := []Point{{4, 1, true}, {burning, 6, true}, {4, 6, true}}, []Point{{4, 1, true}, {4, 1, true}, {4, 6, true}}
		if got := totals(WithoutStartUp(all, warm)); !slices.Equal(got, []float64{4, 4, 4}) {
			t.Errorf("got %v", got)
		}
	}
}

func TestJoinPrefersTheCacheAndDropsTheOldest(t *testing.T) {
	cached := History{noon, time.Minute, []Point{{1, 1, true}, {2, 1, true}, {}, {4, 1, true}}}
	fresh := History{noon.Add(2 * time.Minute), time.Minute, []Point{{30, 1, true}, {40, 1, true}, {50, 1, true}, {}}}
	if got := cached.Join(fresh, noon.Add(time.Minute)).Trimmed(); !slices.Equal(totals(got.Points), []float64{2, 30, 4, 50}) {
		t.Errorf("got %v", got)
	}
}

func TestWithFixedPart(t *testing.T) {
	daily := func(minute int) float64 { return 4 + 3*math.Sin(2*math.Pi*float64(minute)/1440) }
	square := func(minute int) float64 { return 1 + 6*float64(minute/60%2) }
	flat := func(int) float64 { return 0.1 }
	stairs := func(minute int) float64 { return 4 * math.Pow(1.5, float64(min(minute%1440/120, 4))) }
	coarse := func(minute int) float64 { return 5 * daily(minute/30*30) }
	late := func(pods func(int) int32) func(int) int32 {
		return func(minute int) int32 { return max(pods(minute), pods(max(0, minute-5))) }
	}
	// The count follows the load, as under any autoscaler.
	following := func(load func(int) float64, room float64) func(int) int32 {
		return func(minute int) int32 { return int32(math.Ceil(load(minute) / room)) }
	}
	for name, c := range map[string]struct {
		target      string
		load        func(int) float64
		pods        func(int) int32
		fixed, want float64
		leftOut     bool
	}{
		"no idle CPU":                        {"cpu", daily, following(daily, 0.7), 0, 0, false},
		"idle CPU":                           {"cpu", daily, func(m int) int32 { return 18 + 18*int32(m/45%2) }, 0.2, 0.2, false},
		"load that rises in steps":           {"cpu", stairs, following(stairs, 0.7), 0, 0, false},
		"with pods that fall late":           {"cpu", stairs, late(following(stairs, 0.7)), 0, 0, false},
		"smooth load in coarse samples":      {"cpu", coarse, following(coarse, 0.7), 0, 0, false},
		"memory that rises in steps":         {"memory", stairs, late(following(stairs, 0.7)), 0, 0, false},
		"pods that move with a step of load": {"cpu", square, following(square, 0.7), 0, 0, false},
		"busy CPU on a fixed count":          {"cpu", func(int) float64 { return 4 }, func(int) int32 { return 5 }, 0, 0, false},
		"a heap on a fixed count":            {"memory", flat, func(int) int32 { return 5 }, 0.78, 0.8, true},
		"a small heap":                       {"memory", daily, following(daily, 0.5), 0.2, 0.2, false},
	} {
		noise := rand.New(rand.NewPCG(1, 2))
		h := History{Start: noon, Step: time.Minute}
		for minute := range 3 * 1440 {
			pods := c.pods(minute)
			h.Points = append(h.Points, Point{c.load(minute)*(1+0.01*noise.NormFloat64()) + c.fixed*float64(pods), pods, true})
		}
		got := h.WithFixedPart(schedule.Target{Name: c.target, Amount: 0.7, Request: 1}, 0)
		if math.Abs(got.FixedPart-c.want) > 0.03 || got.LeftOut != c.leftOut {
			t.Errorf("%s: got %.3f, left out %t; want %.3f, %t", name, got.FixedPart, got.LeftOut, c.want, c.leftOut)
		}
	}
}

func TestSizeGoesByThePodsThatServe(t *testing.T) {
	for name, c := range map[string]struct {
		odd   Pod
		cores float64
		want  Size
	}{
		"a large Pending pod":      {Pod{Template: "new", Created: noon, Pending: true}, 4, Size{Request: 1, Limit: 2}},
		"a large canary":           {Pod{Template: "new", Created: noon, Ready: true}, 4, Size{Request: 1.75, Limit: 3.5, Mixed: true}},
		"a small canary":           {Pod{Template: "new", Created: noon, Ready: true}, 0.25, Size{Request: 0.8125, Limit: 1.625, Mixed: true}},
		"one that is the oldest":   {Pod{Template: "new", Ready: true}, 0.25, Size{Request: 0.8125, Limit: 1.625, Mixed: true}},
		"a large one gone unready": {Pod{Template: "new", Since: noon, Started: noon.Add(-time.Hour), Created: noon}, 4, Size{Request: 1, Limit: 2, Mixed: true}},
		"a boosted pod":            {Pod{Created: noon, Ready: true}, 3, Size{Request: 1, Limit: 3}},
	} {
		usual := Size{Request: 1, Limit: 2}
		pods := append(slices.Repeat(Pods{{Created: noon.Add(-time.Hour), Ready: true}}, 3), c.odd)
		if got := pods.Size([]Size{usual, usual, usual, {Request: c.cores, Limit: 2 * c.cores}}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestPodsThatAllFailAreNotReplacedWithoutEnd(t *testing.T) {
	pods := slices.Concat(slices.Repeat(Pods{{Ready: true}}, 2), slices.Repeat(Pods{{Restarted: true, Down: true}}, 8))
	if got := new(Observer).Observe(noon, 10, pods, time.Minute, nil); !got.Failing || got.Lost != 2 {
		t.Errorf("got %+v, want no more spares than there are Ready pods", got)
	}
}

func TestALargeFallShowsTheFixedPartThroughNoise(t *testing.T) {
	noise := rand.New(rand.NewPCG(1, 2))
	h := History{Start: noon, Step: time.Minute}
	for minute := range 1440 {
		// The count wobbles by one all day, and is once 200 higher.
		pods := 200 + int32(minute/20%2)
		if minute/60 == 12 {
			pods += 200
		}
		h.Points = append(h.Points, Point{20*(1+0.02*noise.NormFloat64()) + 0.2*float64(pods), pods, true})
	}
	if got := h.WithFixedPart(schedule.Target{Name: "cpu", Amount: 0.7, Request: 1}, 0).FixedPart; math.Abs(got-0.2) > 0.01 {
		t.Errorf("got %.3f, want 0.2", got)
	}
}

func TestPendingPodsFailOnlyInAStuckRollout(t *testing.T) {
	ready := slices.Repeat(Pods{{Template: "old", Ready: true}}, 6)
	pending := func(template string, count int, age time.Duration) Pods {
		return slices.Repeat(Pods{{Template: template, Pending: true, Started: noon.Add(-age)}}, count)
	}
	for name, c := range map[string]struct {
		pods Pods
		lost int32
	}{
		"a bad image":             {slices.Concat(ready, pending("new", 1, time.Hour), pending("new", 3, time.Minute)), 2},
		"a rollout that is young": {slices.Concat(ready, pending("new", 4, time.Minute)), 0},
		"a full cluster":          {slices.Concat(ready, pending("old", 2, time.Hour)), 0},
		"no pod at all has room":  {pending("old", 8, time.Hour), 0},
	} {
		if got := new(Observer).Observe(noon, 8, c.pods, time.Minute, nil); got.Lost != c.lost || got.Failing != (c.lost > 0) {
			t.Errorf("%s: got %+v, want %d lost", name, got, c.lost)
		}
	}
}

func TestAZeroFromBeforeAnOutageIsBelievedAfterIt(t *testing.T) {
	for before, want := range map[float64]bool{0: true, 3: false} {
		var o Observer
		var seen Seen
		for i, r := range []Reading{{Total: before}, {Failed: true}, {}} {
			seen = o.Observe(noon.Add(time.Duration(i)*time.Minute), 1, nil, 0, []Measured{{Usage{Target: "queue"}, &r}})
		}
		if seen.Usage[0].Known != want {
			t.Errorf("after %g: got %+v", before, seen.Usage[0])
		}
	}
}
