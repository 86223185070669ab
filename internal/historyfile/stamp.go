package historyfile

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A stamp is a timestamp as it was written.
type stamp struct {
	// date holds the three fields of the date, and order says which is which, or is "" if the text does not.
	date  [3]int
	order string
	// shortYear is set when the year has two digits, so that it may even come first.
	shortYear bool
	clock
}

// A clock is the part of a stamp after the date.
type clock struct {
	sinceMidnight time.Duration
	// offset is the zone's, east of UTC, if zoned is set. Otherwise the zone may have an abbreviation, such as CET.
	offset       time.Duration
	zoned        bool
	abbreviation string
}

// parseStamp reads a date in digits or with an English month, and any time of day and zone after it.
// It is written by hand because the order of day and month must stay open until all the rows have been seen.
func parseStamp(text string) (stamp, bool) {
	if len(text) > 80 {
		return stamp{}, false
	}
	// ISO 8601's basic format, 20260302T090000Z, is given its punctuation.
	if len(text) >= 15 && text[8] == 'T' && isDigit(text[4]) {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:11] + ":" + text[11:13] + ":" + text[13:]
	}
	date, clockText := text, ""
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		date = strings.TrimRight(text[:colon], "0123456789")
		clockText = text[len(date):]
	}
	s, ok := parseDate(date)
	if ok && clockText != "" {
		s.clock, ok = parseClock(clockText)
	}
	return s, ok
}

func parseDate(text string) (s stamp, ok bool) {
	var widths [3]int
	fields, monthAt := 0, -1
	dotted := strings.Count(text, ".") >= 2
	for {
		text = strings.TrimLeftFunc(text, separatesDate)
		if text == "" || text == "T" {
			break
		}
		value, width := leadingNumber(text)
		if width == 0 {
			width = len(text) - len(strings.TrimLeftFunc(text, unicode.IsLetter))
			month, known := dateWord(text[:width])
			if !known {
				return s, false
			} else if month == 0 {
				text = text[width:]
				continue
			}
			value, monthAt = month, fields
		}
		if fields == len(s.date) {
			return s, false
		}
		s.date[fields], widths[fields], text = value, width, text[width:]
		fields++
	}
	if monthAt >= 0 {
		widths[monthAt] = 2
	}
	s.shortYear = widths[0] <= 2 && widths[2] == 2
	switch {
	case fields < 3 || widths[1] > 2 || monthAt == 2:
		return s, false
	case widths[0] == 4 && widths[2] <= 2:
		s.order = YearFirst
	case widths[0] > 2 || widths[2] != 2 && widths[2] != 4:
		return s, false
	case monthAt == 0:
		s.order = MonthFirst
	case monthAt == 1 || dotted && !s.shortYear:
		s.order = DayFirst
	}
	return s, true
}

func separatesDate(c rune) bool {
	switch c {
	case '-', '/', '.', ',', ' ', '_', '@', '年', '月', '日':
		return true
	}
	return false
}

// dateWord returns the number of a month, or 0 for a word that adds nothing, such as a weekday.
func dateWord(word string) (month int, known bool) {
	abbreviates := func(name string) bool {
		return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(name[:len(word)], word)
	}
	for m := time.January; m <= time.December; m++ {
		if abbreviates(m.String()) {
			return int(m), true
		}
	}
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(d.String()) {
			return 0, true
		}
	}
	return 0, word == "at" || word == "T" || word == "t"
}

func leadingNumber(text string) (value, width int) {
	for width < len(text) && width < 10 && isDigit(text[width]) {
		value = 10*value + int(text[width]-'0')
		width++
	}
	return value, width
}

// parseClock reads "9:05", "09:05:00.250+02:00" or "9:05:00 PM UTC".
func parseClock(text string) (c clock, ok bool) {
	hour, width := leadingNumber(text)
	if width == 0 || width > 2 || !strings.HasPrefix(text[width:], ":") {
		return c, false
	}
	text = text[width:]
	for unit := time.Minute; unit >= time.Second && strings.HasPrefix(text, ":"); unit /= 60 {
		value, width := leadingNumber(text[1:])
		if width != 2 || value > 59 {
			return c, false
		}
		c.sinceMidnight, text = c.sinceMidnight+time.Duration(value)*unit, text[3:]
		if unit == time.Second && len(text) > 1 && (text[0] == '.' || text[0] == ',') {
			for text = text[1:]; text != "" && isDigit(text[0]); text = text[1:] {
				unit /= 10
				c.sinceMidnight += time.Duration(text[0]-'0') * unit
			}
			break
		}
	}
	text = strings.TrimSpace(text)
	for _, half := range []struct {
		name  string
		hours int
	}{{"am", 0}, {"a.m.", 0}, {"pm", 12}, {"p.m.", 12}} {
		if len(text) >= len(half.name) && strings.EqualFold(text[:len(half.name)], half.name) && hour <= 12 {
			hour, text = hour%12+half.hours, strings.TrimSpace(text[len(half.name):])
		}
	}
	c.sinceMidnight += time.Duration(hour) * time.Hour
	return c, c.sinceMidnight <= 24*time.Hour && c.parseZone(text)
}

var (
	// A name after the offset, as Go, Java and JavaScript print it, adds nothing.
	zoneOffset   = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?(?: [A-Z]+| [+-]\d+| ?[(\[].*[)\]])?$`)
	abbreviation = regexp.MustCompile(`^[A-Z]{3,5}$`)
)

func (c *clock) parseZone(text string) bool {
	switch text {
	case "":
		return true
	case "Z", "z", "UTC", "GMT", "+00:00":
		c.zoned = true
		return true
	}
	match := zoneOffset.FindStringSubmatch(text)
	if match == nil {
		c.abbreviation = text
		return abbreviation.MatchString(text)
	}
	hours, _ := strconv.Atoi(match[2])
	minutes, _ := leadingNumber(match[3])
	c.offset, c.zoned = time.Duration(hours)*time.Hour+time.Duration(minutes)*time.Minute, true
	if match[1] == "-" {
		c.offset = -c.offset
	}
	return hours <= 14
}

// wall returns the date and the time of day as if they were in UTC. The order applies if the stamp has none.
func (s stamp) wall(order string) (time.Time, bool) {
	if s.order != "" {
		order = s.order
	}
	day, month, year := s.date[0], s.date[1], s.date[2]
	switch order {
	case MonthFirst:
		day, month = month, day
	case YearFirst:
		day, year = year, day
	}
	if s.shortYear {
		year = 1970 + (year+30)%100
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Add(s.sinceMidnight), month >= 1 && month <= 12 && date.Day() == day && day <= 31 && inRange(date)
}

// inRange keeps out typing errors and placeholders, and times whose differences would overflow.
func inRange(at time.Time) bool {
	const year2200 = 7_258_118_400
	return at.Unix() >= 0 && at.Unix() < year2200
}
