package calendar

import (
	"strings"
	"testing"
	"time"
)

// When the library mends one of these, its warning has to go.
func TestTheCalendarsThatWarnDoLackHolidays(t *testing.T) {
	for code, holiday := range map[string]string{
		"ID": "2026-03-21", "TH": "2026-03-03", "RU": "2025-05-02", "AR": "2026-03-23", "BJ": "2027-03-09", "KE": "2027-03-09",
		"MW": "2026-03-20", "GR": "2027-05-04", "RS": "2027-05-04", "UA": "2027-08-24",
	} {
		named, err := Holidays(code)
		day, _ := time.Parse(time.DateOnly, holiday)
		if err != nil || named(day) != "" || HolidayGap(strings.ToLower(code)) == "" {
			t.Errorf("%s on %s has %q and the gap %q: %v", code, holiday, named(day), HolidayGap(code), err)
		}
	}
	if gap := HolidayGap("DE"); gap != "" {
		t.Error(gap)
	}
}

func TestCorrectedHolidays(t *testing.T) {
	for date, want := range map[string]bool{
		"AR 2027-03-26": true, "AR 2027-08-16": true, "AR 2027-08-17": false, "AR 2028-10-16": true, "AR 2028-10-12": false,
		"NZ 2027-06-25": true, "NZ 2028-07-14": true, "NZ 2028-06-25": false, "LU 2028-05-09": true, "MW 2027-12-28": true, "RU 2027-01-05": true,
		"MX 2027-02-01": true, "MX 2027-02-05": false, "MX 2027-04-30": false, "SK 2027-11-17": false, "AU-NSW 2027-04-26": true, "AU-SA 2027-04-26": false,
	} {
		code, text, _ := strings.Cut(date, " ")
		named, err := Holidays(code)
		day, _ := time.Parse(time.DateOnly, text)
		if err != nil || (named(day) != "") != want {
			t.Errorf("%s is named %q: %v", date, named(day), err)
		}
	}
}
