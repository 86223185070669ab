package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	day    = 24 * time.Hour
	target = 0.7
	// An HPA runs for long enough to give a forecast that is trusted at the opt-in.
	optIn   = 2*day + 6*time.Hour
	endless = math.MaxInt64
)

// healthy is a Deployment of one-core pods under a load, which opts in and runs for half a day more.
func healthy(load func(time.Duration) float64) Scenario {
	return Scenario{
		Start: monday, Length: optIn + day/2, OptIn: optIn, Load: load, Lag: 1,
		Pods:     Nature{Request: 1, StartTime: time.Minute},
		HPA:      NewAutoscaler(1, 2000, []settings.Target{{Name: settings.CPU, Share: target}}),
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
	return fmt.Sprintf("%s, surge at %s, pods %+v, lag %d, jitter %g, HPA kept %t, settings %v\nfaults %+v\nacts %+v",
		s.shape, s.surge, s.Pods, s.Lag, s.Jitter, s.KeepHPA, s.Settings, s.Faults, s.Acts)
}

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) time(from, to time.Duration) time.Duration {
	return (from + time.Duration(d.Int64N(int64(to-from)))).Truncate(Tick)
}

func draw(seed uint64) story {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	s := story{surge: d.time(optIn+3*time.Hour, optIn+8*time.Hour)}
	var load func(time.Duration) float64
	s.shape, load = d.load()
	s.Scenario = healthy(surging(load, s.surge, oneOf(d, 2.0, 3, 5)))
	s.Seed, s.Lag, s.Jitter, s.KeepHPA = seed, d.IntN(4), oneOf(d, 0, 0.02, 0.05), d.IntN(5) == 0
	s.Pods.Limit, s.Pods.FixedPart, s.Pods.StartUpCPU = oneOf(d, 0, 1, 2.0), oneOf(d, 0, 0, 0.05, 0.2), oneOf(d, 0, 0.5, 2)
	s.Pods.StartTime = oneOf(d, Tick, time.Minute, 3*time.Minute)
	if max := oneOf(d, "", "2000", "2000", "2OOO"); max != "" {
		s.Settings["max-replicas"] = max
	}
	if s.Settings["max-replicas"] == "2OOO" {
		s.Acts = append(s.Acts, Act{At: optIn + time.Hour, Key: "max-replicas", Value: "2000"})
	}
	for range oneOf(d, 1, 1, 2, 3) {
		s.Faults = append(s.Faults, d.fault(s.surge))
	}
	for range d.IntN(3) {
		s.Acts = append(s.Acts, d.acts(d.time(optIn+time.Hour, s.surge-time.Hour))...)
	}
	return s
}

// automatic is the story with cpu=auto, beside an HPA at the default max-utilization.
func (s story) automatic() story {
	s.Settings["targets"], s.HPA.Targets[0].Share = "cpu=auto", 0.9
	for i, act := range s.Acts {
		if act.Key == "targets" && act.Value == "" {
			s.Acts[i].Value = "cpu=auto"
		}
	}
	return s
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

func (d dice) acts(at time.Duration) []Act {
	later := at + d.time(6*time.Minute, 40*time.Minute)
	count := oneOf[int32](d, 50, 300)
	key := oneOf(d, "tolerance", "targets", "min-replicas", "scale-down-delay")
	return oneOf(d,
		[]Act{{At: at, Restart: true}},
		[]Act{{At: at, Scale: count}},
		[]Act{{At: at, Pause: true}, {At: at + Tick, Scale: count}, {At: later, Resume: true}},
		[]Act{{At: at, Key: key, Value: "lots"}, {At: later, Key: key}},
	)
}
