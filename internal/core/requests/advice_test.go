package requests

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const mebibyte = 1 << 20

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// history has a point every 5 minutes. value is given the days since its start.
func history(days float64, value func(days float64) (total float64, pods int32)) load.History {
	h := load.History{Start: monday, Step: 5 * time.Minute, Points: make([]load.Point, int(days*288))}
	for i := range h.Points {
		h.Points[i].Total, h.Points[i].Pods = value(float64(i) / 288)
		h.Points[i].Known = true
	}
	return h
}

func daily(low, high, days float64) float64 { return low + (high-low)*(1-math.Cos(2*math.Pi*days))/2 }

// service has pods of a core and a GiB, which use 200 MiB and are scaled at 70%.
func service(t *testing.T, least, most int32, low, high float64, pairs ...string) Workload {
	s, err := settings.FromPairs(pairs)
	if err != nil {
		t.Fatal(err)
	}
	return Workload{Settings: s, Needed: ToAdvise, Count: Count{Min: least, Max: most, Share: 0.7}, Containers: []Container{{
		Name: "app", Counted: true, Today: settings.Requests{settings.CPU: 1, settings.Memory: 1 << 30},
		CPU: history(14, func(days float64) (float64, int32) {
			return daily(low, high, days), min(max(int32(math.Ceil(daily(low, high, days)/0.7)), least), most)
		}),
		Memory: history(14, func(float64) (float64, int32) { return 200 * mebibyte, 0 }),
	}}}
}

func want(t *testing.T, a Advice, low, high float64, reason string) {
	t.Helper()
	if a.Advised < low || a.Advised > high || !strings.Contains(a.Reason, reason) {
		t.Errorf("got %+v, want %g to %g and %q", a, low, high, reason)
	}
}

func TestTheRequestAndTheCountAreChosenTogether(t *testing.T) {
	idle := service(t, 3, 100, 0.3, 0.9).Advise()
	want(t, idle.Advice[0], 0.15, 0.3, "smaller pods")
	if idle.ReplicasToday != 3 || idle.Replicas <= 3 || idle.Replicas*idle.Advice[0].Advised > 1.2 {
		t.Errorf("3 cores should become about 1: %+v", idle)
	}
	want(t, service(t, 2, 100, 3, 14).Advise().Advice[0], 1, 1, "already follows the load")
	want(t, service(t, 1, 1, 0.1, 0.4).Advise().Advice[0], 0.4, 0.41, "peaks")
	want(t, service(t, 1, 2, 1, 3).Advise().Advice[0], 2.1, 2.2, "max-replicas")
	want(t, service(t, 3, 100, 0.3, 0.9, "windows=2026-11-27, at least 20").Advise().Advice[0], 1, 1, "a window counts pods")
}

func TestMemoryGoesByPeaks(t *testing.T) {
	for name, c := range map[string]struct {
		mebibytes func(days float64) float64
		killed    bool
		low, high float64
	}{
		"flat":          {func(float64) float64 { return 200 }, false, 208, 208},
		"a weekly peak": {func(days float64) float64 { return 200 + 300*float64(map[int]int{1: 1, 8: 1}[int(days)]) }, false, 520, 520},
		"growth":        {func(days float64) float64 { return 100 + 20*days }, false, 410, 420},
		"a kill":        {func(float64) float64 { return 200 }, true, 1280, 1280},
	} {
		t.Run(name, func(t *testing.T) {
			w := service(t, 1, 1, 1, 1)
			w.Containers[0].Killed = c.killed
			w.Containers[0].Memory = history(14, func(days float64) (float64, int32) { return mebibyte * c.mebibytes(days), 0 })
			want(t, w.Advise().Advice[1], c.low*mebibyte, c.high*mebibyte, "")
		})
	}
}

func TestOneKillRaisesMemoryOnce(t *testing.T) {
	w := service(t, 1, 1, 1, 1)
	w.Containers[0].Killed, w.Containers[0].Answered = true, true
	want(t, w.Advise().Advice[1], 1<<30, 1<<30, "ran out of memory")
}

func TestAdviceKeepsToItsBounds(t *testing.T) {
	cpu := func(cores float64) settings.Requests { return settings.Requests{settings.CPU: cores} }
	for reason, c := range map[string]struct {
		used, want float64
		edit       func(*Workload, *Container)
	}{
		"too little history": {0.1, 0, func(_ *Workload, c *Container) { c.CPU.Points = c.CPU.Points[:500] }},
		"min-requests":       {0.1, 0.3, func(w *Workload, _ *Container) { w.Settings.MinRequests = cpu(0.3) }},
		"max-requests":       {3, 2, func(w *Workload, _ *Container) { w.Settings.MaxRequests = cpu(2) }},
		"LimitRange":         {0.1, 0.25, func(_ *Workload, c *Container) { c.Least = cpu(0.25) }},
		"raise that to 3060": {3, 1.999, func(_ *Workload, c *Container) { c.Limits = cpu(2) }},
		"starve":             {0.1, 0.4, func(_ *Workload, c *Container) { c.StartUp = 0.8 }},
		"its start-up":       {0.1, 0.8, func(w *Workload, c *Container) { c.StartUp, c.Limits, w.Guaranteed = 0.8, cpu(1), true }},
		"it fits":            {0.93, 1, func(*Workload, *Container) {}},
	} {
		w := service(t, 1, 1, c.used, c.used)
		c.edit(&w, &w.Containers[0])
		want(t, w.Advise().Advice[0], c.want, c.want, reason)
	}
}

func TestAdviceThatIsFollowedDoesNotWobble(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noisy := func(level float64) load.History {
		return history(40, func(days float64) (float64, int32) {
			return level * daily(0.5, 1, days) * (1 + 0.05*random.NormFloat64()), 0
		})
	}
	cpu, memory, w, changes := noisy(0.3), noisy(300*mebibyte), service(t, 1, 1, 0, 0), 0
	for today := 14; today < 40; today++ {
		c := &w.Containers[0]
		c.CPU.Points, c.Memory.Points = cpu.Points[(today-14)*288:today*288], memory.Points[(today-14)*288:today*288]
		for _, a := range w.Advise().Advice {
			c.Today[a.Resource] = a.Advised
			if a.Changes() && today > 14 {
				changes++
			}
		}
	}
	if changes > 2 {
		t.Errorf("the requests changed %d times in 25 days of the same load", changes)
	}
}
