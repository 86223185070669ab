package calendar

import (
	"strings"
	"testing"
	"time"
)

func TestTheFormsOfARecurringWindow(t *testing.T) {
	berlin, _ := ParseZone("Europe/Berlin")
	const layout = "Mon 2 Jan 15:04"
	// The clocks go forward on the Sunday after this Wednesday.
	now := time.Date(2026, time.March, 25, 20, 0, 0, 0, berlin)
	for when, want := range map[string]string{
		"fri 21:00 to mon 06:00":                    "Fri 27 Mar 21:00, Mon 30 Mar 06:00",
		"Friday from 21:00 to Sunday 24:00":         "Fri 27 Mar 21:00, Mon 30 Mar 00:00",
		"wed 21:00 to wed 06:00":                    "Wed 25 Mar 21:00, Wed 1 Apr 06:00",
		"mon 09:00 to thu 17:00":                    "Mon 23 Mar 09:00, Thu 26 Mar 17:00",
		"Mon-Fri 06:30-19:30":                       "Thu 26 Mar 06:30, Thu 26 Mar 19:30",
		"sat 22:00 - 2:00":                          "Sat 28 Mar 22:00, Sun 29 Mar 03:00",
		"first monday":                              "Mon 6 Apr 00:00, Tue 7 Apr 00:00",
		"first Monday of the month 08:00 for 2h":    "Mon 6 Apr 08:00, Mon 6 Apr 10:00",
		"fourth thursday":                           "Thu 26 Mar 00:00, Fri 27 Mar 00:00",
		"last friday 18:00 to mon 06:00":            "Fri 27 Mar 18:00, Mon 30 Mar 06:00",
		"last day":                                  "Tue 31 Mar 00:00, Wed 1 Apr 00:00",
		"the last day of each month 22:00 to 02:00": "Tue 31 Mar 22:00, Wed 1 Apr 02:00",
		"first day of the month":                    "Wed 1 Apr 00:00, Thu 2 Apr 00:00",
		"cron 0 8 * * 7 for 1h":                     "Sun 29 Mar 08:00, Sun 29 Mar 09:00",
		"cron 0 8 * * 6-7 for 1h":                   "Sat 28 Mar 08:00, Sat 28 Mar 09:00",
		"cron 0 8 * * 3-7/4 for 1h":                 "Sun 29 Mar 08:00, Sun 29 Mar 09:00",
	} {
		windows, err := ParseWindows(when+", at least 3", berlin, nil)
		if err != nil {
			t.Errorf("%s: %v", when, err)
			continue
		}
		span, _ := windows[0].Next(now)
		if got := span.From.In(berlin).Format(layout) + ", " + span.To.In(berlin).Format(layout); got != want {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
	for when, want := range map[string]string{"weekdays 21:00 to mon 06:00": "one day at each end", "first week": "names no days", "cron 0 8 * * 8 for 1h": "not a cron"} {
		if _, err := ParseWindows(when+", x2", berlin, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", when, err, want)
		}
	}
}

func TestHolidaysAreDaysLikeAnyOthers(t *testing.T) {
	tokyo, _ := ParseZone("Asia/Tokyo")
	holiday, _ := Holidays("JP")
	// Culture Day is Tuesday 3 November 2026, and Labour Thanksgiving Day is Monday the 23rd.
	for when, want := range map[string][]string{
		"holidays":                      {"3 00:00 to 4 00:00", "23 00:00 to 24 00:00"},
		"Holiday from 08:00 for 2h":     {"3 08:00 to 3 10:00", "23 08:00 to 23 10:00"},
		"holidays 22:00-06:00":          {"3 22:00 to 4 06:00", "23 22:00 to 24 06:00"},
		"weekends, holidays":            {"3 00:00 to 4 00:00", "7 00:00 to 8 00:00", "8 00:00 to 9 00:00", "14 00:00 to 15 00:00"},
		"holidays,tue,thu 09:00 for 1h": {"3 09:00 to 3 10:00", "5 09:00 to 5 10:00", "10 09:00 to 10 10:00"},
	} {
		windows, err := ParseWindows(when+", at most 0", tokyo, holiday)
		if err != nil {
			t.Fatalf("%s: %v", when, err)
		}
		at := time.Date(2026, time.November, 2, 12, 0, 0, 0, tokyo)
		for _, next := range want {
			span, _ := windows[0].Next(at)
			if got := span.From.In(tokyo).Format("2 15:04") + " to " + span.To.In(tokyo).Format("2 15:04"); got != next {
				t.Errorf("%s: got %s, want %s", when, got, next)
			}
			at = span.To
		}
	}
}
