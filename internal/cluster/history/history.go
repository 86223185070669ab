// Package history reads the past usage of workloads, from the planner's cache and from Prometheus. The planner, backtest
// and outlook all read through it.
package history

import (
	"context"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/load"
)

// overlapPoints are read again, since taking out start-up work needs the points before it.
const overlapPoints = 15

// A Workload is the history of one workload's queries.
type Workload struct {
	// Cache may be nil.
	Cache  *store.Cache
	Series []Series
	// CacheSuffices has Prometheus asked only for the series of which nothing is cached.
	CacheSuffices bool
	// Err is Prometheus's. The series then hold what is cached.
	Err error

	from time.Time
	step time.Duration
}

// A Series is the history of one query.
type Series struct {
	// Changing is as in prom.Past. It is not cached.
	Changing load.History
	// Identity is its name in the cache.
	Identity string
	History  load.History
	// Cached is false where it had to be read whole.
	Cached bool

	query prom.Query
	// optional is set where a failure leaves what is cached, and fails nothing else.
	optional bool
	// news is what came after the cache, where that holds the rest.
	news *load.History
}

// A Reader reads up to one time.
type Reader struct {
	Prometheus *prom.Client
	Now        time.Time
}

// Open returns a Workload for the last span, at a step. Nothing is read yet.
func (r Reader) Open(cache *store.Cache, queries []prom.Query, span, step time.Duration) Workload {
	w := Workload{Cache: cache, from: r.Now.Add(-span).Truncate(step), step: step}
	for _, query := range queries {
		w.Series = append(w.Series, Series{Identity: r.Prometheus.Identity(query, step), query: query})
	}
	return w
}

// ReadNews reads what came after each cache. It unpacks none, so it can take many more workloads at once than Read.
func (r Reader) ReadNews(ctx context.Context, workloads ...*Workload) {
	var wants []want
	for _, w := range workloads {
		for i := 0; w.Cache != nil && i < len(w.Series); i++ {
			from, to := w.Cache.Span(w.Series[i].Identity)
			if resume := to.Add(-overlapPoints * w.step); resume.After(w.from) && !from.After(w.from) && !to.After(r.Now) {
				wants = append(wants, want{w, &w.Series[i], resume})
			}
		}
	}
	r.query(ctx, wants, func(s *Series, _ time.Time, news load.History) { s.news = &news })
}

// Read unpacks each series and adds its news. One that has none is read whole, and laid over what is cached.
func (r Reader) Read(ctx context.Context, workloads ...*Workload) {
	var wants []want
	for _, w := range workloads {
		for i := range w.Series {
			s := &w.Series[i]
			if w.Cache != nil {
				if cached := w.Cache.History(s.Identity); cached.Step == w.step && !cached.End().After(r.Now) {
					s.History = cached
				}
			}
			s.Cached = s.news != nil && len(s.History.Points) > 0
			if s.Cached {
				s.History = s.History.Join(*s.news, w.from).Trimmed()
			} else if w.Err == nil && (!w.CacheSuffices || len(s.History.Points) == 0) {
				wants = append(wants, want{w, s, w.from})
			}
		}
	}
	r.query(ctx, wants, func(s *Series, from time.Time, whole load.History) { s.History = s.History.Join(whole, from).Trimmed() })
}

// A want is a series to read from a time on.
type want struct {
	*Workload
	series *Series
	since  time.Time
}

// query asks for spans of about the same length together.
func (r Reader) query(ctx context.Context, wants []want, deliver func(*Series, time.Time, load.History)) {
	slices.SortStableFunc(wants, func(a, b want) int { return a.since.Compare(b.since) })
	for len(wants) > 0 {
		longest := wants[0]
		var group, rest []want
		var queries []prom.Query
		for _, w := range wants {
			if w.step == longest.step && w.since.Sub(longest.since) <= 300*w.step {
				group, queries = append(group, w), append(queries, w.series.query)
			} else {
				rest = append(rest, w)
			}
		}
		for i, past := range r.Prometheus.History(ctx, queries, prom.Span{From: longest.since, To: r.Now, Step: longest.step}) {
			if past.Err == nil {
				group[i].series.Changing = past.Changing
				deliver(group[i].series, group[i].since, past.History)
			} else if !group[i].series.optional {
				group[i].Err = past.Err
			}
		}
		wants = rest
	}
}
