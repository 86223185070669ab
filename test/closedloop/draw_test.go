package closedloop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

const (
	day    = 24 * time.Hour
	target = 0.7
	// An HPA runs for long enough to give a forecast that is trusted at the opt-in.
	optIn   = 2*day + 6*time.Hour
	endless = math.MaxInt64
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// healthy is a Deployment of one-core pods under a load, which opts in and runs for half a day more.
func healthy(load func(time.Duration) float64) Scenario {
	return Scenario{
		Start: monday, Length: optIn + day/2, OptIn: optIn, Load: load, Lag: 1,
		Pods:     Nature{Request: 1, StartTime: time.Minute, Knee: 0.8},
		HPA:      simulate.NewAutoscaler(1, 2000, []settings.Target{{Name: settings.CPU, Share: target}}),
		Settings: map[string]string{"default-replicas": "2", "horizon": "6h"},
	}
}

func flat(cores float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return cores }
}

// stairs grows by half at each of four steps, and stays at its peak until midnight.
func stairs(peak float64, step time.Duration) func(time.Duration) float64 {
	return func(at time.Duration) float64 { return peak / math.Pow(1.5, float64(max(0, 4-at%day/step))) }
}

func surging(load func(time.Duration) float64, from time.Duration, factor float64) func(time.Duration) float64 {
	return func(at time.Duration) float64 {
		if at >= from && at < from+surgeLasts {
			return factor * load(at)
		}
		return load(at)
	}
}

const surgeLasts = 10 * time.Minute

// A story is a scenario with one surge.
type story struct {
	Scenario
	shape string
	surge time.Duration
}

