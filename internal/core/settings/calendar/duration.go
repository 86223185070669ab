package calendar

import (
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
