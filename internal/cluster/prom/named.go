package prom

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// indexLabel tells apart the answers that share a request.
const indexLabel = "tidetable_index"

// liveNamed answers one named query for several workloads in one request.
func (c *Client) liveNamed(ctx context.Context, queries []Query) []Reading {
	readings, texts, tagged := make([]Reading, len(queries)), make([]string, len(queries)), make([]string, len(queries))
	var err error
	for i, query := range queries {
		texts[i], err = c.named(c.live, query)
		// The line break ends any comment in the template.
		tagged[i] = fmt.Sprintf("label_replace(%s\n, %q, \"%d\", %[2]q, \".*\")", texts[i], indexLabel, i)
	}
	if len(queries) == 1 {
		tagged = texts
	}
	var value model.Value
	if err == nil {
		value, err = c.instant(ctx, c.live, strings.Join(tagged, " or "))
	}
	// A scalar cannot be joined, and one workload's series must not fail the others.
	if _, refused := errors.AsType[*promv1.Error](err); refused && len(queries) > 1 {
		return append(c.liveNamed(ctx, queries[:len(queries)/2]), c.liveNamed(ctx, queries[len(queries)/2:])...)
	}
	for i, totals := range byIndex(value, len(queries)) {
		switch target := queries[i].Measure.Target; {
		case err != nil:
			readings[i].Err = err
		case len(totals) > 1:
			readings[i].Err = errManySeries(target, len(totals))
		case len(totals) == 0 || !usable(totals[0]):
			readings[i].Err = fmt.Errorf("the query named %s gives no number of 0 or more; try it in Prometheus: %s", target, texts[i])
		default:
			readings[i].Total = totals[0]
		}
	}
	return readings
}

// byIndex takes a sample with no index for the first query's.
func byIndex(value model.Value, queries int) [][]float64 {
	totals := make([][]float64, queries)
	switch value := value.(type) {
	case *model.Scalar:
		totals[0] = []float64{float64(value.Value)}
	case model.Vector:
		for _, sample := range value {
			if i, _ := strconv.Atoi(string(sample.Metric[indexLabel])); i >= 0 && i < queries {
				totals[i] = append(totals[i], float64(sample.Value))
			}
		}
	}
	return totals
}
