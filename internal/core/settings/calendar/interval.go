package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// An Interval is the time from From up to, but not including, To.
type Interval struct{ From, To time.Time }

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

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
