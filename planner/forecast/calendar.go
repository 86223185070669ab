package forecast

import (
	"math"
	"time"
)

// A calendar places slots, past and future, on the local wall clock.
type calendar struct {
	dates []date
	// offsets holds each slot's zone offset in slots. It is nil when the offset never changes.
	offsets []int
}

// A date is a local day, and covers the slots [from, to).
type date struct {
	from, to int
	weekday  time.Weekday
	holiday  string
}

func (d date) off() bool {
	return d.holiday != "" || d.weekday == time.Saturday || d.weekday == time.Sunday
}

// newCalendar covers the first total slots of s.
func newCalendar(s series, total int, opts Options) calendar {
	var c calendar
	start := s.time(0).In(opts.Location)
	year, month, first := start.Date()
	for n, from := 0, 0; from < total; n++ {
		// Noon exists on every date, which midnight does not.
		noon := time.Date(year, month, first+n, 12, 0, 0, 0, opts.Location)
		end := time.Date(year, month, first+n+1, 0, 0, 0, 0, opts.Location)
		to := int(math.Ceil(float64(end.Unix()-start.Unix()) / s.step.Seconds()))
		d := date{from: from, to: max(from, min(to, total)), weekday: noon.Weekday()}
		if opts.Holiday != nil {
			d.holiday = opts.Holiday(noon)
		}
		c.dates, from = append(c.dates, d), d.to
	}
	if _, change := start.ZoneBounds(); !change.IsZero() && change.Before(s.time(total)) {
		c.offsets = make([]int, total)
		for i := range c.offsets {
			_, offset := s.time(i).In(opts.Location).Zone()
			c.offsets[i] = int(math.Round(float64(offset) / s.step.Seconds()))
		}
	}
	return c
}
