package planjob

import (
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/history"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func twoCoresForSixHours(step time.Duration) load.History {
	return load.History{Start: monday, Step: step, Points: slices.Repeat([]load.Point{{Total: 2, Pods: 3, Known: true}}, int(6*time.Hour/step))}
}

func TestAnImpossibleSampleStaysOutOfTheLedger(t *testing.T) {
	const i = 100
	impossible := load.Point{Total: 1e5, Pods: 3, Known: true}
	for name, c := range map[string]struct {
		step  time.Duration
		spoil func(*task)
	}{
		"in minutes":       {time.Minute, func(t *task) { t.past.Series[0].History.Points[i] = impossible }},
		"in a short cycle": {closeStep, func(t *task) { t.close.Series[0].History.Points[i] = impossible }},
		"while pods change": {time.Minute, func(t *task) {
			s := &t.past.Series[0]
			s.History.Points[i] = load.Point{}
			s.Changing = load.History{Start: monday.Add(i * time.Minute), Step: time.Minute, Points: []load.Point{impossible}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			web := &task{
				measures: []workload.Measure{{Target: settings.CPU, Amount: 0.7, Request: 1}},
				past:     history.Workload{Series: []history.Series{{History: twoCoresForSixHours(time.Minute)}}},
				close:    &history.Workload{Series: []history.Series{{History: twoCoresForSixHours(closeStep)}}},
			}
			c.spoil(web)
			web.series = web.histories()

			got := web.usage(&schedule.Schedule{Step: schedule.Duration{Duration: c.step}, Replicas: []int32{3}})[0].History
			want := twoCoresForSixHours(c.step)
			want.Points[i] = load.Point{}
			if got.Step != c.step || !slices.Equal(got.Points, want.Points) {
				t.Errorf("the ledger gets %d points of %s with %+v, want %d of %s with a gap", len(got.Points), got.Step, got.Points[i], len(want.Points), c.step)
			}
		})
	}
}
