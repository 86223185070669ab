package calendar

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// days are a cron field of weekdays and, for a day of the month, what picks among them.
type days struct {
	weekdays string
	onDay    func(wall time.Time) bool
}

var (
	ordinals   = []string{"first", "second", "third", "fourth", "last"}
	monthlyDay = regexp.MustCompile(`^(?:the )?(` + strings.Join(ordinals, "|") + `) ([a-z]+)(?: of (?:the |each |every )?month)?$`)
)

// parseDays reads such as "mon,wed-fri", "first monday" and "last day of the month".
func parseDays(words string) (days, bool) {
	match := monthlyDay.FindStringSubmatch(strings.ToLower(words))
	if match == nil {
		weekdays, ok := cronDays(words)
		return days{weekdays: weekdays}, ok
	}
	weekdays, apart := "*", 1
	if day := weekday(match[2]); day >= 0 {
		weekdays, apart = strconv.Itoa(day), 7
	} else if match[2] != "day" {
		return days{}, false
	}
	return days{weekdays, func(wall time.Time) bool {
		if match[1] == "last" {
			return wall.AddDate(0, 0, apart).Month() != wall.Month()
		}
		return (wall.Day()-1)/apart == slices.Index(ordinals, match[1])
	}}, true
}

var dayGroups = strings.NewReplacer("daily", "mon-sun", "everyday", "mon-sun", "weekdays", "mon-fri", "weekends", "sat-sun")

// cronDays turns days in words into a cron field. A range may pass the end of the week, as cron's may not.
func cronDays(words string) (string, bool) {
	var days []string
	for part := range strings.SplitSeq(dayGroups.Replace(strings.ReplaceAll(strings.ToLower(words), " ", "")), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return "", false
		}
		for n := range (last-first+7)%7 + 1 {
			days = append(days, strconv.Itoa((first+n)%7))
		}
	}
	return strings.Join(days, ","), true
}

// weekday reads a day's name, its plural, or three letters or more of it. It is -1 for any other word.
func weekday(word string) int {
	for day := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String())+"s", word) {
			return day
		}
	}
	return -1
}
