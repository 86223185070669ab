package inspect

import (
	"math"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
)

// A Past is one target's recent usage, and the amount of it that a replica is to take.
type Past struct {
	Target  string
	Amount  float64
	History load.History
}

// Curves are load, forecast and replicas on one scale: a load of 10 puts 10 replicas at their target.
// Each value is the highest of its step, or NaN.
type Curves struct {
	From time.Time
	Step time.Duration
	// Replicas holds the pods that ran up to now, and Planned the count after it.
	Load, Forecast, Upper, Replicas, Planned []float64
}

// Curves divides a span into steps. The forecast is the newest schedule's, since earlier ones keep none.
func (s *Subject) Curves(from, to time.Time, steps int, pasts []Past) Curves {
	blank := func() []float64 { return slices.Repeat([]float64{math.NaN()}, steps) }
	c := Curves{From: from, Step: max(to.Sub(from)/time.Duration(steps), 1)}
	c.Load, c.Forecast, c.Upper, c.Replicas, c.Planned = blank(), blank(), blank(), blank(), blank()
	c.raise(c.Replicas, s.Now, s.Now.Add(1), float64(s.Replicas))
	for _, past := range pasts {
		s.addPast(c, past)
	}
	if s.Newest != nil {
		for _, target := range s.Newest.Targets {
			s.addForecast(c, target)
		}
	}
	if !s.Policy.Settings.Enabled {
		return c
	}
	changes := slices.Collect(s.Timetable(slices.MaxFunc([]time.Time{from, s.Now}, time.Time.Compare), to))
	for i, change := range changes {
		end := to
		if i+1 < len(changes) {
			end = changes[i+1].At
		}
		c.raise(c.Planned, change.At, end, float64(change.Replicas))
	}
	return c
}

func (s *Subject) addPast(c Curves, past Past) {
	var target schedule.Target
	if s.Newest != nil {
		target, _ = s.Newest.Target(past.Target)
	}
	for i, point := range past.History.Points {
		start := past.History.Start.Add(time.Duration(i) * past.History.Step)
		end := start.Add(past.History.Step)
		if point.Known && point.Pods > 0 {
			c.raise(c.Replicas, start, end, float64(point.Pods))
		}
		if room := past.Amount - target.FixedPart; point.Known && !target.LeftOut && room > 0 {
			c.raise(c.Load, start, end, max(0, point.Total-target.FixedPart*float64(point.Pods))/room)
		}
	}
}

func (s *Subject) addForecast(c Curves, target schedule.Target) {
	room := target.Amount - target.FixedPart
	if room <= 0 {
		return
	}
	for i, expected := range target.Expected {
		c.raise(c.Forecast, s.Newest.SlotStart(i), s.Newest.SlotStart(i+1), expected/room)
	}
	for i, upper := range target.Upper {
		c.raise(c.Upper, s.Newest.SlotStart(i), s.Newest.SlotStart(i+1), upper/room)
	}
}

// raise lifts the steps that [from, to) touches to a value.
func (c Curves) raise(values []float64, from, to time.Time, value float64) {
	for i := max(0, int(from.Sub(c.From)/c.Step)); i < len(values) && c.From.Add(time.Duration(i)*c.Step).Before(to); i++ {
		if math.IsNaN(values[i]) || value > values[i] {
			values[i] = value
		}
	}
}
