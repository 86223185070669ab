package testbed

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// CPUIdentity returns what the planner caches a Deployment's CPU usage under, with the default settings.
func CPUIdentity(namespace, name string) string {
	defaults := config.Default()
	defaults.Prometheus.URL = "http://127.0.0.1"
	prometheus, err := prom.New(defaults)
	if err != nil {
		panic(fmt.Sprintf("the default configuration is refused: %v", err))
	}
	query := prom.Query{Ref: workload.Ref{Kind: workload.Deployment, Namespace: namespace, Name: name}, Measure: workload.Measure{Target: settings.CPU}}
	return prometheus.Identity(query, prom.Resolution(0))
}

// AsCachedEarlier returns a history as a run of some time ago would have cached it.
func AsCachedEarlier(h load.History, ago time.Duration) load.History {
	points := int(ago / h.Step)
	// That run also reached further back. No later one reads those points.
	h.Start = h.Start.Add(-time.Duration(points) * h.Step)
	h.Points = append(make([]load.Point, points), h.Points[:len(h.Points)-points]...)
	return h
}

// RunCounts returns the numbers with which a planner's log sums up its run, such as planned and queries.
func RunCounts(log string) map[string]int {
	_, summary, _ := strings.Cut(log, `msg="run ended"`)
	summary, _, _ = strings.Cut(summary, "\n")
	counts := map[string]int{}
	for field := range strings.FieldsSeq(summary) {
		key, value, _ := strings.Cut(field, "=")
		counts[key], _ = strconv.Atoi(value)
	}
	return counts
}
