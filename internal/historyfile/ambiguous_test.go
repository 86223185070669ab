package historyfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

func TestAmbiguityNamesTheFlagThatSettlesIt(t *testing.T) {
	const (
		march2 = "02/03/2026 09:00,1\n02/03/2026 09:05,2\n"
		pods   = "Time,web-a,web-b\n2026-03-14 13:00,1,\n2026-03-14 13:05,2,4\n2026-03-14 13:10,,5\n"
		long   = "time,pod,cpu\n1773493200,a,1\n1773493200,b,3\n1773493500,a,2\n1773493500,b,4\n1773493500,b,4\n"
	)
	const step = 5 * time.Minute
	cases := map[string]struct {
		text, flag string
		opts       Options
		want       []forecast.Sample
	}{
		"day first":       {march2, "--date-order dmy for 2 March", Options{DateOrder: DayFirst}, every(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), step, 1, 2)},
		"month first":     {march2, "--date-order mdy for 3 February", Options{DateOrder: MonthFirst}, every(time.Date(2026, 2, 3, 9, 0, 0, 0, time.UTC), step, 1, 2)},
		"year first":      {stamped("06-01-02 15:04"), "--date-order ymd", Options{DateOrder: YearFirst}, cleanSamples},
		"thousands":       {valued("1,250", "980", "1,001"), "--decimal point for 1250", Options{Decimal: Point}, every(first, step, 1250, 980, 1001)},
		"decimals":        {valued("1.250", "0", "1.001"), "--decimal point for 1.25", Options{Decimal: Point}, every(first, step, 1.25, 0, 1.001)},
		"column by name":  {pods, `"web-a", "web-b"`, Options{Columns: []string{"WEB-A"}}, every(first, step, 1, 2)},
		"column by place": {pods, "--column", Options{Columns: []string{"3"}}, every(first.Add(step), step, 4, 5)},
		"sum of columns":  {pods, "--combine sum", Options{Combine: Sum}, every(first, step, 1, 6, 5)},
		"mean of columns": {pods, "--combine", Options{Columns: []string{"-b", "-a"}, Combine: Mean}, every(first, step, 1, 3, 5)},
		"sum of rows":     {long, "--combine sum", Options{Combine: Sum}, every(first, step, 4, 6)},
		"one series":      {matrix(idleSeries, webSeries), `"{pod=web}"`, Options{Columns: []string{"pod=web"}}, cleanSamples},
		"sum of series":   {matrix(idleSeries, webSeries), "--combine sum", Options{Combine: Sum}, cleanSamples},
		"nested fields": {
			`[{"ts":1773493200,"cpu":{"value":1},"memory":{"value":9}},{"ts":1773493500,"cpu":{"value":2},"memory":{"value":9}}]`, "--column",
			Options{Columns: []string{"cpu"}}, every(first, step, 1, 2),
		},
		"offsets":     {timed("0", "300", "600"), "--start", Options{Start: "2026-03-14 14:00", Location: berlin}, cleanSamples},
		"row numbers": {"0,1250.5\n1,980\n2,0.25\n", "--time-unit", Options{Start: "2026-03-14T13:00:00Z", TimeUnit: step}, cleanSamples},
		"bytes like times": {
			"0,1700000000\n300,1900000000\n600,1700004096\n900,1800000000\n", "--start",
			Options{Start: "2026-03-14T13:00:00Z"}, every(first, step, 1700000000, 1900000000, 1700004096, 1800000000),
		},
		"two Unix times": {
			"1773493200,1773493500,7\n1773493500,1773493800,9\n", "--time-column",
			Options{TimeColumn: "1", Columns: []string{"3"}}, every(first, step, 7, 9),
		},
		"abbreviation": {timed("2026-03-14 14:00 CET", "2026-03-14 14:05 CET", "2026-03-14 14:10 CET"), "time-zone=", Options{Location: berlin}, cleanSamples},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if _, err := Read(strings.NewReader(c.text), Options{}); err == nil || !strings.Contains(err.Error(), c.flag) {
				t.Errorf("without options: got error %v, want one with %q", err, c.flag)
			}
			checkSamples(t, c.text, c.opts, c.want)
		})
	}
}

func TestLocalTimesSurviveTheRepeatedHour(t *testing.T) {
	for _, step := range []time.Duration{7 * time.Minute, 20 * time.Minute, time.Hour} {
		want := every(time.Date(2026, 10, 24, 22, 0, 0, 0, time.UTC), step, make([]float64, 5*time.Hour/step)...)
		var lines []string
		for i, s := range want {
			want[i].Value = float64(i % 3)
			lines = append(lines, fmt.Sprintf("%s,%g", s.Time.In(berlin).Format(time.DateTime), want[i].Value))
		}
		checkSamples(t, strings.Join(lines, "\n"), Options{Location: berlin}, want)
		slices.Reverse(lines)
		checkSamples(t, strings.Join(lines, "\n"), Options{Location: berlin}, want)
	}
}

func TestAHeadingCanSayUTC(t *testing.T) {
	checkSamples(t, "Time (UTC),load\n"+rewrite(time.DateTime, "%[2]s,%[3]g"), Options{Location: berlin}, cleanSamples)
}

func TestWhatIsAssumedOrLeftOutGetsANote(t *testing.T) {
	var counter strings.Builder
	for i := range 60 {
		fmt.Fprintf(&counter, "%d,%d\n", first.Unix()+60*int64(i), 1000+i*i)
	}
	cases := map[string]struct {
		text, note string
		samples    int
	}{
		"blanks":     {valued("#N/A", "NaN", "3"), "a gap for 2 empty values", 1},
		"negative":   {valued("1", "-1", "3"), "a gap for 1 negative value", 2},
		"overflow":   {valued("1", "3.4e38", "3"), "a gap for 1 impossible value", 2},
		"errors":     {valued("#WERT!", "#¿NOMBRE?", "3"), "a gap for 2 empty values", 1},
		"overlap":    {clean + "2026-03-14T13:10:00Z,0.75\n", "mean of different rows for 1 time", 3},
		"titles":     {sameAsClean["titles"], "3 rows above the table", 3},
		"total":      {sameAsClean["total"], "below the table, from line 6", 3},
		"column":     {sameAsClean["value and label"], `column 2 "Value"`, 3},
		"units":      {sameAsClean["Grafana's bytes"], `converted the values to "B"`, 3},
		"counter":    {counter.String(), "rate()", 60},
		"stray date": {counter.String() + "1873493200,1\n", "there is nothing from", 61},
		"warning":    {`{"warnings":["store down"],"data":{"result":[` + webSeries + `]}}`, "store down", 3},
	}
	for name, c := range cases {
		got, err := Read(strings.NewReader(c.text), Options{})
		if err != nil || len(got.Samples) != c.samples || !strings.Contains(strings.Join(got.Notes, "\n"), c.note) {
			t.Errorf("%s: got %d samples, notes %q and error %v, want %d and %q", name, len(got.Samples), got.Notes, err, c.samples, c.note)
		}
	}
	if notes := checkSamples(t, clean, Options{}, cleanSamples).Notes; len(notes) > 0 {
		t.Errorf("a clean file got the notes %q", notes)
	}
}
