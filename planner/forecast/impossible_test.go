package forecast

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyWhatNoLoadExplainsIsImpossible(t *testing.T) {
	const hour = 12 // samples
	type odd = map[int]float64
	nightly := odd{}
	for night := range 14 {
		nightly[(24*night+3)*hour] = 4e8
	}
	for name, c := range map[string]struct {
		usual float64
		odd   odd
		want  int
	}{
		"an overflow":                  {6, odd{900: 1 << 32}, 1},
		"the latest sample":            {6, odd{14*24*hour - 1: 65535}, 1},
		"the first sample":             {6, odd{0: 65535}, 1},
		"through a rate's window":      {6, odd{10: 1e7, 11: 1e7, 12: 1e7, 13: 1e7}, 4},
		"at several restarts":          {6, odd{100: 1 << 32, 700: 1 << 32, 1500: 1 << 32, 3000: 1 << 32}, 4},
		"of two sizes":                 {6, odd{100: 1 << 64, 700: 99999}, 2},
		"beside a real burst":          {6, odd{100: 600, 700: 1 << 32}, 1},
		"a burst of a hundred times":   {6, odd{900: 600}, 0},
		"an idle pod's one job":        {0.002, odd{900: 40}, 0},
		"the first work of a queue":    {0, odd{900: 50_000}, 0},
		"a weekly batch":               {1, odd{100: 5000, 100 + 7*24*hour: 5000}, 0},
		"a nightly backup, in bytes/s": {100, nightly, 0},
	} {
		history := flat(c.usual).sampled(monday, 2*week, 5*time.Minute, 0.05)
		for i, value := range c.odd {
			history[i].Value = value
		}
		from := Impossible(slices.Values(history))
		if got := len(slices.DeleteFunc(history, func(s Sample) bool { return s.Value < from })); got != c.want {
			t.Errorf("%s: %d samples are impossible, want %d", name, got, c.want)
		}
	}
}
