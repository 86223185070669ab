package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxFactor = 100

// A Window is a known event, during which the count has a floor or a ceiling, or the forecast a multiplier.
type Window struct {
	// Text is the window as it was written.
	Text string
	// Exactly one of AtLeast, Factor and Caps is set. AtMost goes with Caps.
	AtLeast, AtMost int32
	Factor          float64
	Caps            bool

	dated  Interval
	starts *Cron
	length time.Duration
	// onClock is set where the end is a time of day, so that length is measured on the wall clock.
	onClock bool
}

var (
	windowForm = regexp.MustCompile(`(?i)^(.+?)(?:, ?|:? )(?:at (least|most) (\d{1,6})|(?:[x×] ?([\d.]+)|([\d.]+) ?(?:[x×]|times))(?: the forecast)?)$`)
	cronForm   = regexp.MustCompile(`(?i)^cron (.+) for (.+)$`)
	weeklyForm = regexp.MustCompile(`(?i)^([a-z][a-z, -]*?)(?: (?:from |at )?(\d\S*) (to|for) (?:([a-z]+) )?(.+))?$`)
	clockRange = regexp.MustCompile(`(\d:\d\d) ?[-–] ?(\d)`)
	dateForm   = regexp.MustCompile(`^\d{4}-`)
)

// ParseWindows reads a list such as "weekdays from 08:00 for 10h, at least 12; 2026-11-27, x3".
// holiday is what Holidays returned, or nil.
func ParseWindows(text string, zone *time.Location, holiday func(day time.Time) string) ([]Window, error) {
	return parseList(text, func(entry string) (Window, error) { return parseWindow(entry, zone, holiday) })
}

func parseWindow(text string, zone *time.Location, holiday func(day time.Time) string) (Window, error) {
	match := windowForm.FindStringSubmatch(text)
	if match == nil {
		return Window{}, errors.New(`write when, then "at least 12", "at most 0" or "x3"`)
	}
	w, when := Window{Text: text}, match[1]
	count, _ := strconv.ParseInt(match[3], 10, 32)
	factor, _ := strconv.ParseFloat(match[4]+match[5], 64)
	switch bound := strings.ToLower(match[2]); {
	case bound == "most":
		w.AtMost, w.Caps = int32(count), true
	case bound == "least" && count < 1:
		return Window{}, errors.New(`"at least" needs a count of 1 or more`)
	case bound == "least":
		w.AtLeast = int32(count)
	case factor < 1 || factor > maxFactor:
		return Window{}, fmt.Errorf("the multiplier must be from 1 to %d", maxFactor)
	default:
		w.Factor = factor
	}
	var err error
	if dateForm.MatchString(when) {
		w.dated, err = parseInterval(when, zone)
		return w, err
	}
	err = w.parseRecurrence(when, zone, holiday)
	if err == nil && (w.length <= 0 || w.length > 31*Day) {
		err = errors.New("a recurring window must last more than 0s and at most 31d")
	}
	return w, err
}

func (w *Window) parseRecurrence(text string, zone *time.Location, holiday func(day time.Time) string) (err error) {
	if match := cronForm.FindStringSubmatch(text); match != nil {
		if w.starts, err = ParseCron(strings.Trim(match[1], `"'`), zone); err == nil {
			w.length, err = ParseDuration(match[2])
		}
		return err
	}
	match := weeklyForm.FindStringSubmatch(clockRange.ReplaceAllString(text, "$1 to $2"))
	if match == nil {
		return errors.New(`write when as "weekdays from 08:00 for 10h", "cron 0 8 1 * * for 2h" or "2026-11-27"`)
	}
	start, err := parseClock(cmp.Or(match[2], "00:00"))
	if err != nil {
		return err
	}
	days, err := parseDays(match[1], holiday)
	if err != nil {
		return err
	}
	if w.starts, err = ParseCron(fmt.Sprintf("%d %d * * %s", start%time.Hour/time.Minute, start/time.Hour, days.weekdays), zone); err != nil {
		return err
	}
	w.starts.onDay = days.onDay
	if strings.EqualFold(match[3], "for") {
		w.length, err = ParseDuration(match[4] + match[5])
		return err
	}
	end, err := parseClock(cmp.Or(match[5], "00:00"))
	w.length, w.onClock = untilClock(start, end), true
	if match[4] == "" || err != nil {
		return err
	}
	first, several := strconv.Atoi(days.weekdays)
	last := weekday(strings.ToLower(match[4]))
	if several != nil || last < 0 {
		return errors.New(`one that ends on another day must name one day at each end, as in "fri 21:00 to mon 06:00"`)
	}
	if match[5] == "24:00" {
		end = Day
	}
	if w.length = time.Duration((last-first+7)%7)*Day + end - start; w.length <= 0 {
		w.length += 7 * Day
	}
	return nil
}

// Warning is about how the window was written, or "".
func (w Window) Warning() string { return w.starts.Warning() }

// Dated returns the interval of a window that happens once, and false for a recurring one.
func (w Window) Dated() (Interval, bool) {
	return w.dated, w.starts == nil
}

// RecursAsMultiplier is true of a window whose rise in load history may hold, and so a forecast may learn.
func (w Window) RecursAsMultiplier() bool { return w.starts != nil && w.Factor > 1 }

// Next returns the occurrence that is under way at t, or else the next, and false if there is none.
func (w Window) Next(t time.Time) (Interval, bool) {
	if w.starts == nil {
		return w.dated, w.dated.To.After(t)
	}
	if !w.onClock {
		start := w.starts.Next(t.Add(-w.length))
		return Interval{start, start.Add(w.length)}, !start.IsZero()
	}
	for start, wall := w.starts.next(t.Add(-w.length - widestJump)); !start.IsZero(); start, wall = w.starts.next(start) {
		if span := untilWall(start, wall, w.length, w.starts.zone); span.To.After(t) {
			return span, true
		}
	}
	return Interval{}, false
}
