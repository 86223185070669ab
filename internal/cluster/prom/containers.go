package prom

import (
	"context"
	"fmt"
	"math"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// containerSteps makes two weeks into steps of 5 minutes.
const containerSteps = 4032

// resident is the part of the working set that is no page cache.
var resident = metric{name: "container_memory_rss", part: "container"}

// FillContainers reads what each of a workload's containers has used.
func (c *Client) FillContainers(ctx context.Context, query Query, w *requests.Workload) (err error) {
	shortest := max(scrapesPerWindow*c.scrapeInterval(ctx, []Query{query}), 10*time.Second)
	stepOf := func(resource string) time.Duration {
		return max((requests.Span(resource, w.Settings) / containerSteps).Truncate(time.Second), shortest)
	}
	read := func(resource, text string, step time.Duration, unit float64) (histories map[string]load.History) {
		if err == nil {
			grid := promv1.Range{Start: w.Now.Add(step - requests.Span(resource, w.Settings)).Truncate(step), End: w.Now.Truncate(step), Step: step}
			histories, err = c.byContainer(ctx, text, grid, unit)
		}
		return histories
	}
	cpu := metrics[settings.CPU]
	rate := func(window time.Duration, operator string) string {
		// A counter that jumps shows more cores than any node has.
		return cpu.once(fmt.Sprintf("(rate(%s[%s]) < 1024) %s %[1]s offset %[4]s", c.history.selector(cpu, []Query{query}), seconds(window), operator, seconds(c.config.WarmUp+window)))
	}
	peak := func(m metric) map[string]load.History {
		step := stepOf(settings.Memory)
		return read(settings.Memory, fmt.Sprintf("max by (container) (max_over_time(%s[%s]))", c.history.selector(m, []Query{query}), seconds(step)), step, 0)
	}
	// Young containers are left out of the load, and give the start-up's CPU instead.
	step := stepOf(settings.CPU)
	burst := min(step, max(shortest, time.Minute))
	totals := read(settings.CPU, fmt.Sprintf("sum by (container) (%s + %.0f)", rate(step, "and"), podUnit[settings.CPU]), step, podUnit[settings.CPU])
	busiest := read(settings.CPU, "max by (container) ("+rate(step, "and")+")", step, 0)
	starts := read(settings.CPU, "max by (container) ("+rate(burst, "unless")+")", burst, 0)
	peaks, residents := peak(metrics[settings.Memory]), peak(resident)
	for i := range w.Containers {
		one := &w.Containers[i]
		one.CPU, one.Busiest, one.Memory, one.Resident = totals[one.Name], busiest[one.Name], peaks[one.Name], residents[one.Name]
		for _, point := range starts[one.Name].Points {
			one.StartUp = math.Max(one.StartUp, point.Total)
		}
	}
	return err
}

func (c *Client) byContainer(ctx context.Context, text string, grid promv1.Range, unit float64) (map[string]load.History, error) {
	histories := map[string]load.History{}
	err := c.inChunks(ctx, text, grid, func(matrix model.Matrix) error {
		for _, series := range matrix {
			name := string(series.Metric["container"])
			if histories[name].Points == nil {
				histories[name] = load.History{Start: grid.Start.Add(-grid.Step), Step: grid.Step, Points: make([]load.Point, pointsIn(grid))}
			}
			place(histories[name].Points, series.Values, grid, unit)
		}
		return nil
	})
	return histories, err
}
