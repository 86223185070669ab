package prophet

import (
	"encoding/json"
	"math"
	"os"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
)

// A goldenCase is an hourly history from Monday on, and Python Prophet's forecast of the hours after it.
// testdata/golden.py writes them.
type goldenCase struct {
	Name     string
	Holidays map[string]string
	Cost     float64
	History  []*float64
	Forecast []float64
}

func (c goldenCase) options() Options {
	return Options{Holiday: func(date time.Time) string { return c.Holidays[date.Format(time.DateOnly)] }}
}

func TestForecastMatchesPythonProphet(t *testing.T) {
	data, err := os.ReadFile("testdata/golden.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []goldenCase
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var times, values []float64
			for hour, value := range c.History {
				if value != nil {
					times, values = append(times, monday+3600*float64(hour)), append(values, *value)
				}
			}
			m := mustFit(t, times, values, c.options())
			last := times[len(times)-1]
			got := m.Predict(floats.Span(make([]float64, len(c.Forecast)), last+3600, last+3600*float64(len(c.Forecast))))
			gap := floats.Distance(got, c.Forecast, math.Inf(1)) / floats.Max(values)
			gain := c.Cost - cost(m, times, values)
			t.Logf("differs by up to %.3f%% of the peak, and gains %.4f in log posterior", 100*gap, gain)

			// Python Prophet's optimiser stops short of the maximum, which shows most on a short history.
			tolerance := 0.002
			if len(values) < 7*24 {
				tolerance = 0.01
			}
			if floats.HasNaN(got) || gap > tolerance || gain < -1e-4 {
				t.Errorf("want at most %g%%, and no loss", 100*tolerance)
			}
		})
	}
}
