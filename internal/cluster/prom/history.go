package prom

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

const (
	// chunkPoints is a week of minutes, under Prometheus's limit of 11,000 points.
	chunkPoints = 10_080
	// batchSamples bounds the pods × points that one request makes Prometheus hold.
	batchSamples = 250_000
)

// podUnit lets one sum carry two numbers, which halves the work for Prometheus: each pod adds this
// much to its usage, so the quotient counts pods and the remainder is their usage. It is far above
// any workload's total, and leaves the remainder more precision than is kept.
var podUnit = map[string]float64{settings.CPU: 1 << 20, settings.Memory: 1 << 47, settings.NetworkIn: 1 << 44, settings.NetworkOut: 1 << 44}

// A Span is the time to read, and the step to read it at.
type Span struct {
	From, To time.Time
	Step     time.Duration
}

// Resolution returns the step to read history at, for a slot's length or zero for auto. It is finer
// than most slots, since the upper bound is set against each slot's peak.
func Resolution(slot time.Duration) time.Duration {
	if slot%time.Minute != 0 {
		return slot
	}
	return time.Minute
}

// A Past is the history that answers a Query, or why there is none.
type Past struct {
	History load.History
	// Changing has those of the last points that History leaves out because pods came and went.
	Changing load.History
	Err      error
}

// History answers many queries in few requests. A history is whole or absent, never partial.
func (c *Client) History(ctx context.Context, queries []Query, span Span) []Past {
	scrape := c.scrapeInterval(ctx, queries)
	points := min(int(span.To.Sub(span.From)/span.Step), chunkPoints)
	cost := func(q Query) int { return max(len(q.Pods), 1) * points }
	pasts := make([]Past, len(queries))
	for _, batch := range batches(queries, historyKind, cost, batchSamples) {
		fetched, err := c.fetch(ctx, pick(queries, batch), span, scrape)
		refused, _ := errors.AsType[*promv1.Error](err)
		for n, i := range batch {
			switch {
			case err == nil:
				pasts[i] = fetched[n]
			case refused != nil && len(batch) > 1:
				// One workload that is too much for Prometheus must not fail the others.
				pasts[i] = c.History(ctx, queries[i:i+1], span)[0]
			default:
				pasts[i].Err = err
			}
		}
	}
	return pasts
}

// Identity is text that differs whenever a query's history at a step would. Caches are stored under it.
func (c *Client) Identity(query Query, step time.Duration) string {
	if m, builtIn := metrics[query.Measure.Target]; builtIn {
		return c.history.selector(m, []Query{query}, containerMatchers(query.Measure)...) + step.String()
	}
	text, _ := c.named(c.history, query)
	return text + step.String()
}

// historyKind keeps long names and scalable kinds alone, since their pods' names need not hold their workload's.
func historyKind(q Query) string {
	m, builtIn := metrics[q.Measure.Target]
	if !builtIn || q.IsLong() || q.Kind.Scalable != "" {
		return ""
	}
	return q.Kind.Kind + m.name + strings.Join(containerMatchers(q.Measure), ",")
}

func (c *Client) fetch(ctx context.Context, queries []Query, span Span, scrape time.Duration) ([]Past, error) {
	target, window := queries[0].Measure.Target, max(span.Step, scrapesPerWindow*scrape)
	// A rate describes the middle of its window, so each point is evaluated that much after its own middle.
	lag := span.Step * ((window+span.Step-1)/(2*span.Step) + 1)
	m, builtIn := metrics[target]
	if !m.counter {
		lag = span.Step
	}
	// The newest samples may not have been scraped yet.
	first, last := span.From.Truncate(span.Step).Add(lag), span.To.Add(-scrape).Truncate(span.Step)
	grid := promv1.Range{Start: first, End: last, Step: span.Step}

	all, warm, err := "", "", error(nil)
	if builtIn {
		all, warm = c.historyQueries(m, queries, window)
	} else if all, err = c.named(c.history, queries[0]); err != nil {
		return nil, err
	}
	points, err := c.readGrid(ctx, all, queries, grid)
	if err != nil {
		return nil, err
	}
	var warmPoints [][]load.Point
	if builtIn {
		if warmPoints, err = c.readGrid(ctx, warm, queries, grid); err != nil {
			return nil, err
		}
	}
	pasts := make([]Past, len(queries))
	for i := range pasts {
		pasts[i].History = load.History{Start: first.Add(-lag), Step: span.Step, Points: points[i]}
		if builtIn {
			pasts[i].clean(warmPoints[i], m, int((window+span.Step-1)/span.Step))
		}
		load.Round(pasts[i].History.Points)
	}
	return pasts, nil
}

