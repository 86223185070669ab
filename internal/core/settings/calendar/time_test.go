package calendar

import (
	"slices"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h 30m": 90 * time.Minute, "10 Hours": 10 * time.Hour, "45 min": 45 * time.Minute,
		"1.5d": 36 * time.Hour, "2 days 6h": 54 * time.Hour, "2w": 14 * Day,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "-1h", "1d-1h", "soon", "101y", "100y2500000h"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q is taken for %s", text, got)
		}
	}
}

func TestParseIntervals(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-02":                      "Mon 03-02 00:00 CET for 24h0m0s",
		"2026-03-28 to 2026-03-29":        "Sat 03-28 00:00 CET for 47h0m0s",
		"2026-03-02 14:00 for 3h":         "Mon 03-02 14:00 CET for 3h0m0s",
		"2026-03-02T22:00 to 02:00":       "Mon 03-02 22:00 CET for 4h0m0s",
		"2026-03-02t13:00:00z to 15:00":   "Mon 03-02 14:00 CET for 1h0m0s",
		"2026-10-25 01:00 to 03:00":       "Sun 10-25 01:00 CEST for 3h0m0s",
		"2026-10-25T01:30:00Z to 02:45":   "Sun 10-25 02:30 CET for 15m0s",
		"2026-03-02 18:00 to 24:00":       "Mon 03-02 18:00 CET for 6h0m0s",
		"2026-03-02 to 2026-03-03 06:00;": "Mon 03-02 00:00 CET for 30h0m0s",
	} {
		if got, err := ParseIntervals(text, berlin); err != nil || len(got) != 1 || show(got[0]) != want {
			t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
		}
	}
}

func TestATimeOfDayAloneIsItsNextShowing(t *testing.T) {
	now := inBerlin(t, "2026-03-28 12:00")
	for text, want := range map[string]string{"18:00": "Sat 03-28 18:00 CET", "09:00": "Sun 03-29 09:00 CEST", "2026-04-01": "Wed 04-01 00:00 CEST"} {
		if got, err := ParseUpcoming(text, now, berlin); err != nil || got.In(berlin).Format(shown) != want {
			t.Errorf("%q: got %s, %v, want %s", text, got.In(berlin), err, want)
		}
	}
}

func TestParseZoneRefusesWhatDependsOnTheMachine(t *testing.T) {
	for _, name := range []string{"", "Local", "Berlin"} {
		if _, err := ParseZone(name); err == nil {
			t.Errorf("%q is taken for a zone", name)
		}
	}
}

func TestBadCronExpressionsAreErrorsAndNotPanics(t *testing.T) {
	for _, text := range []string{"CRON_TZ=UTC", "TZ=UTC", "CRON_TZ=", "TZ=UTC TZ=UTC", "TZ=Mars 0 0 * * *", "", "* * * *", "0 0 * * 8", "@every 5m"} {
		if _, err := ParseCron(text, time.UTC); err == nil {
			t.Errorf("%q is taken for a cron expression", text)
		}
	}
}

func TestAnHourlyCronFiresOnceForEachHourOnTheClock(t *testing.T) {
	hourly, err := ParseCron("30 * * * *", berlin)
	if err != nil || hourly.Shortest() != time.Hour {
		t.Fatalf("got %v, %v", hourly, err)
	}
	for day, want := range map[string][]string{
		"2026-03-29": {"00:30 CET", "01:30 CET", "03:30 CEST", "04:30 CEST"},
		"2026-10-25": {"00:30 CEST", "01:30 CEST", "02:30 CEST", "03:30 CET"},
	} {
		var got []string
		for at := inBerlin(t, day); len(got) < len(want); {
			at = hourly.Next(at)
			got = append(got, at.In(berlin).Format("15:04 MST"))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", day, got, want)
		}
	}
}

func TestHolidays(t *testing.T) {
	holiday, err := Holidays("us")
	if err != nil {
		t.Fatal(err)
	}
	for day, want := range map[string]bool{
		"2026-11-26": true, "2026-11-25": false,
		// A Saturday and the Friday on which it is observed, even in the year before.
		"2026-07-04": true, "2026-07-03": true, "2027-12-31": true,
	} {
		if got := holiday(inBerlin(t, day).In(berlin)); (got != "") != want {
			t.Errorf("%s is %q", day, got)
		}
	}
	if _, err := Holidays("Atlantis"); err == nil {
		t.Error("an unknown country has holidays")
	}
}
