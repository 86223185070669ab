package planjob

import (
	"slices"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const month = 28 * 24 * time.Hour

func sizes(parts [][]*task) (all []int) {
	for _, part := range parts {
		all = append(all, len(part))
	}
	return all
}

func TestBatchesShrinkTowardsTheEnd(t *testing.T) {
	one := &task{queries: make([]prom.Query, 1), settings: settings.Settings{History: month}}
	want := []int{100, 100, 100, 75, 37, 20, 18}
	if got := sizes(inBatches(slices.Repeat([]*task{one}, 450), 1)); !slices.Equal(got, want) {
		t.Errorf("batches of %v, want %v", got, want)
	}
}

func TestRoundsShrinkAsHistoriesGrow(t *testing.T) {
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
		one := &task{queries: make([]prom.Query, c.targets), settings: settings.Settings{History: c.history, Step: c.step}}
		if got := sizes(inRounds(slices.Repeat([]*task{one}, c.count))); !slices.Equal(got, c.want) {
			t.Errorf("%s: rounds of %v, want %v", name, got, c.want)
		}
	}
}