// keptChanging is more points than the ledger falls behind by.
const keptChanging = 1440

// clean takes rollouts and start-up work out of the history. A rate's window has so many steps.
func (p *Past) clean(warm []load.Point, m metric, window int) {
	h := &p.History
	// Later points may yet clear the last ones.
	to := max(0, len(h.Points)-window)
	from := max(0, to-keptChanging)
	raw := slices.Clone(h.Points[from:to])
	// In a cycle of minutes, a rise and the next fall are as close as a rollout's.
	if h.Step >= time.Minute {
		load.DropRollouts(h.Points, warm, window)
	}
	if m.counter {
		h.Points = load.WithoutStartUp(h.Points, warm)
	}
	p.Changing = load.History{Start: h.Start.Add(time.Duration(from) * h.Step), Step: h.Step, Points: load.WhileChanging(h.Points[from:to], raw, warm[from:to])}
}

// historyQueries returns the total by workload of all containers, and of those past their start-up.
func (c *Client) historyQueries(m metric, queries []Query, window time.Duration) (all, warm string) {
	selector := c.history.selector(m, queries, containerMatchers(queries[0].Measure)...)
	rate := fmt.Sprintf("last_over_time(%s[%s])", selector, seconds(window))
	used, per := rate, ""
	if m.counter {
		// In Prometheus these two are one. VictoriaMetrics' rate counts a pod in full for any part of the window, and its
		// increase puts all that a gap hid into one point. Each errs upward, and WithoutStartUp takes the lower.
		rate = fmt.Sprintf("rate(%s[%s])", selector, seconds(window))
		used, per = fmt.Sprintf("increase(%s[%s])", selector, seconds(window)), " / "+strings.TrimSuffix(seconds(window), "s")
	}
	total := func(series, per string) string {
		pods := fmt.Sprintf("sum by (namespace,pod) (%s)%s + %.0f", m.once(series), per, podUnit[queries[0].Measure.Target])
		if len(queries) == 1 {
			return "sum(" + pods + ")"
		}
		return fmt.Sprintf(`sum by (namespace,deployment) (label_replace(%s, "deployment", "$1", "pod", %s))`, pods, strconv.Quote("(.+)"+queries[0].Kind.PodSuffix))
	}
	// A restarted container is a new series, so it is young again.
	return total(used, per), total(fmt.Sprintf("%s and %s offset %s", rate, selector, seconds(c.config.WarmUp+window)), "")
}

// readGrid returns each workload's points.
func (c *Client) readGrid(ctx context.Context, text string, queries []Query, grid promv1.Range) ([][]load.Point, error) {
	points, index := make([][]load.Point, len(queries)), map[[2]string]int{}
	for i, query := range queries {
		points[i], index[[2]string{query.Namespace, query.Name}] = make([]load.Point, pointsIn(grid)), i
	}
	target := queries[0].Measure.Target
	return points, c.inChunks(ctx, text, grid, func(matrix model.Matrix) error {
		if len(queries) == 1 && len(matrix) > 1 {
			return errManySeries(target, len(matrix))
		}
		for _, series := range matrix {
			if i, ok := index[[2]string{string(series.Metric["namespace"]), string(series.Metric["deployment"])}]; ok || len(queries) == 1 {
				place(points[i], series.Values, grid, podUnit[target])
			}
		}
		return nil
	})
}

func pointsIn(grid promv1.Range) int {
	if grid.End.Before(grid.Start) {
		return 0
	}
	return int(grid.End.Sub(grid.Start)/grid.Step) + 1
}

func (c *Client) inChunks(ctx context.Context, text string, grid promv1.Range, take func(model.Matrix) error) error {
	at := func(i int) time.Time { return grid.Start.Add(time.Duration(i) * grid.Step) }
	for done, count := 0, pointsIn(grid); done < count; done += chunkPoints {
		matrix, err := c.between(ctx, text, promv1.Range{Start: at(done), End: at(min(done+chunkPoints, count) - 1), Step: grid.Step})
		if err == nil {
			err = take(matrix)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func place(points []load.Point, samples []model.SamplePair, grid promv1.Range, unit float64) {
	for _, sample := range samples {
		i := int(sample.Timestamp.Time().Sub(grid.Start).Round(grid.Step) / grid.Step)
		point := load.Point{Total: float64(sample.Value), Known: true}
		if i < 0 || i >= len(points) || !usable(point.Total) {
			continue
		}
		if unit > 0 {
			pods := math.Floor(point.Total / unit)
			point.Total, point.Pods = point.Total-pods*unit, int32(min(pods, math.MaxInt32))
		}
		points[i] = point
	}
}
