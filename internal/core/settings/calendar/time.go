// Package calendar reads the times that people write: lengths, dates, cron expressions, windows and holidays.
package calendar

import (
	"fmt"
	"strings"
	"time"
)

// ParseZone reads an IANA zone name.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// "Local" would mean one thing in the cluster and another on a laptop.
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; write an IANA name such as Europe/Berlin", name)
	}
	return zone, nil
}

// parseTime reads RFC 3339, or a date with an optional time of day in the zone.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	text = strings.ToUpper(text)
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		if wall, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return instant(wall, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date; write 2026-11-27 or 2026-11-27 18:00", text)
}

// ParseUpcoming is parseTime, but also reads a time of day alone as its next showing after now.
func ParseUpcoming(text string, now time.Time, zone *time.Location) (time.Time, error) {
	clock, err := parseClock(text)
	if err != nil {
		return parseTime(text, zone)
	}
	wall := wallClock(now, zone)
	return instant(wall.Add(untilClock(sinceMidnight(wall), clock)), zone), nil
}

// parseClock returns a time of day as the time since midnight.
func parseClock(text string) (time.Duration, error) {
	if text == "24:00" {
		return 0, nil
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time of day; write 08:00 or 18:30", text)
	}
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, nil
}

func sinceMidnight(wall time.Time) time.Duration { return wall.Sub(wall.Truncate(Day)) }

// untilClock is the time from one time of day to the next showing of another.
func untilClock(from, to time.Duration) time.Duration {
	if to <= from {
		to += Day
	}
	return to - from
}

// wallClock returns what a clock in the zone shows at t, as a UTC time, where no hour is skipped or repeated.
func wallClock(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant undoes wallClock. A repeated time is its first showing, and a skipped one falls just after the jump.
func instant(wall time.Time, zone *time.Location) time.Time {
	read := func(near time.Time) time.Time { return wall.Add(-wallClock(near, zone).Sub(near)) }
	before, after := read(wall.Add(-Day)), read(wall.Add(Day))
	if !wallClock(before, zone).Equal(wall) && wallClock(after, zone).Equal(wall) {
		return after
	}
	return before
}
