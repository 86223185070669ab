package planjob

import (
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/settings"
	"github.com/tidetable/tidetable/internal/usage"
)

func TestBatchesShrinkAsHistoriesGrow(t *testing.T) {
	const month = 28 * 24 * time.Hour
	for name, c := range map[string]struct {
		count, targets int
		history, step  time.Duration
		want           []int
	}{
		"the defaults":        {45, 1, month, 0, []int{20, 20, 5}},
		"a short history":     {21, 1, time.Hour, 0, []int{20, 1}},
		"two targets":         {21, 2, month, 0, []int{10, 10, 1}},
		"each over the bound": {2, 2, month, 5 * time.Second, []int{1, 1}},
	} {
		one := &task{queries: make([]usage.Query, c.targets), settings: settings.Settings{History: c.history, Step: c.step}}
		var got []int
		for _, batch := range inBatches(slices.Repeat([]*task{one}, c.count)) {
			got = append(got, len(batch))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: batches of %v, want %v", name, got, c.want)
		}
	}
}
