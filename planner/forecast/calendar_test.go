package forecast

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestPeakKeepsItsWallClockTime(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range []time.Time{time.Date(2026, time.March, 29, 0, 0, 0, 0, zone), time.Date(2026, time.October, 25, 0, 0, 0, 0, zone)} {
		// The change lies first in the horizon, then in the history.
		for _, days := range []int{0, 1, 2} {
			end := change.AddDate(0, 0, days)
			f := mustFit(t, office(zone).sampled(end, 3*week, 5*time.Minute, 0.02), Options{Location: zone})
			nine := time.Date(change.Year(), change.Month(), change.Day()+max(days, 1), 9, 0, 0, 0, zone)
			wantNear(t, "08:55 before "+nine.String(), f.expectedAt(nine.Add(-5*time.Minute)), 20, 5)
			wantNear(t, nine.String(), f.expectedAt(nine), 100, 5)
		}
	}
}

// withHolidays closes the office, down to the given load, on the days that many days from monday.
func withHolidays(quiet float64, days ...int) (load, func(time.Time) string) {
	truth := office(time.UTC)
	var dates []string
	for _, n := range days {
		date := monday.AddDate(0, 0, n)
		truth, dates = truth.during(date, date.Add(day), flat(quiet)), append(dates, date.Format(time.DateOnly))
	}
	return truth, func(date time.Time) string {
		if slices.Contains(dates, date.Format(time.DateOnly)) {
			return "feast"
		}
		return ""
	}
}

func TestHolidays(t *testing.T) {
	for _, tc := range []struct {
		name  string
		load  float64
		days  []int
		model string
		limit float64
	}{
		{"the first is planned as a day off", 20, []int{0}, "", 0.03},
		{"later ones follow the earlier", 60, []int{-18, -11, 1}, "", 0.05},
		{"they are not learnt as ordinary days", 20, []int{-14, -13, -7, -6, -5, -4, -3}, "", 0.03},
	} {
		t.Run(tc.name, func(t *testing.T) {
			truth, holiday := withHolidays(tc.load, tc.days...)
			f := mustFit(t, truth.sampled(monday, 4*week, 5*time.Minute, 0.03), Options{Holiday: holiday})
			wantError(t, f, truth, 2*day, tc.limit)
		})
	}
}

func TestProphetTakesHolidaysAsRegressors(t *testing.T) {
	truth, holiday := withHolidays(200, -18, -10, 1)
	f := mustFit(t, truth.sampled(monday, 4*week, 30*time.Minute, 0.03), Options{Model: "prophet", Holiday: holiday})
	wantNear(t, "the mean on the day before", mean(f.Expected[:48]), 47, 10)
	wantNear(t, "the mean on the holiday", mean(f.Expected[48:]), 200, 10)
}

func TestIgnoredIntervalsAreNotLearnt(t *testing.T) {
	incident := Interval{monday.Add(-4 * day), monday}
	history := sine(day).during(incident.From, incident.To, flat(300)).sampled(monday, 2*week, 5*time.Minute, 0.03)
	for _, model := range []string{"auto", "prophet"} {
		f := mustFit(t, history, Options{Model: model, Ignore: []Interval{incident}})
		if !f.Start.Equal(monday) {
			t.Errorf("%s starts at %s", model, f.Start)
		}
		wantError(t, f, sine(day), day, 0.03)
	}
}
