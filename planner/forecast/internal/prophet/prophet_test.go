package prophet

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
)

var monday = float64(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Unix())

// series samples a load, given by the days since Monday, from one day to another.
func series(from, to float64, step time.Duration, load func(days float64) float64) (times, values []float64) {
	for at := from * day.Seconds(); at < to*day.Seconds(); at += step.Seconds() {
		times, values = append(times, monday+at), append(values, load(at/day.Seconds()))
	}
	return times, values
}

func wave(cycles float64) float64 { return math.Sin(2 * math.Pi * cycles) }

func noisy(deviation float64, load func(float64) float64) func(float64) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	return func(d float64) float64 { return load(d) + deviation*random.NormFloat64() }
}

func mustFit(t testing.TB, times, values []float64, opts Options) Model {
	t.Helper()
	m, err := Fit(times, values, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestFitRecoversTheLoad(t *testing.T) {
	cases := map[string]struct {
		load func(d float64) float64
		opts Options
	}{
		"daily and weekly": {load: func(d float64) float64 { return 100 + 30*wave(d) + 8*wave(3*d) + 10*wave(d/7) }},
		"bend":             {load: func(d float64) float64 { return 100 + d - 3*max(0, d-9) + 20*wave(d) }},
		"short cycle": {
			func(d float64) float64 { return 100 + 30*wave(16*d) },
			Options{Seasonalities: []Seasonality{{Period: 90 * time.Minute, Order: 2}}},
		},
		"holiday": {
			func(d float64) float64 {
				if int(d)%10 == 2 {
					return 60 + 30*wave(d)
				}
				return 100 + 30*wave(d)
			},
			Options{Holiday: func(date time.Time) string {
				return map[int]string{4: "seen", 14: "seen", 24: "seen", 25: "never seen"}[date.Day()]
			}},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			times, values := series(0, 21, 5*time.Minute, noisy(1, c.load))
			future, want := series(21, 24, 7*time.Minute, c.load)
			got := mustFit(t, times, values, c.opts).Predict(future)
			if worst := floats.Distance(got, want, math.Inf(1)); floats.HasNaN(got) || worst > 1 {
				t.Errorf("forecast is off by up to %.2f, want less than the noise, 1", worst)
			}
		})
	}
}

// cost works out the negative log posterior row by row from Predict, as a check on the normal equations.
func cost(m Model, times, values []float64) float64 {
	rss, rows := math.Pow(floats.Distance(m.Predict(times), values, 2)/m.scale, 2), float64(len(times))
	variance := (math.Sqrt(rows*rows+16*rss) - rows) / 8
	trend, beta := m.params[:m.trend.size()], m.params[m.trend.size():]
	line, delta := trend[:2], trend[2:]
	return rows*math.Log(variance)/2 + rss/(2*variance) + 2*variance +
		floats.Dot(line, line)/50 + floats.Norm(delta, 1)/0.05 + floats.Dot(beta, beta)/200
}

func TestFitIsAtTheMaximumOfThePosterior(t *testing.T) {
	times, values := series(0, 15, time.Hour, noisy(5, func(d float64) float64 {
		return (60 + 20*wave(d/11)) * (1 + wave(d)/3)
	}))
	m := mustFit(t, times, values, Options{})
	best := cost(m, times, values)
	for i := range m.params {
		for _, nudge := range []float64{-1e-4, 1e-4} {
			moved := m
			moved.params = slices.Clone(m.params)
			moved.params[i] += nudge
			if got := cost(moved, times, values); !(got > best-1e-7) {
				t.Errorf("moving parameter %d by %g gains %g", i, nudge, best-got)
			}
		}
	}
}

func TestDefaultSeasonalitiesFollowSpanAndSpacing(t *testing.T) {
	cases := []struct {
		days float64
		step time.Duration
		want []int
	}{
		{2, time.Hour, nil},
		{2.01, time.Hour, []int{4}},
		{14, time.Hour, []int{4}},
		{14.01, time.Hour, []int{3, 4}},
		{30, day, []int{3}},
		{800, 7 * day, []int{10}},
	}
	for _, c := range cases {
		times, _ := series(0, c.days, c.step, wave)
		var orders []int
		for _, s := range defaultSeasonalities(times) {
			orders = append(orders, s.Order)
		}
		if !slices.Equal(orders, c.want) {
			t.Errorf("%g days every %s: orders %v, want %v", c.days, c.step, orders, c.want)
		}
	}
}

func TestOrderAndNaNsChangeNothing(t *testing.T) {
	times, values := series(0, 3, time.Hour, noisy(1, func(d float64) float64 { return 10 + wave(d) }))
	want := mustFit(t, times, values, Options{}).Predict(times)

	messyTimes, messyValues := append(slices.Clone(times), monday+9e5), append(slices.Clone(values), math.NaN())
	slices.Reverse(messyTimes)
	slices.Reverse(messyValues)
	if got := mustFit(t, messyTimes, messyValues, Options{}).Predict(times); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if messyTimes[1] != times[len(times)-1] || messyValues[1] != values[len(values)-1] {
		t.Error("Fit changed its arguments")
	}
}

func TestConstantLoadStaysConstant(t *testing.T) {
	for _, level := range []float64{0, 7} {
		times, values := series(0, 3, time.Hour, func(float64) float64 { return level })
		if got := mustFit(t, times, values, Options{}).Predict([]float64{monday + 1e6}); got[0] != level {
			t.Errorf("got %g, want %g", got[0], level)
		}
	}
}

func TestDegenerateHistoriesGiveFiniteForecasts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	loads := []func(d float64) float64{
		func(d float64) float64 { return d },
		func(d float64) float64 { return 2 + wave(d) },
		func(float64) float64 { return 1e300 * random.Float64() },
		func(float64) float64 { return float64(random.IntN(20) / 19) },
	}
	for trial := range 400 {
		step := []time.Duration{time.Second, time.Hour, 6 * time.Hour, day}[random.IntN(4)]
		times, values := series(0, (1.5+float64(random.IntN(80)))*step.Hours()/24, step, loads[trial%len(loads)])
		if trial%3 == 0 {
			times, values = append(times, times...), append(values, values...)
		}
		var opts Options
		if trial%5 == 0 {
			opts.Seasonalities = []Seasonality{{Period: day, Order: 8}, {Period: 7 * day, Order: 8}}
		}
		got := mustFit(t, times, values, opts).Predict(times)
		if peak := floats.Norm(got, math.Inf(1)); floats.HasNaN(got) || peak > 2*floats.Max(values) {
			t.Fatalf("trial %d: fitted values reach %g for readings up to %g", trial, peak, floats.Max(values))
		}
	}
}

