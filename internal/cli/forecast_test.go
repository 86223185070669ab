package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
)

var forecastOrigin = time.Date(2026, 3, 16, 0, 0, 0, 0, time.UTC)

func dailyTide(at time.Time) float64 { return 100 + 50*math.Sin(2*math.Pi*float64(at.Unix())/86400) }

// tideHistory returns the week before forecastOrigin, at 5 minutes.
func tideHistory(layout string, zone *time.Location) string {
	var text strings.Builder
	text.WriteString("timestamp,value\n")
	for at := forecastOrigin.AddDate(0, 0, -7); at.Before(forecastOrigin); at = at.Add(5 * time.Minute) {
		fmt.Fprintf(&text, "%s,%.2f\n", at.In(zone).Format(layout), dailyTide(at))
	}
	return text.String()
}

func runForecastCommand(t *testing.T, wantCode int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	env := term.Env{Program: term.Standalone, In: strings.NewReader(stdin), Out: &out, Err: &errOut}
	if code := Run(t.Context(), env, append([]string{"forecast"}, args...)); code != wantCode {
		t.Fatalf("forecast %q: exit code %d, want %d: %s", args, code, wantCode, &errOut)
	}
	return out.String(), errOut.String()
}

func TestForecastCSVStartsAfterTheLastSample(t *testing.T) {
	path := filepath.Join(t.TempDir(), "load.csv")
	if err := os.WriteFile(path, []byte(tideHistory(time.RFC3339, time.UTC)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, model := range []string{"auto", "prophet"} {
		stdout, stderr := runForecastCommand(t, 0, "", path, "--set", "horizon=24h", "--set", "step=5m", "--set", "model="+model, "-o", "csv")
		rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
		if err != nil || stderr != "" || len(rows) != 1+288 || strings.Join(rows[0], ",") != "timestamp,expected,lower,upper" {
			t.Fatalf("%s: got %d rows, error %v, stderr %q", model, len(rows), err, stderr)
		}
		for i, row := range rows[1:] {
			at := forecastOrigin.Add(time.Duration(i) * 5 * time.Minute)
			if expected, _ := strconv.ParseFloat(row[1], 64); row[0] != at.Format(time.RFC3339) || math.Abs(expected-dailyTide(at)) > 2 {
				t.Fatalf("%s: got %v, want %.1f at %s", model, row, dailyTide(at), at)
			}
		}
	}
}

func TestForecastReadsLocalTimesInTheTimeZoneSetting(t *testing.T) {
	args := []string{"-", "--set", "time-zone=Asia/Tokyo", "-o", "csv"}
	want, _ := runForecastCommand(t, 0, tideHistory(time.RFC3339, time.UTC), args...)
	got, _ := runForecastCommand(t, 0, tideHistory(time.DateTime, time.FixedZone("", 9*3600)), args...)
	if got != want || !strings.Contains(got, "upper\n2026-03-16T00:00:00Z,") {
		t.Errorf("got\n%.200s\nwant\n%.200s", got, want)
	}
}

func TestForecastJSONHonoursTheHistorySetting(t *testing.T) {
	stdout, stderr := runForecastCommand(t, 0, tideHistory(time.RFC3339, time.UTC)+"Total,1\n", "-", "--set", "history=3d", "-o", "json")
	var report struct {
		History struct{ From, To time.Time }
		Step    string
		Slots   []struct{}
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatal(err)
	}
	if span := report.History.To.Sub(report.History.From); span != 72*time.Hour || report.Step != "5m" || len(report.Slots) != 576 {
		t.Errorf("got %s of history and %d slots of %s, want 72h and 576 of 5m", span, len(report.Slots), report.Step)
	}
	if !strings.HasPrefix(stderr, "note: left out 1 row") {
		t.Errorf("stderr is %q, want a note on the total", stderr)
	}
}

func TestForecastTableIsInLocalTime(t *testing.T) {
	stdout, _ := runForecastCommand(t, 0, tideHistory(time.RFC3339, time.UTC), "-", "--set", "time-zone=Asia/Tokyo", "--set", "horizon=12h")
	for _, want := range []string{"TIME (Asia/Tokyo)", "\nMon 2026-03-16 09:00 ", "2016 samples", "cycles of 24h", "150.0 on Mon 2026-03-16 15:00"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in\n%s", want, stdout)
		}
	}
}

func TestAnImpossibleSampleInAFileIsAGapWithANote(t *testing.T) {
	rows := strings.Split(tideHistory(time.RFC3339, time.UTC), "\n")
	at, _, _ := strings.Cut(rows[1900], ",")
	for _, args := range [][]string{{"forecast", "-", "-o", "csv"}, {"backtest", "-", "--last", "12h", "--set", "train-evaluate-period=6h"}} {
		rows[1900] = ""
		want, _ := runOffline(t, 0, strings.Join(rows, "\n"), args...)
		rows[1900] = at + ",4294967295"
		got, notes := runOffline(t, 0, strings.Join(rows, "\n"), args...)
		if got != want || !strings.Contains(notes, "1 impossible sample") || !strings.Contains(notes, at) {
			t.Errorf("%s: got the notes %q and\n%.600s\nwant\n%.600s", args[0], notes, got, want)
		}
	}
}

func TestForecastFlagsReachTheReader(t *testing.T) {
	const offsets = "n;a;b;minute\n1;1,000;2,000;0\n2;1,000;2,000;5\n3;1,000;2,000;10\n4;1,000;2,000;15\n"
	stdout, _ := runForecastCommand(t, 0, offsets, "-", "-o", "csv", "--set", "step=5m", "--time-column", "minute", "--time-unit", "1m",
		"--start", "02/03/2026 09:00", "--date-order", "dmy", "--column", "a", "--column", "b", "--combine", "sum", "--decimal", "comma")
	if want := "upper\n2026-03-02T09:20:00Z,3,"; !strings.Contains(stdout, want) {
		t.Errorf("no %q in\n%.200s", want, stdout)
	}
}

func TestForecastErrorsNameTheCause(t *testing.T) {
	cases := map[string][]string{
		"one history file":       {},
		"use table, csv or json": {"-", "-o", "yaml"},
		"horizon":                {"-", "--set", "horizon=soon"},
		"missing.csv":            {filepath.Join(t.TempDir(), "missing.csv")},
		"too little history":     {"-"},
		"standard input: --col":  {"-", "--column", "cpu"},
	}
	for want, args := range cases {
		if stdout, stderr := runForecastCommand(t, 1, "2026-03-02T09:00:00Z,1\n", args...); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("forecast %q: stdout %q and stderr %q, want an error with %q", args, stdout, stderr, want)
		}
	}
}
