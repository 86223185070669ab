package historyfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// unixUnit returns the unit in which a number is a Unix time from 1990 to 2100, or 0.
// The size decides, because headings that say "ms" above seconds are common.
func unixUnit(n float64) time.Duration {
	const year1990, year2100 = 631_152_000, 4_102_444_800
	for unit := time.Second; unit > 0; unit /= 1000 {
		if seconds := n * unit.Seconds(); seconds >= year1990 && seconds < year2100 {
			return unit
		}
	}
	return 0
}

func isUnixTime(cell string) bool {
	n, ok := parsePlain(cell)
	return ok && unixUnit(n) != 0
}

// after returns the time some seconds after start, to the millisecond.
func after(start time.Time, seconds float64) (time.Time, bool) {
	at := time.UnixMilli(start.UnixMilli() + int64(math.Round(seconds*1000))).UTC()
	return at, math.Abs(seconds) < 1e10 && inRange(at)
}

// numericTimes reads Unix times, a spreadsheet's day numbers, or offsets from --start.
func (r *reading) numericTimes(t table, column int, zone *time.Location) ([]time.Time, error) {
	numbers := make([]float64, len(t.rows))
	for i, record := range t.rows {
		var ok bool
		if numbers[i], ok = parsePlain(record.cell(column)); !ok {
			return nil, t.badCell(i, column, "is not a time: correct it, or remove the row")
		}
	}
	lowest, highest, start := slices.Min(numbers), slices.Max(numbers), time.Unix(0, 0)
	switch {
	case r.Start != "" && r.TimeUnit == 0 && unixUnit(lowest) != 0:
		return nil, t.badCell(0, column, "looks like a Unix time: leave out --start, or add --time-unit if it is an offset")
	case r.Start != "":
		var ok bool
		if start, ok = r.instant(r.Start); !ok {
			return nil, fmt.Errorf("--start is %s: write it as 2026-03-02T00:00:00Z", quote(r.Start))
		}
	case lowest >= serial1990 && highest < serial2100 && slices.ContainsFunc(numbers, func(n float64) bool { return n != math.Trunc(n) }):
		stamps := make([]stamp, len(numbers))
		for i, serial := range numbers {
			stamps[i], _ = parseStamp(time.Unix(int64(math.Round((serial-serial1970)*86400)), 0).UTC().Format(time.DateTime))
		}
		return t.instants(column, stamps, "", zone)
	case !slices.ContainsFunc(numbers, func(n float64) bool { return unixUnit(n) != 0 }):
		return nil, t.badCell(0, column, "is an offset, not a date: pass the time that it counts from, as in --start 2026-03-02T00:00:00Z, and --time-unit unless it counts seconds")
	}
	times := make([]time.Time, len(numbers))
	for i, n := range numbers {
		unit := unixUnit(n)
		if r.Start != "" {
			unit = cmp.Or(r.TimeUnit, time.Second)
		} else if unit == 0 {
			return nil, t.badCell(i, column, "is not a Unix time like the others: correct it, or pass --start and --time-unit if they are all offsets")
		}
		var ok bool
		if times[i], ok = after(start, n*unit.Seconds()); !ok {
			return nil, t.badCell(i, column, "falls outside the years 1970 to 2199: check --start and --time-unit")
		}
	}
	return times, nil
}

// instant reads a Unix time or a timestamp that stands alone.
func (r *reading) instant(text string) (time.Time, bool) {
	if n, ok := parsePlain(text); ok && unixUnit(n) != 0 {
		return after(time.Unix(0, 0), n*unixUnit(n).Seconds())
	}
	s, parsed := parseStamp(text)
	wall, exists := s.wall(r.DateOrder)
	at, _, shown := s.place(wall, r.Location)
	return at, parsed && exists && shown && s.order+r.DateOrder != ""
}

// Spreadsheets count days on the wall clock, from 30 December 1899.
const serial1970, serial1990, serial2100 = 25569, 32874, 73051
