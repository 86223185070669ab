package decide

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/test/seeded"
)

var (
	anyCount = rapid.OneOf(rapid.Int32Range(0, 30), rapid.Int32Range(0, 30), rapid.Int32Range(0, math.MaxInt32))
	anyFloat = rapid.OneOf(rapid.Float64Range(0, 30), rapid.Float64Range(0, 30), rapid.Float64(),
		rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, math.SmallestNonzeroFloat64}))
	seldom = rapid.Map(rapid.IntRange(0, 7), func(n int) bool { return n == 5 })
)

func drawPolicy(t *rapid.T) Policy {
	least := rapid.Int32Range(1, 5).Draw(t, "min")
	p := policy(t, fmt.Sprint("min-replicas=", least), fmt.Sprint("max-replicas=", rapid.Int32Range(least, settings.MaxCount).Draw(t, "max")),
		fmt.Sprint("default-replicas=", rapid.IntRange(1, 20).Draw(t, "default")),
		fmt.Sprintf("tolerance=%d%%", rapid.IntRange(0, 50).Draw(t, "tolerance")),
		"scale-down-delay="+rapid.SampledFrom([]string{"0s", "1m", "5m", "auto"}).Draw(t, "delay"),
		"scale-up-limit="+rapid.SampledFrom([]string{"4,100%/15s", "1/1m", "10000%/1s"}).Draw(t, "up"),
		"scale-down-limit="+rapid.SampledFrom([]string{"100%/15s", "1/1m", "10000%/1s"}).Draw(t, "down"),
		"windows="+rapid.SampledFrom([]string{"", "daily, at least 12", "daily 09:05 for 5m, x100"}).Draw(t, "windows"))
	if seldom.Draw(t, "no maximum") {
		p = policy(t, fmt.Sprint("min-replicas=", least))
	}
	p.Settings.Enabled, p.Settings.Observe = !seldom.Draw(t, "off"), seldom.Draw(t, "observe")
	p.Paused, p.Unreadable, p.BadControl = seldom.Draw(t, "paused"), seldom.Draw(t, "unreadable"), seldom.Draw(t, "bad control")
	if seldom.Draw(t, "invalid") {
		p.Settings.Problems = []settings.Problem{{Key: "tolerance"}}
	}
	if seldom.Draw(t, "pinned") {
		p.Pin = rapid.Int32Range(1, settings.MaxCount).Draw(t, "pin")
	}
	if rapid.Bool().Draw(t, "scheduled") {
		p.Schedule = timetable(rapid.SliceOfN(anyCount, 1, 6).Draw(t, "slots")...)
		p.Schedule.Trusted, p.Schedule.Targets[0].FixedPart = !seldom.Draw(t, "untrusted"), anyFloat.Draw(t, "fixed")/30
	}
	return p
}

func drawObservation(t *rapid.T) Observation {
	o := using(anyCount.Draw(t, "replicas"), anyFloat.Draw(t, "usage"))
	o.Applied, o.Failing, o.RollingOut = seldom.Draw(t, "applied"), seldom.Draw(t, "failing"), seldom.Draw(t, "rolling")
	u := &o.Usage[0]
	u.Known, u.Limit = !seldom.Draw(t, "partial"), rapid.SampledFrom([]float64{0, 1.25}).Draw(t, "limit")
	if seldom.Draw(t, "odd") {
		u.Amount, u.Request, u.Pods, u.Limit = anyFloat.Draw(t, "amount"), anyFloat.Draw(t, "request"), anyFloat.Draw(t, "pods"), anyFloat.Draw(t, "oddLimit")
	}
	if seldom.Draw(t, "memory") {
		o.Usage = append(o.Usage, load.Usage{Target: settings.Memory, Amount: 7, Request: 10, Total: anyFloat.Draw(t, "bytes"), Pods: u.Pods, Known: true})
	}
	return o
}

// drawState lives through some arbitrary ticks.
func drawState(t *rapid.T, p Policy) (State, time.Time) {
	s, now := rapid.SampledFrom([]State{{}, settled, settled}).Draw(t, "start"), nine
	for range rapid.IntRange(0, 4).Draw(t, "ticks") {
		_, s = Step(now, p, s, drawObservation(t))
		now = now.Add(rapid.SampledFrom([]time.Duration{0, interval, 6 * time.Minute}).Draw(t, "wait"))
	}
	return s, now
}

func TestPrecedenceHoldsForAnyInput(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := drawPolicy(t)
		s, now := drawState(t, p)
		o := drawObservation(t)
		needs, moves := slices.Clone(s.needs), slices.Clone(s.moves)
		d, _ := Step(now, p, s, o)
		if again, _ := Step(now, p, s, o); again != d || !reflect.DeepEqual(needs, s.needs) || !reflect.DeepEqual(moves, s.moves) {
			t.Fatalf("Step changed its arguments: %+v, then %+v", d, again)
		}

		set, u := p.Settings, o.Usage[0]
		most := set.MaxReplicas
		if _, given := set.Given["max-replicas"]; !given {
			most = max(most, o.Replicas, d.Max)
		}
		bound := func(count int32) int32 { return min(max(count, set.MinReplicas), most) }
		floor := p.Preview(now, nil).Wanted
		held := set.Invalid() || p.Unreadable || p.BadControl || !u.Known || math.IsNaN(u.Total) || u.Total < 0 || !s.holds.started
		switch {
		case d.Write != (set.Enabled && !set.Observe && !p.Paused && o.Replicas > 0):
			t.Fatalf("wrong about writing: %+v", d)
		case d.Replicas != bound(d.Replicas):
			t.Fatalf("out of bounds: %+v", d)
		case d.Reason.Meaning() == string(d.Reason):
			t.Fatalf("no such reason: %+v", d)
		case p.Pin > 0:
			if d.Replicas != bound(p.Pin) {
				t.Fatalf("the pin of %d was not kept: %+v", p.Pin, d)
			}
		case held && d.Replicas < bound(o.Replicas):
			t.Fatalf("fell from %d during a hold: %+v", o.Replicas, d)
		case d.Max > max(set.MaxReplicas, o.Replicas, s.count):
			t.Fatalf("the maximum grew: %+v", d)
		case u.Sound() && u.Total > 1.001*u.Amount*u.Pods && d.Replicas < bound(o.Replicas):
			t.Fatalf("fell from %d while pods were over their target: %+v", o.Replicas, d)
		case d.Replicas < bound(max(floor, d.Live)):
			t.Fatalf("below the floor of %d: %+v", floor, d)
		case d.Replicas > bound(max(floor, d.Live, o.Replicas, s.count)):
			t.Fatalf("rose for nothing: %+v", d)
		}
	})
}

func TestMoreUsageNeverGivesFewerReplicas(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := drawPolicy(t)
		s, now := drawState(t, p)
		less := drawObservation(t)
		more, i := less, rapid.IntRange(0, len(less.Usage)-1).Draw(t, "target")
		more.Usage = slices.Clone(less.Usage)
		less.Usage[i].Total = rapid.Float64Range(0, 40).Draw(t, "less")
		more.Usage[i].Total = rapid.OneOf(rapid.Float64Range(less.Usage[i].Total, 45), rapid.Float64Range(45, math.MaxFloat64)).Draw(t, "more")
		low, _ := Step(now, p, s, less)
		if high, _ := Step(now, p, s, more); high.Replicas < low.Replicas {
			t.Fatalf("%+v for less, and %+v for more", low, high)
		}
	})
}
