package historyfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

var utcName = regexp.MustCompile(`(?i)(^|[^a-z])(utc|gmt)[)\]]?$`)

// times returns the time of each row, in UTC.
func (r *reading) times(t table, column int) ([]time.Time, error) {
	zone := r.Location
	if utcName.MatchString(t.header.cell(column)) {
		zone = time.UTC
	}
	if column < len(t.kinds) && t.kinds[column] == kindNumber {
		return r.numericTimes(t, column, zone)
	}
	if r.Start != "" {
		return nil, errors.New("--start is for offsets, but the file has dates: leave it out")
	}
	stamps, err := t.stamps(column)
	if err != nil {
		return nil, err
	}
	order := r.DateOrder
	if order == "" {
		if order, err = t.findOrder(column, stamps); err != nil {
			return nil, err
		}
	}
	return t.instants(column, stamps, order, zone)
}

// stamps parses a column of dates. If it has no times of day and another column has, it takes them from there.
func (t table) stamps(column int) ([]stamp, error) {
	stamps, timed := make([]stamp, len(t.rows)), false
	for i, r := range t.rows {
		var ok bool
		if stamps[i], ok = parseStamp(r.cell(column)); !ok {
			return nil, t.badCell(i, column, "is not a timestamp: write it as 2026-03-02T09:00:00Z, or remove the row")
		}
		timed = timed || stamps[i].sinceMidnight != 0
	}
	clocks := slices.Index(t.kinds, kindClock)
	if timed || clocks < 0 {
		return stamps, nil
	}
	for i, r := range t.rows {
		text := r.cell(clocks)
		// Where spaces separate the cells, AM or a zone lands in the next one.
		if t.separator == ' ' && clocks+1 < len(t.kinds) && t.kinds[clocks+1] != kindNumber {
			text += " " + r.cell(clocks+1)
		}
		var ok bool
		if stamps[i].clock, ok = parseClock(text); !ok {
			return nil, t.badCell(i, clocks, "is not a time of day: write it as 09:00:00, or remove the row")
		}
	}
	return stamps, nil
}

func (t table) badCell(i, column int, problem string) error {
	if strings.ContainsRune(t.rows[i].cell(column), utf8.RuneError) {
		problem = "is not in UTF-8: save the file as CSV in UTF-8"
	}
	return fmt.Errorf("line %d, column %s: %s %s", t.rows[i].line, t.label(column), quote(t.rows[i].cell(column)), problem)
}

// findOrder returns the only order of day, month and year in which all the dates exist.
func (t table) findOrder(column int, stamps []stamp) (string, error) {
	open := slices.IndexFunc(stamps, func(s stamp) bool { return s.order == "" })
	if open < 0 {
		return "", nil
	}
	orders, walls := []string{DayFirst, MonthFirst}, map[string][]time.Time{}
	if stamps[open].shortYear {
		orders = append(orders, YearFirst)
	}
	for _, order := range orders {
		walls[order] = wallsOf(stamps, order)
	}
	// Where no order reads them all, the date that the best one stops at is the one to report.
	furthest := slices.MaxFunc(orders, func(a, b string) int { return len(walls[a]) - len(walls[b]) })
	orders = slices.DeleteFunc(orders, func(order string) bool { return len(walls[order]) < len(stamps) })
	// With the day taken for the year, each day of the file would fall in another year.
	brief := slices.DeleteFunc(slices.Clone(orders), func(order string) bool {
		return slices.MaxFunc(walls[order], time.Time.Compare).Sub(slices.MinFunc(walls[order], time.Time.Compare)) >= 365*24*time.Hour
	})
	if len(brief) > 0 {
		orders, furthest = brief, brief[0]
	}
	for _, order := range orders {
		for i, other := range walls[order] {
			if one := walls[furthest][i]; !one.Equal(other) {
				return "", t.badCell(i, column, fmt.Sprintf("could be in either order: pass --date-order %s for %s, or --date-order %s for %s",
					furthest, one.Format("2 January 2006"), order, other.Format("2 January 2006")))
			}
		}
	}
	return furthest, nil
}

// wallsOf reads the stamps in an order, up to the first that is no date in it.
func wallsOf(stamps []stamp, order string) (walls []time.Time) {
	for _, s := range stamps {
		at, ok := s.wall(order)
		if !ok {
			break
		}
		walls = append(walls, at)
	}
	return walls
}

// instants places the stamps in time. When the clocks go back an hour is written twice, and only
// the order of the rows tells the two apart, so it works from the oldest row to the newest.
func (t table) instants(column int, stamps []stamp, order string, zone *time.Location) ([]time.Time, error) {
	times := wallsOf(stamps, order)
	if len(times) < len(stamps) {
		return nil, t.badCell(len(times), column, "is not a date from 1970 to 2199 in the order of the others: correct it, or check --date-order")
	}
	rows := slices.All(stamps)
	if times[0].After(times[len(times)-1]) {
		rows = slices.Backward(stamps)
	}
	var previous, beforePrevious time.Time
	for i, s := range rows {
		early, late, ok := s.place(times[i], zone)
		if !ok {
			return nil, t.badCell(i, column, fmt.Sprintf("is not a time in the zone %s: pass the file's zone, as in --set time-zone=Europe/Berlin", zone))
		}
		// A step further back than the hour itself begins another series.
		times[i] = early
		if early.Before(previous) && !late.Before(previous) || early.Equal(previous) && previous.Sub(beforePrevious) >= late.Sub(early) {
			times[i] = late
		}
		if !times[i].Equal(previous) {
			previous, beforePrevious = times[i], previous
		}
	}
	return times, nil
}

// place returns the first and the last instant at which a zone's clocks showed the wall time. They may never have.
func (c clock) place(wall time.Time, zone *time.Location) (early, late time.Time, ok bool) {
	if c.zoned || zone == time.UTC && c.abbreviation == "" {
		return wall.Add(-c.offset), wall.Add(-c.offset), true
	}
	for _, nearby := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(nearby).In(zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second)
		if name, actual := at.In(zone).Zone(); actual == offset && (c.abbreviation == "" || c.abbreviation == name) {
			if !ok {
				early = at
			}
			late, ok = at, true
		}
	}
	return early, late, ok
}
