package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Cron is a five-field cron expression on a zone's wall clock. A time in the hour that spring
// skips still fires, and one in the hour that autumn repeats fires once.
type Cron struct {
	spec cron.Schedule
	zone *time.Location
	// onDay, if set, picks among the days that spec fires on.
	onDay func(wall time.Time) bool
}

// widestJump is the most that any zone moves its clocks by.
const widestJump = 2 * time.Hour

// reference is any date, from which to try an expression out.
var reference = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// ParseCron reads an expression, in the zone unless it begins with CRON_TZ= or TZ=.
func ParseCron(text string, zone *time.Location) (*Cron, error) {
	fields := strings.Fields(text)
	// The zone is taken off here, since the library panics on one that nothing follows.
	if len(fields) > 0 {
		if key, name, _ := strings.Cut(fields[0], "="); key == "CRON_TZ" || key == "TZ" {
			var err error
			if zone, err = ParseZone(name); err != nil {
				return nil, err
			}
			fields = fields[1:]
		}
	}
	if len(fields) == 5 {
		fields[4] = withoutSeven(fields[4])
	}
	expression := strings.Join(fields, " ")
	if expression == "" || strings.Contains(expression, "=") || strings.HasPrefix(expression, "@every") {
		return nil, fmt.Errorf("%q is not a cron expression; write five fields, such as 0 8 * * 1-5", text)
	}
	spec, err := cron.ParseStandard("CRON_TZ=UTC " + expression)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron expression (%w); write five fields, such as 0 8 * * 1-5", text, err)
	}
	if spec.Next(reference).IsZero() {
		return nil, fmt.Errorf("%q never fires; check its day and month", text)
	}
	return &Cron{spec: spec, zone: zone}, nil
}

var upToSeven = regexp.MustCompile(`^(?:([0-7])-)?7(?:/([1-7]))?$`)

// withoutSeven writes Sunday as 0 in a field of weekdays, which is all that the library takes.
func withoutSeven(field string) string {
	var days []string
	for part := range strings.SplitSeq(field, ",") {
		match := upToSeven.FindStringSubmatch(part)
		if match == nil {
			days = append(days, part)
			continue
		}
		first, _ := strconv.Atoi(cmp.Or(match[1], "7"))
		step, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		for day := first; day <= 7; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
	}
	return strings.Join(days, ",")
}

// Warning is for an expression that seldom means what its author thinks, and is else "". c may be nil.
func (c *Cron) Warning() string {
	const unrestricted = 1 << 63 // The library's mark for * and ?.
	if c != nil {
		if spec, ok := c.spec.(*cron.SpecSchedule); ok && (spec.Dom|spec.Dow)&unrestricted == 0 {
			return `a cron expression with a day of the month and a weekday fires on either, not on both; write * for one, or in a window such as "first monday"`
		}
	}
	return ""
}

// Next returns the first firing after t, or the zero time if there is none within five years.
func (c *Cron) Next(t time.Time) time.Time {
	at, _ := c.next(t)
	return at
}

// next also returns the firing's time as it was written, which differs from the clock's in the hour that spring skips.
func (c *Cron) next(t time.Time) (at, wall time.Time) {
	// Just after a jump, a skipped time that is behind the clock is still to come.
	wall = wallClock(t, c.zone)
	if earlier := wallClock(t.Add(-widestJump), c.zone).Add(widestJump); earlier.Before(wall) {
		wall = earlier
	}
	for {
		if wall = c.spec.Next(wall); wall.IsZero() {
			return wall, wall
		}
		if c.onDay != nil && !c.onDay(wall) {
			// The next holiday may be months away, and every tick asks for it.
			for wall = wall.Truncate(Day); !c.onDay(wall); {
				wall = wall.Add(Day)
			}
			wall = wall.Add(-time.Second)
		} else if at = instant(wall, c.zone); at.After(t) {
			return at, wall
		}
	}
}

// Shortest returns the least time between two of the expression's first hundred firings.
func (c *Cron) Shortest() time.Duration {
	shortest := 365 * Day
	at := c.spec.Next(reference)
	for range 100 {
		next := c.spec.Next(at)
		if next.IsZero() {
			break
		}
		shortest, at = min(shortest, next.Sub(at)), next
	}
	return shortest
}