func TestFitRefusesBadInput(t *testing.T) {
	two := []float64{1, 2}
	cases := map[string]struct {
		times, values []float64
		opts          Options
		short         bool
	}{
		"nothing":        {short: true},
		"one time":       {times: []float64{1, 1}, values: two, short: true},
		"one number":     {times: two, values: []float64{1, math.NaN()}, short: true},
		"lengths differ": {times: two, values: two[:1]},
		"infinite value": {times: two, values: []float64{1, math.Inf(1)}},
		"NaN time":       {times: []float64{1, math.NaN()}, values: two},
		"no order":       {times: two, values: two, opts: Options{Seasonalities: []Seasonality{{Period: day}}}},
	}
	for name, c := range cases {
		if _, err := Fit(c.times, c.values, c.opts); err == nil || errors.Is(err, ErrShortHistory) != c.short {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

// BenchmarkFit fits 28 days at 5 minutes, which is 8,064 points.
func BenchmarkFit(b *testing.B) {
	times, values := series(0, 28, 5*time.Minute, noisy(5, func(d float64) float64 {
		return (100 + d + 10*wave(d/17)) * (1 + wave(d)/3 + wave(d/7)/10)
	}))
	b.ReportAllocs()
	for b.Loop() {
		mustFit(b, times, values, Options{})
	}
}
