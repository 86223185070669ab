package termchart

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var evening = time.Date(2026, 3, 2, 20, 0, 0, 0, time.FixedZone("IST", 5*3600+1800))

func TestChart(t *testing.T) {
	gap := math.NaN()
	got := Chart{From: evening, Step: 30 * time.Minute, Cursor: evening.Add(time.Hour), CursorName: "now", Rows: 3, Series: []Series{
		{Name: "load", Mark: '#', Filled: true, Values: []float64{0.1, 2, 4, gap, 0, 4, 4, 2, 2, 2, 2, 2, 2, 2}},
		{Name: "absent", Mark: '?', Values: []float64{gap}},
		{Name: "pods", Mark: '-', Values: []float64{4, 4, 5, 6, 6, 6, 4}},
	}}.String()
	want := `     6│  ----
     4│--#  #-
     2│###  #########
     0└──▲─────┬─────
               Tue 3
       # load   - pods   ▲ now
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnyValuesAndSpanFit(t *testing.T) {
	for _, top := range []float64{0, 0.01, 7, 100_000} {
		for _, step := range []time.Duration{time.Second, 10 * time.Second, 20 * time.Minute, 5 * time.Hour} {
			values := append(slices.Repeat([]float64{top}, 70), math.Inf(1), -1)
			lines := strings.Split(Chart{From: evening, Step: step, Rows: 8, Series: []Series{{Values: values, Mark: '▓', Filled: true}}}.String(), "\n")
			tooWide := func(line string) bool { return utf8.RuneCountInString(line) > margin+len(values) }
			if len(lines) < 5 || len(lines) > 12 || slices.ContainsFunc(lines, tooWide) || len(strings.Fields(lines[len(lines)-3])) < 2 {
				t.Errorf("up to %g in steps of %s:\n%s", top, step, strings.Join(lines, "\n"))
			}
		}
	}
}

func TestNothingToDraw(t *testing.T) {
	if got := (Chart{Step: time.Minute, Rows: 8, Series: []Series{{Values: []float64{math.NaN()}}}}).String(); got != "" {
		t.Errorf("got %q", got)
	}
}