func (s story) String() string {
	return fmt.Sprintf("%s, surge at %s, pods %+v, lag %d, jitter %g, HPA kept %t, settings %v\nfaults %+v\nacts %v",
		s.shape, s.surge, s.Pods, s.Lag, s.Jitter, s.KeepHPA, s.Settings, s.Faults, s.Acts)
}

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) time(from, to time.Duration) time.Duration {
	return (from + time.Duration(d.Int64N(int64(to-from)))).Truncate(Tick)
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// exit is when every story takes its way out. Writes are allowed again by settled.
const exit, settled = optIn + day/2, optIn + day/2 + 5*time.Minute

func draw(seed uint64) story {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	s := story{surge: d.time(optIn+3*time.Hour, optIn+8*time.Hour)}
	var load func(time.Duration) float64
	s.shape, load = d.load()
	s.Scenario = healthy(surging(load, s.surge, oneOf(d, 2.0, 3, 5)))
	s.Seed, s.Lag, s.Jitter, s.KeepHPA, s.Length = seed, d.IntN(4), oneOf(d, 0, 0.02, 0.05), d.oneIn(5), settled+5*time.Minute
	s.Pods.Limit, s.Pods.FixedPart, s.Pods.StartUpCPU = oneOf(d, 0, 1, 2.0), oneOf(d, 0, 0, 0.05, 0.2), oneOf(d, 0, 0.5, 2)
	s.Pods.StartTime, s.Pods.Heap = oneOf(d, Tick, time.Minute, 3*time.Minute), oneOf(d, 0.3, 0.8)
	d.settings(&s)
	for range oneOf(d, 1, 1, 2, 3) {
		s.Faults = append(s.Faults, d.fault(s.surge))
	}
	if d.oneIn(2) {
		s.Faults = append(s.Faults, d.clusterFault(&s))
	}
	// Each act has its own span, so that none undoes another.
	for from := optIn + time.Hour; from < exit-2*time.Hour; from += 2 * time.Hour {
		if d.oneIn(3) {
			s.Acts = append(s.Acts, d.acts(&s, d.time(from, from+time.Hour))...)
		}
	}
	s.Acts = append(s.Acts, Act{
		At: exit, Leave: oneOf(d, OptOut, OptOut, Observe, Release, Uninstall), CrashAfter: d.IntN(5), Restart: d.oneIn(3), LoseConfigMap: d.oneIn(4),
	})
	if s.Settings["requests"] != "" {
		d.sizeFaults(&s)
	}
	if s.Settings["guard"] != "" {
		d.guardFaults(&s)
	}
	return s
}

func (d dice) settings(s *story) {
	set := s.Settings
	if !d.oneIn(4) {
		set["max-replicas"] = "2000"
	}
	if d.oneIn(2) {
		set["train-evaluate-period"] = "1h"
	}
	if d.oneIn(6) {
		set["node-time-to-start"] = "5m"
	}
	switch d.IntN(8) {
	case 0:
		set["targets"] = "cpu=auto"
	case 1:
		set["targets"], set["guard"] = "cpu=auto", "latency<0.25"
	case 2:
		set["targets"] = "cpu=70%,memory=70%"
	case 3:
		s.shape, s.Scenario = "shifts of work", mayIdle(s.Scenario, s.surge)
	case 4:
		s.Scenario = oversized(s.Scenario)
	}
	if d.oneIn(3) {
		from := d.time(optIn+time.Hour, exit).Truncate(time.Minute)
		to, most := from+d.time(time.Hour, 5*time.Hour).Truncate(time.Minute), oneOf(d, 0, 0, 3)
		set["windows"] = fmt.Sprintf("daily %s to %s, at most %d", s.Start.Add(from).Format("15:04"), s.Start.Add(to).Format("15:04"), most)
		s.Acts = append(s.Acts, Act{At: from, CrashAfter: d.IntN(5)}, Act{At: min(d.time(from, to), exit), Restart: true})
	}
}

// sizeFaults are those that only a size can bring on.
func (d dice) sizeFaults(s *story) {
	if d.oneIn(3) {
		s.Scenario = undersized(s.Scenario)
	}
	f := Fault{Kind: oneOf(d, Quota, OneSize, SmallNodes, LowMemory), From: d.time(optIn, s.surge), To: settled}
	if f.Kind == Quota {
		f.Size = 1.25 * float64(s.HPA.Min) * s.Pods.Request
	}
	s.Faults = append(s.Faults, f)
}

// guardFaults are blips, a gap, and a limit that moves.
func (d dice) guardFaults(s *story) {
	s.Pods.Knee = oneOf(d, 0.6, 0.8, 0.8, 1.1)
	for range d.IntN(4) {
		from := d.time(optIn-day, exit)
		s.Faults = append(s.Faults, Fault{Kind: SlowBackend, From: from, To: from + oneOf(d, Tick, time.Minute, 20*time.Minute)})
	}
	if from := d.time(optIn-day, exit); d.oneIn(2) {
		s.Faults = append(s.Faults, Fault{Kind: NoLatency, From: from, To: from + d.time(time.Minute, 4*time.Hour)})
	}
	if d.oneIn(2) {
		s.Faults = append(s.Faults, Fault{Kind: MovedKnee, From: d.time(optIn-day, s.surge), To: endless, Size: oneOf(d, 0.7, 1.3)})
	}
}

// clusterFault strikes the writes and not the pods. One in three lasts through the way out.
func (d dice) clusterFault(s *story) Fault {
	f := Fault{Kind: oneOf(d, Quota, SlowBackend, Reverting, Echoing, Down, NoConfigMaps, NoScales, NoMinimums, NoMarks, NoResizes), From: d.time(optIn, exit), To: settled}
	if f.Kind == Quota {
		f.Size = 1.25*s.Load(f.From)/target + 2*s.Pods.Request
	}
	if !d.oneIn(3) {
		f.To = min(f.From+d.time(time.Minute, 2*time.Hour), settled)
	}
	return f
}

func (d dice) load() (string, func(time.Duration) float64) {
	peak, shift := oneOf(d, 2.0, 6.8, 13.5, 18, 18, 90), d.time(0, day)
	shapes := []struct {
		name string
		load func(time.Duration) float64
	}{
		{"flat", flat(peak)},
		{"stairs", stairs(peak, oneOf(d, time.Hour, 2*time.Hour))},
		{"sine", func(at time.Duration) float64 { return peak * (0.6 + 0.4*math.Sin(2*math.Pi*float64(at)/float64(day))) }},
		{"shifts", func(at time.Duration) float64 { return peak * (0.2 + 0.8*float64(at/(4*time.Hour)%2)) }},
	}
	shape := oneOf(d, shapes...)
	noise := make([]float64, (optIn+day)/time.Minute)
	for i := range noise {
		noise[i] = 1 + 0.015*d.NormFloat64()
	}
	return fmt.Sprintf("%s up to %g", shape.name, peak), func(at time.Duration) float64 { return shape.load(at+shift) * noise[at/time.Minute] }
}

func (d dice) fault(surge time.Duration) Fault {
	f := Fault{
		Kind: oneOf(d, Slow, Pending, Evicted, CrashLooping, Flapping, Unready, Boosted, Stalled, Broken, Canary, Blind, Blinking, Unscraped),
		From: d.time(optIn+time.Hour, surge+surgeLasts), To: endless, Share: oneOf(d, 0, 0.2, 0.5), Size: oneOf(d, 0.25, 1, 4),
	}
	switch f.Kind {
	case Evicted:
		f.Share = oneOf(d, 0.3, 0.8)
	case Boosted:
		f.Size = 3
	}
	if d.IntN(3) == 0 {
		f.To = f.From + d.time(time.Minute, 2*time.Hour)
	}
	return f
}

func (d dice) acts(s *story, at time.Duration) []Act {
	later := at + d.time(6*time.Minute, 40*time.Minute)
	count := oneOf[int32](d, 3, 50, 300)
	key := oneOf(d, "tolerance", "targets", "max-replicas", "scale-down-delay")
	return oneOf(d,
		[]Act{{At: at, CrashAfter: 1 + d.IntN(4)}},
		[]Act{{At: at, LoseConfigMap: true, Restart: d.oneIn(2)}},
		[]Act{{At: at, Scale: count}},
		[]Act{{At: at, Pin: count}, {At: later, Resume: true}},
		[]Act{{At: at, Pause: true}, {At: at + Tick, Scale: count}, {At: later, Resume: true}},
		[]Act{{At: at, Key: key, Value: typo}, {At: later, Key: key, Value: s.Settings[key]}},
	)
}
