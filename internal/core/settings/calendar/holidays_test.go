package calendar

import (
	"strings"
	"testing"
	"time"
)

// When the library mends one of these, its warning has to go.
func TestTheCalendarsThatWarnDoLackHolidays(t *testing.T) {
	for code, holiday := range map[string]string{"MX": "2026-02-02", "ID": "2026-03-21", "TH": "2026-03-03", "RU": "2026-01-05"} {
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
