package backlog

import (
	"math"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/schedule"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// An hour has its arrivals a second, its pods, and the most that they finish together.
type hour struct {
	arrivals float64
	pods     int32
	most     float64
}

func historyOf(hours ...hour) History {
	h := History{load.History{Start: monday, Step: time.Minute}, load.History{Start: monday, Step: time.Minute}}
	var waiting float64
	for _, one := range hours {
		for range 60 {
			waiting = max(0, waiting+60*(one.arrivals-one.most))
			h.Arrivals.Points = append(h.Arrivals.Points, load.Point{Total: one.arrivals, Pods: one.pods, Known: true})
			h.Waiting.Points = append(h.Waiting.Points, load.Point{Total: waiting, Known: true})
		}
	}
	return h
}

func TestWhatAPodFinishes(t *testing.T) {
	for name, c := range map[string]struct {
		history  History
		released time.Duration
		want     float64
		evidence schedule.Evidence
	}{
		"no history":                  {History{}, 0, 0, schedule.NoEvidence},
		"no work":                     {historyOf(hour{0, 4, 20}), 0, 0, schedule.NoEvidence},
		"never full":                  {historyOf(hour{8, 4, 20}, hour{12, 4, 20}), 0, 3, schedule.LowerBound},
		"full while the queue grows":  {historyOf(hour{8, 4, 20}, hour{24, 4, 20}), 0, 5, schedule.Measured},
		"pods beyond the partitions":  {historyOf(hour{24, 4, 20}, hour{24, 10, 20}, hour{24, 10, 20}), 0, 5, schedule.Measured},
		"a slower release":            {historyOf(hour{24, 4, 20}, hour{24, 4, 20}, hour{24, 4, 12}), 125 * time.Minute, 3, schedule.Measured},
		"a faster one, never so full": {historyOf(hour{21, 4, 20}, hour{0, 4, 20}, hour{28, 4, 40}), 125 * time.Minute, 7, schedule.Measured},
	} {
		if got, evidence := c.history.Capacity(time.Minute, monday.Add(c.released)); math.Abs(got-c.want) > 0.01 || evidence != c.evidence {
			t.Errorf("%s: %g by %s, want %g by %s", name, got, evidence, c.want, c.evidence)
		}
	}
}

// These are the minutes of real queues, whose pods did a job a second. Arrivals are a rate over two minutes.
func TestNewPodsAndALaggingRateDoNotSkewTheCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		rates, waiting []float64
		pods           []int32
	}{
		"one busy spell": {
			[]float64{0.4, 1.4, 3.1, 6.3, 8, 8, 6.9, 3.7, 2, 2},
			[]float64{0, 0, 111, 411, 711, 1011, 1179, 1120, 896, 69},
			[]int32{3, 3, 3, 3, 3, 3, 3, 3, 16, 16},
		},
		"then short ones with more pods": {
			[]float64{0.2, 1.2, 2.7, 5.8, 8, 8, 7.3, 4.2, 2, 2, 2.7, 5.8, 8, 8, 7.3, 4.2, 2, 2, 2.7, 5.8, 8, 8, 7.3, 4.2, 2, 2, 2.7, 5.8, 8},
			[]float64{0, 0, 66, 366, 667, 968, 1188, 1128, 940, 122, 0, 42, 0, 0, 0, 0, 0, 0, 52, 215, 0, 0, 0, 0, 0, 0, 51, 118, 0},
			[]int32{3, 3, 3, 3, 3, 3, 3, 3, 16, 16, 16, 13, 15, 15, 15, 15, 14, 9, 4, 14, 15, 15, 15, 15, 15, 9, 7, 12, 12},
		},
	} {
		h := History{load.History{Start: monday, Step: time.Minute}, load.History{Start: monday, Step: time.Minute}}
		for i, rate := range c.rates {
			h.Arrivals.Points = append(h.Arrivals.Points, load.Point{Total: rate, Pods: c.pods[i], Known: true})
			h.Waiting.Points = append(h.Waiting.Points, load.Point{Total: c.waiting[i], Known: true})
		}
		if got, evidence := h.Capacity(36*time.Second, monday); got < 0.9 || got > 1.1 {
			t.Errorf("%s: %g by %s", name, got, evidence)
		}
	}
}

func TestLateWorkIsWhatFindsALongQueue(t *testing.T) {
	// The queue grows by 120 a minute, and passes a minute's work after 10 minutes.
	if late := Late(historyOf(hour{22, 4, 20}).Arrivals, monday, 5, time.Minute); late != 50*60*22 {
		t.Errorf("%g jobs were late", late)
	}
}
