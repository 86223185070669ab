package integration

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// officeHours takes 1 replica, and 6 from 09:00 to 17:00 on the days that it is open.
func officeHours(zone *time.Location, open func(time.Time) bool) testbed.Model {
	return testbed.Model{CPU: func(at time.Time) float64 {
		if at = at.In(zone); open(at) && at.Hour() >= 9 && at.Hour() < 17 {
			return 3.9
		}
		return 0.4
	}}
}

func wantPlannedAt(t *testing.T, bed *testbed.Bed, app *testbed.App, at time.Time, want int32) {
	t.Helper()
	s := planOf(t, bed, app)
	if got, _ := s.Peak(at, at); !s.Trusted || got != want {
		t.Errorf("%s: %d replicas are planned for %s, want a trusted %d:\n%s", app.Name, got, at, want, s.Text())
	}
}

// zoneChangingAt returns a file of RFC 8536 for a zone whose clocks move once, from UTC+1.
func zoneChangingAt(at time.Time, by time.Duration) []byte {
	type localTime struct {
		Offset         int32
		Daylight, Name uint8
	}
	const names = "OLD\x00NEW\x00"
	file := bytes.NewBufferString("TZif")
	_ = binary.Write(file, binary.BigEndian, struct { // A Buffer does not fail.
		_                         [28]byte
		Changes, Times, NameBytes uint32
		At                        uint32
		To                        uint8
		Old, New                  localTime
	}{Changes: 1, Times: 2, NameBytes: uint32(len(names)), At: uint32(at.Unix()), To: 1,
		Old: localTime{Offset: 3600}, New: localTime{Offset: 3600 + int32(by.Seconds()), Name: 4}})
	return append(file.Bytes(), names...)
}

// No real zone changes its clocks on whatever day this runs, so the planner is given two that do.
func TestAPeakIsStillPlannedForNineAfterTheClocksChange(t *testing.T) {
	bed := testbed.New(t)
	zoneinfo, change := t.TempDir(), time.Now().UTC().Add(time.Hour).Truncate(oneDay).Add(oneDay+time.Hour)
	nines := map[*testbed.App]time.Time{}
	for name, by := range map[string]time.Duration{"spring": time.Hour, "autumn": -time.Hour} {
		file := zoneChangingAt(change, by)
		bed.Must(os.WriteFile(filepath.Join(zoneinfo, name), file, 0o600))
		zone, err := time.LoadLocationFromTZData(name, file)
		bed.Must(err)
		app := bed.Deploy(testbed.Spec{Name: name, Settings: brisk("time-zone", name), Model: officeHours(zone, func(time.Time) bool { return true })})
		app.Backfill(testbed.History{Span: 4 * oneDay, Every: 30 * time.Second})
		nines[app] = change.Add(7*time.Hour - by)
	}
	planner := bed.Command("tidetable", "planner", "--config", bed.ConfigFile(), "--kubeconfig", bed.KubeconfigOf("planner"))
	planner.Env = append(planner.Env, "ZONEINFO="+zoneinfo)
	testbed.Run(t, planner).OK()

	for app, nine := range nines {
		wantPlannedAt(t, bed, app, nine.Add(-15*time.Minute), 1)
		wantPlannedAt(t, bed, app, nine.Add(5*time.Minute), 6)
		timetable := bed.Kubectl("get", "cm", store.Name(app.Ref), "-o", "yaml").OK().Stdout
		if !strings.Contains(timetable, "FROM ("+app.Name+")") || !regexp.MustCompile(`(08:55|09:0[05]) NEW +6`).MatchString(timetable) {
			t.Errorf("the timetable does not rise at 09:00 on the new clock:\n%s", timetable)
		}
	}
}

// comingHoliday finds a country with a holiday on a weekday of the next two weeks, and gives office hours on that and on a working day.
func comingHoliday(t *testing.T) (country string, works func(time.Time) bool, holiday, workday time.Time) {
	t.Helper()
	_, err := calendar.Holidays("")
	_, known, _ := strings.Cut(err.Error(), "one of ")
	weekday := func(day time.Time) bool { return day.Weekday() != time.Saturday && day.Weekday() != time.Sunday }
	for country = range strings.FieldsSeq(known) {
		named, _ := calendar.Holidays(country)
		works = func(day time.Time) bool { return weekday(day) && named(day) == "" }
		holiday, workday = time.Time{}, time.Time{}
		for hours := 14*24 - 1; hours > 0; hours-- {
			switch at := time.Now().UTC().Add(time.Duration(hours) * time.Hour); {
			case at.Hour() < 10 || at.Hour() > 15:
			case works(at):
				workday = at
			case weekday(at):
				holiday = at
			}
		}
		if !holiday.IsZero() && !workday.IsZero() {
			return country, works, holiday, workday
		}
	}
	t.Fatal("no country has a holiday on a weekday of the next two weeks")
	return
}

