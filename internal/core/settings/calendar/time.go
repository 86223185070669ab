// Package calendar reads the times that people write: lengths, dates, cron expressions, windows and holidays.
package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is the length that the unit d stands for.
const Day = 24 * time.Hour

var (
	longUnits = regexp.MustCompile(`^(\d+(?:\.\d+)?)([dwy])(.*)$`)
	unitWords = strings.NewReplacer("days", "d", "day", "d", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "min", "m")
)

// ParseDuration reads Go's duration text, and also a leading number of days, weeks or years.
func ParseDuration(text string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a duration; write one such as 90s, 5m, 2h or 7d", text)
	rest := unitWords.Replace(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	var long time.Duration
	if match := longUnits.FindStringSubmatch(rest); match != nil {
		count, err := strconv.ParseFloat(match[1], 64)
		days := count * map[string]float64{"d": 1, "w": 7, "y": 365}[match[2]]
		if err != nil || days > 100*365 {
			return 0, bad
		}
		long, rest = time.Duration(days*float64(Day)), match[3]
		if rest == "" {
			return long, nil
		}
	}
	short, err := time.ParseDuration(rest)
	if err != nil || short < 0 || long+short < 0 {
		return 0, bad
	}
	return long + short, nil
}

// Brief writes a duration in its two largest units, such as 6d23h.
func Brief(d time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{Day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, unit := range units[:len(units)-1] {
		if d < unit.size {
			continue
		}
		text, next := fmt.Sprintf("%d%s", d/unit.size, unit.name), units[i+1]
		if rest := d % unit.size / next.size; rest > 0 {
			text += fmt.Sprintf("%d%s", rest, next.name)
		}
		return text
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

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

// An Interval is the time from From up to, but not including, To.
type Interval struct{ From, To time.Time }

var intervalForm = regexp.MustCompile(`(?i)^(.+?)(?: (to|for) (.+))?$`)

// ParseIntervals reads a list of "DATE", "TIME to TIME" and "TIME for LENGTH". A date alone is that whole day.
func ParseIntervals(text string, zone *time.Location) ([]Interval, error) {
	return parseList(text, func(entry string) (Interval, error) { return parseInterval(entry, zone) })
}

func parseInterval(text string, zone *time.Location) (Interval, error) {
	match := intervalForm.FindStringSubmatch(text)
	first, word, last := match[1], strings.ToLower(match[2]), match[3]
	from, err := parseTime(first, zone)
	if err != nil {
		return Interval{}, err
	}
	span := Interval{From: from}
	switch clock, notClock := parseClock(last); {
	case word == "for":
		var length time.Duration
		length, err = ParseDuration(last)
		span.To = from.Add(length)
	case word == "to" && notClock == nil:
		written := wallClock(from, zone)
		if _, err := time.Parse(time.RFC3339, strings.ToUpper(first)); err != nil {
			written, _ = parseTime(first, time.UTC)
		}
		span = untilWall(from, written, untilClock(sinceMidnight(written), clock), zone)
	case word == "to":
		span.To, err = parseEnd(last, zone)
	case len(first) == len(time.DateOnly):
		span.To, err = parseEnd(first, zone)
	default:
		err = errors.New(`it has no end; add "for 2h" or "to 20:00"`)
	}
	if err == nil && !span.To.After(span.From) {
		err = errors.New("it does not end after it starts")
	}
	return span, err
}

// parseEnd reads a time, or a date that is included whole.
func parseEnd(text string, zone *time.Location) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return instant(date.Add(Day), zone), nil
	}
	return parseTime(text, zone)
}

// untilWall returns the interval from a start until the clock shows a length more than was written for that start.
// So a start that the skipped hour has moved leaves the end where it is.
func untilWall(start, written time.Time, length time.Duration, zone *time.Location) Interval {
	end := instant(written.Add(length), zone)
	if end.After(start) {
		return Interval{start, end}
	}
	if jump, _ := start.In(zone).ZoneBounds(); end.After(jump) {
		return Interval{jump, end}
	}
	// The clocks skipped all of it, or it starts in the repeated hour's second showing.
	return Interval{start, start.Add(length)}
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

const maxEntries = 50

// parseList reads entries that are separated by semicolons or new lines.
func parseList[T Interval | Window](text string, parse func(string) (T, error)) ([]T, error) {
	var list []T
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if entry = strings.Join(strings.Fields(entry), " "); entry == "" {
			continue
		}
		if len(list) == maxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d entries; remove some", maxEntries)
		}
		parsed, err := parse(entry)
		if err != nil {
			return nil, fmt.Errorf("in %q, %w", entry, err)
		}
		list = append(list, parsed)
	}
	return list, nil
}
