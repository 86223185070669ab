package calendar

import (
	"strings"
	"testing"
	"time"
)

// When the library mends one of these, its warning has to go.
func TestTheCalendarsThatWarnDoLackHolidays(t *testing.T) {
	for code, holiday := range map[string]string{
		"MX": "2026-02-02", "ID": "2026-03-21", "TH": "2026-03-03", "RU": "2026-01-05", "AR": "2027-03-26", "BJ": "2027-03-09", "KE": "2027-03-09",
		"NZ": "2027-06-25", "LU": "2028-05-09", "MW": "2027-12-28", "GR": "2027-05-04", "RS": "2027-05-04", "AU-NSW": "2027-04-26",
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
