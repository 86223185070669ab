package historyfile

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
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

const (
	months   = "janfebmaraprmayjunjulaugsepoctnovdec"
	aMonth   = `(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|(?:jan|febr)uary|march|april|june|july|august|october|(?:septem|novem|decem)ber)`
	aWeekday = `(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*`
	aMark    = `[-/., _@年月日]`
	// A name after the offset, as Go, Java and JavaScript print it, adds nothing.
	anOffset = `(?:UTC|GMT)?([+-])(0?\d|1[0-4]):?([0-5]\d)?(?: [A-Z]+| [+-]\d+| ?[(\[].*[)\]])?`
)

var (
	stampForm = regexp.MustCompile(`(?i)^(?:` + aWeekday + aMark + `*)?(\d{1,4}|` + aMonth + `)(?:` + aMark + `+(\d\d?)` + aMark + `+|` +
		aMark + `*(` + aMonth + `)` + aMark + `*)(\d{1,4})(?:(?:` + aMark + `|a?t|` + aWeekday + `)+(\d\d?:.*)?)?$`)
	// These are put in that form: 20260302T090000Z, and the "Mon Mar  2 09:00:00 UTC 2026" of date(1).
	basicISO  = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)`)
	yearLast  = regexp.MustCompile(`^(\pL.*?) +(\d\d?:.*) (\d{4})$`)
	clockForm = regexp.MustCompile(`^(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\pZ*(?i:([ap])\.?m\.?)?\pZ*(?:([Zz]|UTC|GMT)|` + anOffset + `|([A-Z]{3,5}))?$`)
)

// parseStamp reads a date in digits or with an English month, and any time of day and zone after it.
// No library serves, because the order of day and month must stay open until all the rows have been seen.
func parseStamp(text string) (s stamp, ok bool) {
	match := stampForm.FindStringSubmatch(text)
	if match == nil {
		text = yearLast.ReplaceAllString(basicISO.ReplaceAllString(text, "$1-$2-$3 $4:$5:"), "$1 $3 $2")
		match = stampForm.FindStringSubmatch(text)
	}
	if match == nil {
		return s, false
	}
	first, monthInWords, last := match[1], match[3] != "", match[4]
	s.date = [3]int{dateField(first), dateField(match[2] + match[3]), dateField(last)}
	s.shortYear = len(last) == 2 && (len(first) <= 2 || !isDigit(first[0]))
	switch {
	case isDigit(first[0]) && len(first) == 4 && len(last) <= 2:
		s.order = YearFirst
	case isDigit(first[0]) && len(first) > 2 || len(last)%2 == 1:
		return s, false
	case !isDigit(first[0]):
		s.order = MonthFirst
	case monthInWords || strings.Count(strings.TrimSuffix(text, match[5]), ".") >= 2 && !s.shortYear:
		s.order = DayFirst
	}
	s.clock, ok = parseClock(cmp.Or(match[5], "0:00"))
	return s, ok
}

// dateField reads digits or a month's name. No digits are 0.
func dateField(text string) int {
	if text != "" && !isDigit(text[0]) {
		return strings.Index(months, strings.ToLower(text[:3]))/3 + 1
	}
	n, _ := strconv.Atoi(text)
	return n
}

// parseClock reads "9:05", "09:05:00.250+02:00" or "9:05:00 PM UTC".
func parseClock(text string) (c clock, ok bool) {
	match := clockForm.FindStringSubmatch(text)
	if match == nil {
		return c, false
	}
	hour, half, sign := dateField(match[1]), strings.ToLower(match[4]), match[6]
	if half != "" && hour > 12 {
		return c, false
	} else if half != "" {
		hour = hour%12 + 12*strings.Count(half, "p")
	}
	seconds, _ := time.ParseDuration("0" + strings.Replace(match[3], ",", ".", 1) + "s")
	c.sinceMidnight = time.Duration(60*hour+dateField(match[2]))*time.Minute + seconds
	c.offset, c.zoned, c.abbreviation = time.Duration(60*dateField(match[7])+dateField(match[8]))*time.Minute, match[5]+sign != "", match[9]
	if sign == "-" {
		c.offset = -c.offset
	}
	return c, c.sinceMidnight <= 24*time.Hour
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
