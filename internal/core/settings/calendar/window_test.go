package calendar

import (
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// In 2026 Berlin skips 02:00 to 03:00 on 29 March, and repeats it on 25 October.
var berlin, _ = time.LoadLocation("Europe/Berlin")

const shown = "Mon 01-02 15:04 MST"

func inBerlin(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := parseTime(text, berlin)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func show(span Interval) string {
	return span.From.In(berlin).Format(shown) + " for " + span.To.Sub(span.From).String()
}

func TestWindowsHappen(t *testing.T) {
	for name, c := range map[string]struct {
		window, from string
		want         []string
	}{
		"on weekdays": {"weekdays from 08:00 for 10 h, at least 12", "2026-06-05 12:00",
			[]string{"Fri 06-05 08:00 CEST for 10h0m0s", "Mon 06-08 08:00 CEST for 10h0m0s"}},
		"overnight": {"Mon, Wed-Thu 22:00 to 06:00: x2", "2026-06-02 05:59",
			[]string{"Mon 06-01 22:00 CEST for 8h0m0s", "Wed 06-03 22:00 CEST for 8h0m0s"}},
		"over the week's end": {"saturday-monday at 09:00 for 2 hours,x2", "2026-06-07 12:00",
			[]string{"Mon 06-08 09:00 CEST for 2h0m0s", "Sat 06-13 09:00 CEST for 2h0m0s", "Sun 06-14 09:00 CEST for 2h0m0s"}},
		"by cron":                 {"cron '0 6 1 * *' for 2h, at least 20", "2026-06-01 08:00", []string{"Wed 07-01 06:00 CEST for 2h0m0s"}},
		"by cron in another zone": {"cron CRON_TZ=UTC 0 6 * * * for 1h, x2", "2026-06-01 00:00", []string{"Mon 06-01 08:00 CEST for 1h0m0s"}},
		"on a date":               {"2026-11-27, 3 times the forecast", "2026-06-01", []string{"Fri 11-27 00:00 CET for 24h0m0s", ""}},
		"at the same hour after the clocks change": {"daily 09:00 to 10:00, x2", "2026-03-28",
			[]string{"Sat 03-28 09:00 CET for 1h0m0s", "Sun 03-29 09:00 CEST for 1h0m0s"}},
		"in the skipped hour": {"daily from 02:30 for 20m, x2", "2026-03-28 12:00",
			[]string{"Sun 03-29 03:30 CEST for 20m0s", "Mon 03-30 02:30 CEST for 20m0s"}},
		"in the skipped hour, seen from just after the jump":      {"daily from 02:30 for 20m, x2", "2026-03-29 03:10", []string{"Sun 03-29 03:30 CEST for 20m0s"}},
		"in the skipped hour, with an end before the moved start": {"daily 02:30 to 03:00, x2", "2026-03-29", []string{"Sun 03-29 03:30 CEST for 30m0s"}},
		"dated, in the skipped hour":                              {"2026-03-29 02:30 to 03:00, x2", "2026-03-29", []string{"Sun 03-29 03:30 CEST for 30m0s"}},
		"from the skipped hour to a time that stays": {"daily 02:15 to 06:00, at most 0", "2026-03-29",
			[]string{"Sun 03-29 03:15 CEST for 2h45m0s", "Mon 03-30 02:15 CEST for 3h45m0s"}},
		"from the skipped hour to another day":  {"sun 02:15 to mon 06:00, at most 0", "2026-03-29", []string{"Sun 03-29 03:15 CEST for 26h45m0s"}},
		"from the skipped hour to just past it": {"daily 02:30 to 03:30, at most 0", "2026-03-29", []string{"Sun 03-29 03:00 CEST for 30m0s", "Mon 03-30 02:30 CEST for 1h0m0s"}},
		"dated, from the skipped hour":          {"2026-03-29 02:15 to 06:00, x2", "2026-03-29", []string{"Sun 03-29 03:15 CEST for 2h45m0s"}},
		"once in the repeated hour": {"daily from 02:30 for 20m, x2", "2026-10-24 12:00",
			[]string{"Sun 10-25 02:30 CEST for 20m0s", "Mon 10-26 02:30 CET for 20m0s"}},
		"all of a long day, to its last hour": {"sundays, x2", "2026-10-25 23:30", []string{"Sun 10-25 00:00 CEST for 25h0m0s"}},
		"all of a short day, and no more":     {"sun, x2", "2026-03-28", []string{"Sun 03-29 00:00 CET for 23h0m0s"}},
	} {
		t.Run(name, func(t *testing.T) {
			windows, err := ParseWindows(c.window, berlin, nil)
			if err != nil {
				t.Fatal(err)
			}
			got, at := make([]string, len(c.want)), inBerlin(t, c.from)
			for i := range got {
				if span, ok := windows[0].Next(at); ok {
					got[i], at = show(span), span.To
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestADayWhoseMidnightIsSkippedEndsAtTheNext(t *testing.T) {
	havana, _ := ParseZone("America/Havana")
	windows, err := ParseWindows("sundays, at most 0", havana, nil)
	if err != nil {
		t.Fatal(err)
	}
	span, _ := windows[0].Next(time.Date(2026, time.March, 7, 12, 0, 0, 0, havana))
	if got := span.From.In(havana).Format(shown) + " to " + span.To.In(havana).Format(shown); got != "Sun 03-08 01:00 CDT to Mon 03-09 00:00 CDT" {
		t.Errorf("got %s", got)
	}
}

func TestWindowsAreAFloorOrAMultiplier(t *testing.T) {
	windows, err := ParseWindows("daily, AT LEAST 12;\n 2026-11-27 1.5x\n;", time.UTC, nil)
	if err != nil || len(windows) != 2 {
		t.Fatalf("got %v, %v", windows, err)
	}
	if _, dated := windows[0].Dated(); dated || windows[0].AtLeast != 12 || windows[0].Factor != 0 {
		t.Errorf("the first is %+v", windows[0])
	}
	if _, dated := windows[1].Dated(); !dated || windows[1].AtLeast != 0 || windows[1].Factor != 1.5 {
		t.Errorf("the second is %+v", windows[1])
	}
}

var badWindows = map[string]string{
	"weekdays from 08:00 for 10h":    `then "at least 12", "at most 0" or "x3"`,
	"daily, at least 0":              "1 or more",
	"daily, x0.5":                    "from 1 to 100",
	"monthly, x2":                    "names no days",
	"holidays, at most 0":            "set holidays to",
	"mon,,tue, x2":                   "names no days",
	"daily from 25:00 for 1h, x2":    "not a time of day",
	"daily from 08:00 for 0s, x2":    "more than 0s",
	"daily from 08:00 for 32d, x2":   "at most 31d",
	"2026-02-30, x2":                 "not a date",
	"2026-11-27 18:00, x2":           "has no end",
	"2026-11-27 to 2026-11-20, x2":   "does not end after it starts",
	"cron CRON_TZ=UTC for 1h, x2":    "not a cron expression",
	"cron 0 0 30 2 * for 1h, x2":     "never fires",
	strings.Repeat("daily, x2;", 51): "limit of 50",
}

func TestBadWindowsSayWhatToWrite(t *testing.T) {
	for text, want := range badWindows {
		if _, err := ParseWindows(text, berlin, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseWindows(f *testing.F) {
	for text := range badWindows {
		f.Add(text, uint32(0))
	}
	for _, text := range []string{"fri-mon 22:00 to 02:30, at least 4", "cron */5 2 * * 0 for 90m, 3x", "2026-10-25 02:30 for 1d12h, x2; daily, x1"} {
		f.Add(text, uint32(1792888200))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		windows, _ := ParseWindows(text, berlin, nil)
		at := time.Unix(int64(seconds), 0)
		for _, w := range windows {
			if (w.AtLeast > 0) == (w.Factor >= 1) {
				t.Errorf("%q has the floor %d and the multiplier %g", w.Text, w.AtLeast, w.Factor)
			}
			span, ok := w.Next(at)
			if ok && (!span.To.After(span.From) || !span.To.After(at)) {
				t.Errorf("at %s, %q gives %v", at, w.Text, span)
			}
			again, err := ParseWindows(w.Text, berlin, nil)
			if err != nil || len(again) != 1 {
				t.Fatalf("%q does not parse again: %v", w.Text, err)
			}
			if same, _ := again[0].Next(at); !same.From.Equal(span.From) || !same.To.Equal(span.To) {
				t.Errorf("%q gives %v, and then %v", w.Text, span, same)
			}
		}
	})
}