func TestAHolidayIsPlannedAsADayOff(t *testing.T) {
	bed := testbed.New(t)
	country, works, holiday, workday := comingHoliday(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("holidays", country, "horizon", "14d"), Model: officeHours(time.UTC, works)})
	web.Backfill(testbed.History{Span: 22 * oneDay, Every: 30 * time.Second})
	bed.Plan().OK()
	wantPlannedAt(t, bed, web, holiday, 1)
	wantPlannedAt(t, bed, web, workday, 6)
}

func TestIgnoredIntervalsAndDatedWindowsStayOutOfTraining(t *testing.T) {
	bed := testbed.New(t)
	// One incident is not replayed in any case. This one came on three days running.
	next := time.Now().UTC().Truncate(time.Hour).Add(12 * time.Hour)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("time-zone", "Asia/Tokyo"), Model: testbed.Model{CPU: func(at time.Time) float64 {
		if since := at.Sub(next.Add(-3 * oneDay)); since >= 0 && since%oneDay < 2*time.Hour {
			return 5.3
		}
		return 1.2
	}}})
	web.Backfill(testbed.History{Span: 5 * oneDay, Every: 30 * time.Second})
	bed.Plan().OK()
	if s := planOf(t, bed, web); slices.Max(s.Replicas) < 4 {
		t.Fatalf("the incident was not learnt, so there is nothing to leave out:\n%s", s.Text())
	}

	var intervals []string
	for days := range 3 {
		inTokyo := next.AddDate(0, 0, days-3).Add(9*time.Hour - 10*time.Minute)
		intervals = append(intervals, inTokyo.Format("2006-01-02 15:04")+" for 140m")
	}
	web.Set("ignore", strings.Join(intervals, "; "))
	bed.Plan().OK()
	wantPlannedAt(t, bed, web, next.Add(time.Hour), 2)

	web.Set("ignore", "")
	web.Set("windows", strings.Join(intervals, ", x4\n")+", x4")
	bed.Plan().OK()
	wantPlannedAt(t, bed, web, next.Add(time.Hour), 2)
}

func TestAWindowNeedsNoForecastAndStartsEarly(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	start := time.Now().UTC().Add(30 * time.Minute)
	window := fmt.Sprintf("daily from %s for 10h, at least 4", start.Add(9*time.Hour).Format("15:04"))
	deploy := func(name string, pairs ...string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Settings: brisk(append(pairs, "time-zone", "Asia/Tokyo")...), Model: steadyCPU(0.2)})
	}
	slow, quick := deploy("slow", "windows", window, "application-time-to-start", "35m"), deploy("quick", "windows", window, "application-time-to-start", "5m")
	bad := deploy("bad", "windows", "cron CRON_TZ=UTC for 1h, x2", "train-evaluate-period", "CRON_TZ=UTC")
	bed.Plan().OK()
	startInstall(bed)

	slow.AwaitEvent("Normal Window", "from 1 to 4")
	term.await("show slow", "> window 4 "+window)
	term.await("status", "quick 1/1 DefaultReplicas no - 4 in 2")
	quick.StaysAt(1, time.Second)
	bad.AwaitEvent("InvalidSetting", "tidetable.io/windows", "not a cron expression")
	bad.AwaitEvent("InvalidSetting", "tidetable.io/train-evaluate-period")
	slow.Set("windows", "")
	slow.AwaitReplicas(1)
}

func TestAWindowMultipliesTheForecastAndIsPreviewed(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	sale := time.Now().UTC().AddDate(0, 0, 20).Format(time.DateOnly)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(1.2), Settings: brisk(
		"max-replicas", "5", "application-time-to-start", "10m", "windows", sale+", 3 times the forecast")})
	web.Backfill(threeDays)
	bed.Plan().OK()
	startInstall(bed)
	web.AwaitEvent("Warning AtMaximum", "will ask for 6 replicas, and the maximum is 5")
	term.run("show web --at "+sale).says("5 replicas planned (AtMaximum)", "Estimate:", "window 6", "asks for up to 6", "the maximum of 5 will clip it")

	tomorrow := time.Now().UTC().Add(oneDay + time.Hour).Format(time.DateOnly)
	web.Set("windows", tomorrow+" 00:30 for 20m, x2")
	term.run("show web --at", tomorrow+" 00:40").says("4 replicas planned (Window)", "00:20 UTC 4 Window", "00:50 UTC 2 Scheduled", "> window 4", "schedule 2")
	term.run("show web --at 2020-01-01").ends(1, "is past")
	web.AwaitReplicas(2)

	web.Set("windows", time.Now().UTC().Format(time.RFC3339)+" for 1h, x2")
	web.AwaitEvent("Normal Window", "from 2 to 4")
}
