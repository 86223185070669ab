package requests

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/score"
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
	return Workload{Now: monday.Add(14 * day), Settings: s, Needed: ToAdvise, Count: Count{Min: least, Max: most, Share: 0.7}, Containers: []Container{{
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
	want(t, service(t, 1, 1, 0.1, 0.4).Advise().Advice[0], 0.4, 0.41, "peaks at 400m")
	want(t, service(t, 1, 2, 1, 3).Advise().Advice[0], 2.1, 2.2, "max-replicas")
	want(t, service(t, 3, 100, 0.3, 0.9, "windows=2026-11-27, at least 20").Advise().Advice[0], 1, 1, "a window counts pods")
}

func memory(days float64, mebibytes func(days float64) float64) load.History {
	return history(days, func(days float64) (float64, int32) { return mebibyte * mebibytes(days), 0 })
}

// between is 200 but for a span of days.
func between(from, to, mebibytes float64) func(float64) float64 {
	return func(days float64) float64 {
		return map[bool]float64{true: mebibytes, false: 200}[days >= from && days < to]
	}
}

func TestMemoryAdvice(t *testing.T) {
	killed := func(daysAgo time.Duration) func(*Workload, *Container) {
		return func(w *Workload, c *Container) {
			c.KilledAt, c.Limits = w.Now.Add(-daysAgo*day), settings.Requests{settings.Memory: 16 << 30}
		}
	}
	runaway := func(w *Workload, c *Container) { killed(2)(w, c); c.Memory = memory(14, between(11.9, 12, 15000)) }
	scaled := func(w *Workload, _ *Container) { w.Count.Min, w.Count.Max = 2, 10 }
	fromSix := func(_ *Workload, c *Container) { c.CPU = history(14, func(float64) (float64, int32) { return 1, 6 }) }
	guaranteed := func(w *Workload, _ *Container) { w.Guaranteed = true }
	uses := func(h load.History) func(*Workload, *Container) {
		return func(_ *Workload, c *Container) { c.Memory = h }
	}
	type edits []func(*Workload, *Container)
	for name, c := range map[string]struct {
		edits     edits
		low, high float64
		reason    string
	}{
		"steady":           {nil, 208, 208, "peaks at 200Mi"},
		"peaks that vary":  {edits{uses(memory(14, func(days float64) float64 { return 300 + 100*float64(int(days)%2) }))}, 460, 470, "daily peaks vary"},
		"growth":           {edits{uses(memory(14, func(days float64) float64 { return 100 + 20*days }))}, 420, 490, "daily peaks vary"},
		"a monthly peak":   {edits{uses(memory(35, between(5, 5.1, 800)))}, 832, 832, "over two weeks ago"},
		"raises nothing":   {edits{uses(memory(35, between(5, 5.1, 15000)))}, 1024, 1024, "over two weeks ago"},
		"an overflow":      {edits{uses(memory(14, between(5, 5.001, 1<<43)))}, 208, 208, ""},
		"a kill":           {edits{killed(1)}, 1280, 1280, "ran out of memory"},
		"an old kill":      {edits{killed(20)}, 208, 208, ""},
		"a runaway":        {edits{runaway}, 2048, 2048, "ran out of memory"},
		"takes one step":   {edits{runaway, func(_ *Workload, c *Container) { c.Answered = true }}, 1024, 1024, "ran out of memory"},
		"an HPA on memory": {edits{scaled, func(_ *Workload, c *Container) { c.Shares = settings.Requests{settings.Memory: 0.5} }}, 416, 416, "under 50%"},
		"fewer pods":       {edits{scaled, fromSix}, 624, 624, "fewer pods"},
		"fewer by hand":    {edits{fromSix, func(w *Workload, _ *Container) { w.Count = Count{Min: 2, Max: 2} }}, 624, 624, "fewer pods"},
		"fewer by plan":    {edits{fromSix, func(w *Workload, _ *Container) { w.Count = Count{Min: 2, Max: 10, Fewest: 3} }}, 416, 416, "fewer pods"},
		"fewer once small": {edits{scaled, fromSix, func(_ *Workload, c *Container) {
			c.Template, c.Today[settings.Memory] = settings.Requests{settings.Memory: 1 << 30}, 208*mebibyte
		}}, 624, 624, "fewer pods"},
		"a heap":             {edits{func(_ *Workload, c *Container) { c.Heap = 512 * mebibyte }}, 640, 640, "heap may grow to 512Mi"},
		"page cache":         {edits{func(_ *Workload, c *Container) { c.Resident = c.Memory }, uses(memory(14, between(0, 14, 6000)))}, 1024, 1024, "5800Mi is page cache"},
		"a limit is not cut": {edits{guaranteed}, 1024, 1024, "a request of 208Mi would do"},
		"a limit that rises": {edits{guaranteed, uses(memory(14, between(0, 14, 1020)))}, 1275, 1275, "its limit"},
		"a quota": {edits{uses(memory(14, between(0, 14, 4000))), func(w *Workload, _ *Container) {
			w.Count, w.Quota, w.Pod = Count{Min: 4, Max: 4}, new(score.Unlimited()), score.Amounts{score.Pods: 1, score.Memory: 1}
			w.Quota[score.Memory] = 12
		}}, 2457, 2457, "quota for 5 such pods"},
	} {
		t.Run(name, func(t *testing.T) {
			w := service(t, 1, 1, 1, 1)
			for _, edit := range c.edits {
				edit(&w, &w.Containers[0])
			}
			want(t, w.Advise().Advice[1], c.low*mebibyte, c.high*mebibyte, c.reason)
		})
	}
}

func TestCPUHoldsRarePeaksAndTheBusiestPod(t *testing.T) {
	w := service(t, 1, 1, 0, 0)
	c := &w.Containers[0]
	c.CPU = history(14, func(days float64) (float64, int32) {
		return map[bool]float64{true: 4, false: 0.1}[math.Mod(days, 7) < 0.02], 1
	})
	want(t, w.Advise().Advice[0], 4.08, 4.08, "")
	c.CPU = history(14, func(days float64) (float64, int32) { return map[bool]float64{true: 900, false: 0.1}[days == 3], 1 })
	want(t, w.Advise().Advice[0], 0.102, 0.102, "")

	for _, most := range []int32{3, 100} {
		w = service(t, 3, most, 0.9, 0.9)
		w.Containers[0].Busiest = history(14, func(float64) (float64, int32) { return 0.8, 0 })
		want(t, w.Advise().Advice[0], 0.816, 0.816, "busiest pod")
	}
}

func TestPodsStayLargeWhereSmallOnesWouldServeLess(t *testing.T) {
	w := service(t, 3, 100, 0, 0)
	w.Containers[0].CPU = history(14, func(days float64) (float64, int32) {
		return map[bool]float64{true: 2.9, false: 0.3}[int(days*288)%97 < 2], 3
	})
	w.TimeToStart = 3 * time.Minute
	want(t, w.Advise().Advice[0], 0.8, 1, "")

	// Smaller pods would hold these bursts, and not one of twice the size.
	w.Containers[0].CPU = history(14, func(days float64) (float64, int32) {
		return map[bool]float64{true: 1.5, false: 0.3}[int(days*288)%97 < 2], 3
	})
	want(t, w.Advise().Advice[0], 0.8, 1, "")

	w = service(t, 3, 100, 0.3, 0.9)
	w.Quota, w.Pod = new(score.Unlimited()), score.Amounts{score.Pods: 1, score.CPU: 1}
	w.Quota[score.Pods] = 4
	want(t, w.Advise().Advice[0], 0.43, 0.5, "smaller pods")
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
		"a LimitRange":       {0.1, 0.334, func(_ *Workload, c *Container) { c.Least = cpu(1.0 / 3) }},
		"twice its peak":     {0.14, 0.286, func(w *Workload, c *Container) { c.Limits, w.Guaranteed = cpu(1), true }},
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
