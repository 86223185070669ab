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

// FillContainers reads what each of a workload's containers has used up to a time.
func (c *Client) FillContainers(ctx context.Context, query Query, w *requests.Workload, now time.Time) error {
	scrape, span := c.scrapeInterval(ctx, []Query{query}), min(requests.Remembered, w.Settings.History)
	shortest := max(scrapesPerWindow*scrape, 10*time.Second)
	step := max((span / containerSteps).Truncate(time.Second), shortest)
	cpu, memory := metrics[settings.CPU], metrics[settings.Memory]
	cores, bytes := c.history.selector(cpu, []Query{query}), c.history.selector(memory, []Query{query})
	rate := func(window time.Duration, operator string) string {
		return cpu.once(fmt.Sprintf("rate(%s[%s]) %s %[1]s offset %[4]s", cores, seconds(window), operator, seconds(c.config.WarmUp+window)))
	}
	read := func(text string, step time.Duration, unit float64) (map[string]load.History, error) {
		return c.byContainer(ctx, text, promv1.Range{Start: now.Add(step - span).Truncate(step), End: now.Truncate(step), Step: step}, unit)
	}
	// Young containers are left out of the load, and give the start-up's CPU instead.
	totals, err := read(fmt.Sprintf("sum by (container) (%s + %.0f)", rate(step, "and"), podUnit[settings.CPU]), step, podUnit[settings.CPU])
	if err != nil {
		return err
	}
	burst := min(step, max(shortest, time.Minute))
	starts, err := read("max by (container) ("+rate(burst, "unless")+")", burst, 0)
	if err != nil {
		return err
	}
	peaks, err := read(fmt.Sprintf("max by (container) (max_over_time(%s[%s]))", bytes, seconds(step)), step, 0)
	for i := range w.Containers {
		one := &w.Containers[i]
		one.CPU, one.Memory = totals[one.Name], peaks[one.Name]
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
