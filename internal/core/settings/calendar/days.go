package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// days are a cron field of weekdays and, for a day of the month or a holiday, what picks among them.
type days struct {
	weekdays string
	onDay    func(wall time.Time) bool
}

var (
	ordinals   = []string{"first", "second", "third", "fourth", "last"}
	monthlyDay = regexp.MustCompile(`^(?:the )?(` + strings.Join(ordinals, "|") + `) ([a-z]+)(?: of (?:the |each |every )?month)?$`)
)

// parseDays reads such as "mon,wed-fri", "weekends,holidays", "first monday" and "last day of the month". holiday may be nil.
func parseDays(words string, holiday func(day time.Time) string) (days, error) {
	if monthly, ok := dayOfMonth(words); ok {
		return monthly, nil
	}
	weekdays, holidays, ok := listedDays(words)
	switch {
	case !ok:
		return days{}, fmt.Errorf(`%q names no days; write daily, weekdays, weekends, holidays, or such as mon,wed-fri or "first monday" or "last day"`, words)
	case !holidays:
		return days{weekdays: strings.Join(weekdays, ",")}, nil
	case holiday == nil:
		return days{}, errors.New("no country's holidays are set; set holidays to a code such as US or DE")
	}
	return days{"*", func(wall time.Time) bool {
		return slices.Contains(weekdays, strconv.Itoa(int(wall.Weekday()))) || holiday(wall) != ""
	}}, nil
}

func dayOfMonth(words string) (days, bool) {
	match := monthlyDay.FindStringSubmatch(strings.ToLower(words))
	if match == nil {
		return days{}, false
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

// listedDays returns cron's numbers for the weekdays in a list, and whether it has holidays. A range may pass the end of the week, as cron's may not.
func listedDays(words string) (weekdays []string, holidays, ok bool) {
	for part := range strings.SplitSeq(dayGroups.Replace(strings.ReplaceAll(strings.ToLower(words), " ", "")), ",") {
		if strings.TrimSuffix(part, "s") == "holiday" {
			holidays = true
			continue
		}
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return nil, false, false
		}
		for n := range (last-first+7)%7 + 1 {
			weekdays = append(weekdays, strconv.Itoa((first+n)%7))
		}
	}
	return weekdays, holidays, true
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
