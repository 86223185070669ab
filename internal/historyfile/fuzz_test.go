package historyfile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/planner/forecast"
)

// FuzzRead checks that whatever is accepted keeps History's promises, and survives being saved again.
func FuzzRead(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add(text, byte(0))
	}
	options := []Options{
		{},
		{Combine: Sum, Location: berlin, DateOrder: MonthFirst},
		{Columns: []string{"2"}, TimeColumn: "1", Decimal: Comma},
		{Start: "2026-03-14", TimeUnit: time.Minute, Combine: Mean},
	}
	f.Fuzz(func(t *testing.T, text string, choice byte) {
		got, err := Read(strings.NewReader(text), options[int(choice)%len(options)])
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\n\r") {
				t.Fatalf("the error %q has control characters", err)
			}
			return
		}
		saved := "timestamp,value\n"
		for i, s := range got.Samples {
			if !(s.Value >= 0) || i > 0 && !s.Time.After(got.Samples[i-1].Time) {
				t.Fatalf("sample %d of %v is out of order, negative or NaN", i, got.Samples)
			}
			saved += fmt.Sprintf("%s,%g\n", s.Time.Format(time.RFC3339Nano), s.Value)
		}
		if !slices.ContainsFunc(got.Samples, func(s forecast.Sample) bool { return s.Value > maxValue || !inRange(s.Time) }) {
			checkSamples(t, saved, Options{}, got.Samples)
		}
	})
}

// FuzzStamp holds the parser to the standard library on RFC 3339.
func FuzzStamp(f *testing.F) {
	f.Add("2026-03-14T13:00:00Z")
	f.Add("2024-02-29T23:59:59.123456789-09:30")
	f.Fuzz(func(t *testing.T, text string) {
		s, ok := parseStamp(text)
		want, err := time.Parse(time.RFC3339, text)
		if _, offset := want.Zone(); err != nil || want.Format(time.RFC3339Nano) != text || want.Year() < 1970 || want.Year() > 2199 || max(offset, -offset) > 14*3600 {
			return
		}
		if wall, valid := s.wall(""); !ok || !valid || !wall.Add(-s.offset).Equal(want) {
			t.Fatalf("%q was read as %+v", text, s)
		}
	})
}

// Each way of saving is tested alone elsewhere. Here they are mixed.
func TestMixedFormsAreNeverMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 500 {
		separator, mark := oneOf(",", ";", "\t", "|", ", "), oneOf(".", ",")
		layout := oneOf(time.RFC3339, time.DateTime, "02/01/2006 15:04", "1/2/06 3:04 PM", "2.1.2006 15:04:05", "2 Jan 2006 15:04", "s", "ms")
		order := random.Perm(2)
		indexed, quoted := random.IntN(2) == 0, random.IntN(2) == 0 || separator[0] == ',' && mark == ","
		line := func(index string, cells ...string) string {
			cells = []string{cells[order[0]], cells[order[1]]}
			if indexed {
				cells = slices.Insert(cells, 0, index)
			}
			if quoted {
				return `"` + strings.Join(cells, `"`+separator+`"`) + "\"\n"
			}
			return strings.Join(cells, separator) + "\n"
		}
		start := time.Date(2026, 3, 1+random.IntN(300), 0, 0, 0, 0, time.UTC)
		want := every(start, 6*time.Hour, make([]float64, 80)...)
		scale, decimals := []int{10, 1000, 1e6, 2e9}[random.IntN(4)], random.IntN(4)
		var lines []string
		for i, s := range want {
			value := fmt.Sprintf("%.*f", decimals, float64(scale)*random.Float64())
			want[i].Value, _ = parsePlain(value)
			at := strings.NewReplacer("ms", fmt.Sprint(s.Time.UnixMilli()), "s", fmt.Sprint(s.Time.Unix())).Replace(s.Time.Format(layout))
			lines = append(lines, line(fmt.Sprint(i), at, strings.Replace(value, ".", mark, 1)))
		}
		lines = append(lines, lines[7], "\n")
		if random.IntN(2) == 0 {
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		}
		text := oneOf("", "Load report, 2026\n\n") + oneOf("", line("", "Time", "cpu"), line("n", "Zeit", "Last")) +
			strings.Join(lines, "") + oneOf("", line("", "Total", "5"))
		var opts Options
		if scale == 1000 && decimals == 3 && (mark == "," || separator == ";") {
			opts.Decimal = map[string]string{".": Point, ",": Comma}[mark] // 123,456 has two readings.
		}
		checkSamples(t, text, opts, want)
		if t.Failed() {
			return
		}
	}
}
