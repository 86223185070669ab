package chart

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/plot/vg"
)

var start = time.Date(2026, time.March, 28, 0, 0, 0, 0, time.UTC)

func week(series ...Series) Figure {
	for i := range series {
		series[i].Start, series[i].Step = start, time.Minute
	}
	return Figure{Rows: [][]Panel{{Timeline{From: start, To: start.AddDate(0, 0, 7), Series: series}}}}
}

func TestAMinutesExcessShowsInAWeek(t *testing.T) {
	for peak, want := range map[float64]bool{4: false, 9: true} {
		demand := slices.Repeat([]float64{3}, 7*1440)
		demand[5000] = peak
		var out bytes.Buffer
		if err := week(Series{Shape: Excess, Color: Red, Values: demand, Base: slices.Repeat([]float64{5}, 7*1440)}).WritePNG(&out); err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(&out)
		if err != nil {
			t.Fatal(err)
		}
		var red bool
		for x := range picture.Bounds().Dx() {
			red = red || color.NRGBAModel.Convert(picture.At(x, picture.Bounds().Dy()*2/5)) == Red
		}
		if red != want {
			t.Errorf("a peak of %v over 5 shows red: %v", peak, red)
		}
	}
}

func TestSVGIsWellFormedWhateverItShows(t *testing.T) {
	const name = `</text><script>&"`
	for what, figure := range map[string]Figure{
		"markup":       week(Series{Name: name, Color: Blue, Values: []float64{1, 2}}),
		"gaps":         week(Series{Name: name, Shape: Area, Color: Blue, Values: []float64{math.NaN(), 1, math.Inf(1), 2}}),
		"only zeros":   week(Series{Name: name, Shape: Steps, Color: Blue, Values: []float64{0, 0}}),
		"no values":    week(Series{Name: name, Color: Blue}),
		"an instant":   {Title: name, Rows: [][]Panel{{Timeline{From: start, To: start}}}},
		"a lone point": {Title: name, Rows: [][]Panel{{Scatter{XY{Paths: []Path{{Color: Blue, X: []float64{5}, Y: []float64{0}}}}}}}},
	} {
		var out bytes.Buffer
		if err := figure.WriteSVG(&out); err != nil {
			t.Fatal(err)
		}
		var svg struct {
			Texts []string `xml:"g>text"`
		}
		if err := xml.Unmarshal(out.Bytes(), &svg); err != nil || !slices.Contains(svg.Texts, name) || strings.Contains(out.String(), "NaN") {
			t.Errorf("%s: error %v, texts %q", what, err, svg.Texts)
		}
	}
}

func TestThinningKeepsTheExtremes(t *testing.T) {
	var points []vg.Point
	for i := range 40_000 {
		points = append(points, vg.Point{X: vg.Length(i) / 100, Y: vg.Length(10 + i%3)})
	}
	points[777].Y, points[778].Y = 99, 1
	if kept := thin(points); len(kept) > 3000 || !slices.Contains(kept, points[777]) || !slices.Contains(kept, points[778]) {
		t.Errorf("%d points are kept, which must be few and include the highest and the lowest", len(kept))
	}
}

func TestTicksFollowTheWallClockAcrossDaylightSaving(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, tick := range clockTicks(berlin)(float64(start.Unix()), float64(start.Add(60*time.Hour).Unix())) {
		got = append(got, tick.Label+time.Unix(int64(tick.Value), 0).UTC().Format(" =15"))
	}
	if want := []string{"12:00 =11", "Sun 29 Mar =23", "12:00 =10", "Mon 30 Mar =22", "12:00 =10"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
