// Package historyfile reads a history of load as Grafana, Excel, pandas, CloudWatch or a metric store saved it.
// Every file is read as series with labels, each on its own clock, and those are combined on a common grid.
// Where a file can be read in two ways it does not guess: the error names the flag that settles it.
package historyfile

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// Options settle what a file leaves open. Each is the flag of the same name, and may be left at its zero value.
type Options struct {
	// Columns select the values, by name, by part of a name or by position from 1.
	Columns []string
	// Series keeps the columns, series or rows whose label contains it.
	Series string
	// Combine says what to do with several series: Sum, Mean or Max.
	Combine string
	// TimeColumn selects the times, as Columns do the values.
	TimeColumn string
	// DateOrder is DayFirst, MonthFirst or YearFirst.
	DateOrder string
	// Decimal is Point or Comma.
	Decimal string
	// Start is the timestamp that offsets count from.
	Start string
	// TimeUnit is the length of one unit of offset. Zero means a second.
	TimeUnit time.Duration
	// Location is the zone of timestamps that name none. Nil means UTC.
	Location *time.Location
	// Resource, if set, is what to find. Container then keeps the rows of one.
	Resource  *Resource
	Container string
}

// The values that Options take.
const (
	Sum  = "sum"
	Mean = "mean"
	Max  = "max"

	DayFirst   = "dmy"
	MonthFirst = "mdy"
	YearFirst  = "ymd"

	Point = "point"
	Comma = "comma"
)

// A History is what a file held.
type History struct {
	// Samples are at least one, in UTC, in strictly rising order of time, finite and not negative.
	Samples []forecast.Sample
	// Highest and Series are by sample: the highest of the series, and how many had a value.
	Highest []float64
	Series  []int32
	// HasUnit, for a Resource, is set where the file names its unit.
	HasUnit bool
	// Notes tell a person what was assumed or left out.
	Notes []string
}

// Read reads a table of times and values, or JSON that holds series.
func (text Text) Read(opts Options) (History, error) {
	if err := opts.check(); err != nil {
		return History{}, err
	}
	r := reading{Options: opts}
	r.Location = cmp.Or(r.Location, time.UTC)
	read := r.readTable
	if jsonStart.MatchString(string(text)) {
		read = r.readJSON
	}
	all, err := read(string(text))
	if err != nil {
		return History{}, err
	}
	history, err := r.history(all)
	history.Notes = r.notes
	return history, err
}

// A reading is one call of Read.
type reading struct {
	Options
	notes []string
}

func (r *reading) note(text string) { r.notes = append(r.notes, text) }

func (o Options) check() error {
	switch {
	case o.Combine != "" && o.Combine != Sum && o.Combine != Mean && o.Combine != Max:
		return fmt.Errorf("--combine is %s: use sum, mean or max", quote(o.Combine))
	case o.DateOrder != "" && o.DateOrder != DayFirst && o.DateOrder != MonthFirst && o.DateOrder != YearFirst:
		return fmt.Errorf("--date-order is %s: use dmy, mdy or ymd", quote(o.DateOrder))
	case o.Decimal != "" && o.Decimal != Point && o.Decimal != Comma:
		return fmt.Errorf("--decimal is %s: use point or comma", quote(o.Decimal))
	case o.TimeUnit < 0 || o.TimeUnit > 0 && o.Start == "":
		return fmt.Errorf("--time-unit is %s: it must be positive, and goes with --start", o.TimeUnit)
	}
	return nil
}
