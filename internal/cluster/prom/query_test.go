package prom

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

func TestValuesStayTextInAQuery(t *testing.T) {
	c, err := New(config.Config{
		Prometheus: config.Prometheus{URL: "http://127.0.0.1", Matchers: map[string]string{"cluster": `a"b`}},
		Queries:    map[string]string{"rps": `sum(hits{namespace="${namespace}",job="${deployment}",pod=~"${pods}",${matchers}})`},
	})
	if err != nil {
		t.Fatal(err)
	}
	query := Query{Ref: workload.Ref{Kind: workload.Deployment, Namespace: `${pods}"}`, Name: "a.b"}, Measure: workload.Measure{Target: "rps"}}
	want := `sum(hits{namespace="${pods}\"}",job="a.b",pod=~"a\\.b` + workload.Deployment.PodSuffix + `",cluster="a\"b"})`
	if got := c.Identity(query, time.Minute); got != want+"1m0s" {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	query.Namespace, query.Measure = "shop", workload.Measure{Target: "cpu", Only: `x"} or up{a="`}
	if got := c.Identity(query, time.Minute); !strings.Contains(got, `{container="x\"} or up{a=\"",namespace=~"shop",pod=~"(?:a\\.b)-`) {
		t.Errorf("got %s", got)
	}
}

func TestBatchesAreFewAndBounded(t *testing.T) {
	var queries []Query
	for i := range 1000 {
		queries = append(queries, Query{Ref: workload.Ref{Kind: workload.Deployment, Namespace: "shop", Name: fmt.Sprint("web-", i)}, Measure: workload.Measure{Target: []string{"cpu", "memory"}[i%2]}})
	}
	queries = append(queries, slices.Repeat([]Query{{Ref: queries[0].Ref, Measure: workload.Measure{Target: "rps"}}}, 2)...)
	groups, total := batches(queries, historyKind, func(Query) int { return 1 }, 1000), 0
	for _, group := range groups {
		total += len(group)
		if m, ok := metrics[queries[group[0]].Measure.Target]; ok {
			if _, warm := (&Client{history: &endpoint{}}).historyQueries(m, pick(queries, group), 0); len(warm) > 16<<10 {
				t.Errorf("a query has %d bytes", len(warm))
			}
		}
	}
	if len(groups) != 6 || total != len(queries) {
		t.Errorf("%d queries are in %d batches, want %d in 6", total, len(groups), len(queries))
	}
}
