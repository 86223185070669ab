package calendar

import (
	"slices"
	"strings"
	"time"

	"github.com/rickar/cal/v2"
	"github.com/rickar/cal/v2/aa"
	"github.com/rickar/cal/v2/ar"
	"github.com/rickar/cal/v2/au"
	"github.com/rickar/cal/v2/mw"
	"github.com/rickar/cal/v2/mx"
	"github.com/rickar/cal/v2/ru"
	"github.com/rickar/cal/v2/sk"
)

type holidays = []*cal.Holiday

// corrections mend the library where it differs from the Python package holidays on a weekday of 2027 or 2028.
// A working day that passed for a holiday could put a workload to sleep.
var corrections = map[string]func(holidays) holidays{
	"AR": func(all holidays) holidays {
		all = append(without(all, ar.BelgranoDay), aa.GoodFriday, yearly(ar.BelgranoDay.Name, time.June, 20))
		for _, moved := range (holidays{ar.GuemesDay, ar.SanMartinDay, ar.DiversityDay, ar.SovereigntyDay}) {
			all = append(without(all, moved), &cal.Holiday{Name: moved.Name, Month: moved.Month, Day: moved.Day, Func: movedToMonday})
		}
		return all
	},
	"AU-NSW": func(all holidays) holidays {
		return append(all, au.AnzacDayActWa.Clone(&cal.Holiday{StartYear: 2026, EndYear: 2027}))
	},
	"AU-SA": func(all holidays) holidays { return append(without(all, au.AnzacDayNtQldSa), au.AnzacDay) },
	"LU":    func(all holidays) holidays { return append(all, yearly("Europe Day", time.May, 9)) },
	"MW": func(all holidays) holidays {
		afterChristmas := []cal.AltDay{{Day: time.Sunday, Offset: 2}, {Day: time.Monday, Offset: 1}}
		return append(all, mw.BoxingDay.Clone(&cal.Holiday{Observed: afterChristmas}))
	},
	"MX": func(all holidays) holidays {
		all = without(all, mx.ConstitutionDay, mx.BenitoJuarezDay)
		for i := range all {
			all[i] = all[i].Clone(&cal.Holiday{Observed: []cal.AltDay{}})
		}
		return append(all,
			&cal.Holiday{Name: mx.ConstitutionDay.Name, Month: time.February, Weekday: time.Monday, Offset: 1, Func: cal.CalcWeekdayOffset},
			&cal.Holiday{Name: mx.BenitoJuarezDay.Name, Month: time.March, Weekday: time.Monday, Offset: 3, Func: cal.CalcWeekdayOffset})
	},
	"NZ": func(all holidays) holidays {
		// The law lists these Fridays. This has them up to 2040.
		for i, afterMay := range []int{24, 44, 28, 20, 40, 25, 44, 36, 21, 41, 32, 24, 37, 29, 48, 40, 25, 45, 36} {
			all = append(all, yearly("Matariki", time.June, afterMay).Clone(&cal.Holiday{StartYear: 2022 + i, EndYear: 2022 + i}))
		}
		return all
	},
	"RU": func(all holidays) holidays {
		all = without(all, ru.NewYear, ru.OrthodoxChristmas)
		for day := range 8 {
			all = append(all, yearly(ru.NewYear.Name, time.January, 1+day))
		}
		return all
	},
	"SK": func(all holidays) holidays {
		return append(without(all, sk.Freedom), sk.Freedom.Clone(&cal.Holiday{EndYear: 2024}))
	},
	"UA": func(holidays) holidays { return nil },
}

func without(all holidays, wrong ...*cal.Holiday) holidays {
	return slices.DeleteFunc(all, func(h *cal.Holiday) bool { return slices.Contains(wrong, h) })
}

func yearly(name string, month time.Month, day int) *cal.Holiday {
	return &cal.Holiday{Name: name, Month: month, Day: day, Func: cal.CalcDayOfMonth}
}

// movedToMonday is Argentina's rule for a holiday in the middle of a week.
func movedToMonday(h *cal.Holiday, year int) time.Time {
	day := cal.CalcDayOfMonth(h, year)
	return day.AddDate(0, 0, map[time.Weekday]int{time.Tuesday: -1, time.Wednesday: -2, time.Thursday: 4, time.Friday: 3}[day.Weekday()])
}

// gaps are days that a decree or the sighting of the moon sets, or that are otherwise still missing.
var gaps = map[string]string{
	"AR": "lacks the bridging days that are set by decree",
	"BJ": "lacks the Islamic holidays",
	"GR": "does not move a Labour Day that meets Easter",
	"ID": "lacks Idul Fitri and the other Islamic holidays, Nyepi, Vesak and the Chinese New Year",
	"KE": "lacks Eid al-Fitr",
	"MW": "lacks Eid al-Fitr",
	"RS": "does not move a holiday that is a Sunday or meets Easter",
	"RU": "lacks the days off that are moved by decree",
	"TH": "lacks the Buddhist holidays that follow the moon",
	"UA": "is empty, as martial law has suspended all days off",
}

// HolidayGap says what is wrong with a country's calendar, or gives "".
func HolidayGap(code string) string {
	if code = strings.ToUpper(code); gaps[code] == "" {
		return ""
	}
	return "the calendar of " + code + " " + gaps[code]
}
