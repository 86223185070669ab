package prom

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// maxBatchBytes keeps a query, which may hold its selector three times, under VictoriaMetrics' 16 KiB.
const maxBatchBytes = 4000

// A Query asks for one measure of one workload.
type Query struct {
	workload.Ref
	Measure workload.Measure
	// namedAs is set where its pods are named as another workload's would be.
	namedAs workload.Ref
	// Pods names the running pods, oldest first. They show what a query costs, and how often samples come.
	Pods []string
	// Started holds when each of Pods began to run.
	Started []time.Time
}

// NewQuery returns the query for one of a workload's measures.
func NewQuery(w *workload.Workload, measure workload.Measure) Query {
	query := Query{Ref: w.Ref, Measure: measure, namedAs: w.PodsNamedAs()}
	serving := w.States().Serving()
	slices.SortFunc(serving, func(a, b load.Pod) int { return a.Started.Compare(b.Started) })
	for _, pod := range serving {
		query.Pods, query.Started = append(query.Pods, pod.Name), append(query.Started, pod.Started)
	}
	return query
}

func (q Query) podsOf() workload.Ref { return cmp.Or(q.namedAs, q.Ref) }

// A metric is one of cAdvisor's.
type metric struct {
	name    string
	counter bool
	// part is the label that tells a pod's series apart. Any other difference is a duplicate.
	part string
}

var metrics = map[string]metric{
	settings.CPU:        {"container_cpu_usage_seconds_total", true, "container"},
	settings.Memory:     {"container_memory_working_set_bytes", false, "container"},
	settings.NetworkIn:  {"container_network_receive_bytes_total", true, "interface"},
	settings.NetworkOut: {"container_network_transmit_bytes_total", true, "interface"},
}

// selector picks the series of some workloads' pods. It may pick a namesake's in another of
// the namespaces, so results are always keyed by namespace.
func (e *endpoint) selector(m metric, queries []Query, extra ...string) string {
	var namespaces, pods []string
	bySuffix := map[string][]string{}
	for _, query := range queries {
		namespaces = append(namespaces, regexp.QuoteMeta(query.Namespace))
		if of := query.podsOf(); of.IsLong() {
			pods = append(pods, of.PodPattern())
		} else {
			bySuffix[of.Kind.PodSuffix] = append(bySuffix[of.Kind.PodSuffix], regexp.QuoteMeta(of.Name))
		}
	}
	for suffix, names := range bySuffix {
		pods = append(pods, "(?:"+anyOf(names)+")"+suffix)
	}
	return e.series(m, append(extra, match("namespace", "=~", anyOf(namespaces)), match("pod", "=~", anyOf(pods)))...)
}

func (e *endpoint) series(m metric, matchers ...string) string {
	if m.part == "container" {
		// The pod's own total and its sandbox have no container, or under Docker the name POD.
		matchers = append(matchers, `container!=""`, `container!="POD"`)
	}
	return m.name + "{" + strings.Join(append(matchers, e.matchers...), ",") + "}"
}

// clusterMatchers with orAbsent also take series that lack the label.
func clusterMatchers(labels map[string]string, orAbsent bool) (matchers []string) {
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if orAbsent {
			matchers = append(matchers, match(label, "=~", regexp.QuoteMeta(labels[label])+"|"))
		} else {
			matchers = append(matchers, match(label, "=", labels[label]))
		}
	}
	return matchers
}

// once counts each container once. Within a source, several series are a container's restarts, of which the dead are flat.
// Between sources, a counter takes the mean, since the highest of several noisy rates is too high.
func (m metric) once(series string) string {
	if !m.counter {
		return fmt.Sprintf("max by (namespace,pod,%s) (%s)", m.part, series)
	}
	return fmt.Sprintf("avg by (namespace,pod,%s) (max without (id,name) (%s))", m.part, series)
}

func containerMatchers(m workload.Measure) []string {
	if m.Only != "" {
		return []string{match("container", "=", m.Only)}
	}
	var matchers []string
	for _, container := range m.Except {
		matchers = append(matchers, match("container", "!=", container))
	}
	return matchers
}

// named fills in one of the administrator's templates. Each placeholder but ${matchers} stands inside double quotes.
func (c *Client) named(from *endpoint, query Query) (string, error) {
	template, ok := c.config.Queries[query.Measure.Target]
	if !ok {
		return "", fmt.Errorf("no query is named %q; add it to the chart's queries", query.Measure.Target)
	}
	escape := func(text string) string {
		quoted := strconv.Quote(text)
		return quoted[1 : len(quoted)-1]
	}
	return strings.NewReplacer(
		"${namespace}", escape(query.Namespace),
		"${deployment}", escape(query.Name),
		"${kind}", query.Kind.Kind,
		"${pods}", escape(query.podsOf().PodPattern()),
		"${matchers}", strings.Join(from.matchers, ","),
	).Replace(template), nil
}

func errManySeries(target string, count int) error {
	return fmt.Errorf("the query named %s gives %d series; wrap it in sum()", target, count)
}

// match quotes as Go does, which is how PromQL reads a string.
func match(label, operator, value string) string { return label + operator + strconv.Quote(value) }

func anyOf(patterns []string) string {
	slices.Sort(patterns)
	return strings.Join(slices.Compact(patterns), "|")
}

func seconds(d time.Duration) string {
	return strconv.FormatInt(int64((d+time.Second-1)/time.Second), 10) + "s"
}

// batches groups the indexes of queries that can share a request: those of one kind, up to a cost and a length.
// A query of kind "" goes alone.
func batches(queries []Query, kind func(Query) string, cost func(Query) int, budget int) [][]int {
	type batch struct{ index, cost, bytes int }
	var groups [][]int
	open := map[string]batch{}
	for i, query := range queries {
		name, bytes := kind(query), len(query.Namespace)+len(query.Name)+4
		if query.IsLong() {
			bytes += 80
		}
		b, ok := open[name]
		if !ok || name == "" || b.cost+cost(query) > budget || b.bytes+bytes > maxBatchBytes {
			b, groups = batch{index: len(groups)}, append(groups, nil)
		}
		groups[b.index] = append(groups[b.index], i)
		open[name] = batch{b.index, b.cost + cost(query), b.bytes + bytes}
	}
	return groups
}

func pick(queries []Query, indexes []int) []Query {
	picked := make([]Query, len(indexes))
	for i, index := range indexes {
		picked[i] = queries[index]
	}
	return picked
}
