package planjob

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
)

const (
	// A cycle of a few minutes is planned from a close look at the last hours.
	closeStep = 5 * time.Second
	closeSpan = 6 * time.Hour
	// overlapPoints are read again, since taking out start-up work needs the points before it.
	overlapPoints = 15
	// A cache is rewritten after 3 to 4 hours, which spreads the fleet's writes.
	rewriteAfter, rewriteSpread = 3 * time.Hour, time.Hour
)

// A series is the history of one of a task's measures.
type series struct {
	query    prom.Query
	identity string
	// news is what came after the cache, where that holds the rest.
	news    *load.History
	history load.History
	// cached is false where the history had to be read whole.
	cached bool
	// close is set where the load has a cycle too short for history's step.
	close *load.History
}

// A want is a span of a series to read.
type want struct {
	task   *task
	series *series
	from   time.Time
	step   time.Duration
}

// readNews opens the caches, and reads what came after them.
func (j *Job) readNews(ctx context.Context, batch []*task) {
	now := j.Now()
	var wants []want
	for _, t := range batch {
		if t.err, t.notes = nil, nil; t.unplannable == nil {
			wants = append(wants, j.openCache(ctx, t, now)...)
		}
	}
	j.read(ctx, wants, now, func(w want, news load.History) { w.series.news = &news })
}

// openCache returns what is new of each series that the cache holds the rest of.
func (j *Job) openCache(ctx context.Context, t *task, now time.Time) (wants []want) {
	var err error
	if t.cache, err = store.GetCache(ctx, j.Kube, t.Object); errors.Is(err, store.ErrNotOurs) {
		t.notes = append(t.notes, store.NotCached+err.Error())
	} else if err != nil {
		// Planning from Prometheus alone could replace a good schedule with one that knows a day.
		t.err = err
		return nil
	}
	start, step := t.historyFrom(now)
	t.series = make([]series, len(t.queries))
	for i, query := range t.queries {
		s := &t.series[i]
		if s.query, s.identity = query, j.Prometheus.Identity(query, step); t.cache == nil {
			continue
		}
		from, to := t.cache.Span(s.identity)
		if resume := to.Add(-overlapPoints * step); resume.After(start) && !from.After(start) && !to.After(now) {
			wants = append(wants, want{t, s, resume, step})
		}
	}
	return wants
}

func (t *task) historyFrom(now time.Time) (start time.Time, step time.Duration) {
	step = prom.Resolution(t.settings.Step)
	return now.Add(-t.settings.History).Truncate(step), step
}

// readHistories unpacks each series and adds its news, or else reads it whole.
func (j *Job) readHistories(ctx context.Context, round []*task) {
	now := j.Now()
	var wants []want
	for _, t := range round {
		if t.err == nil {
			wants = append(wants, t.unpack(now)...)
		}
	}
	j.read(ctx, wants, now, func(w want, whole load.History) { w.series.history = w.series.history.Join(whole, w.from).Trimmed() })

	wants = nil
	for _, t := range round {
		if t.err == nil && t.needsCloseLook() {
			for i := range t.series {
				wants = append(wants, want{t, &t.series[i], now.Add(-min(closeSpan, t.settings.History)), closeStep})
			}
		}
	}
	j.read(ctx, wants, now, func(w want, fresh load.History) { w.series.close = &fresh })
}

// unpack returns the series that are left to read.
func (t *task) unpack(now time.Time) (wants []want) {
	start, step := t.historyFrom(now)
	for i := range t.series {
		s := &t.series[i]
		if t.cache != nil {
			if cached := t.cache.History(s.identity); cached.Step == step && !cached.End().After(now) {
				s.history = cached
			}
		}
		if s.cached = s.news != nil && len(s.history.Points) > 0; s.cached {
			s.history = s.history.Join(*s.news, start).Trimmed()
		} else {
			wants = append(wants, want{t, s, start, step})
		}
	}
	return wants
}

// read asks for spans of about the same length together.
func (j *Job) read(ctx context.Context, wants []want, now time.Time, deliver func(want, load.History)) {
	slices.SortStableFunc(wants, func(a, b want) int { return a.from.Compare(b.from) })
	for len(wants) > 0 {
		longest := wants[0]
		var group, rest []want
		var queries []prom.Query
		for _, w := range wants {
			if w.step == longest.step && w.from.Sub(longest.from) <= 300*w.step {
				group, queries = append(group, w), append(queries, w.series.query)
			} else {
				rest = append(rest, w)
			}
		}
		for i, past := range j.Prometheus.History(ctx, queries, prom.Span{From: longest.from, To: now, Step: longest.step}) {
			if past.Err != nil {
				group[i].task.err = past.Err
				j.unreachable.Add(1)
			} else {
				deliver(group[i], past.History)
			}
		}
		wants = rest
	}
}

// needsCloseLook is true where minutes show a short cycle, or are too few to show one.
func (t *task) needsCloseLook() bool {
	return t.settings.Step == 0 && slices.ContainsFunc(t.series, func(s series) bool {
		known := slices.IndexFunc(s.history.Points, func(p load.Point) bool { return p.Known })
		young := known < 0 || time.Duration(len(s.history.Points)-known)*s.history.Step < closeSpan
		return young || plan.HasShortCycle(s.history, t.settings)
	})
}

func (j *Job) saveCache(ctx context.Context, t *task, now time.Time) {
	if t.cache == nil {
		return
	}
	spread := time.Duration(hashOf(t.Ref)) * time.Second % rewriteSpread
	due := now.Sub(t.cache.Written()) >= rewriteAfter+spread
	histories := map[string]load.History{}
	for _, s := range t.series {
		if len(s.history.Points) > 0 {
			histories[s.identity], due = s.history, due || !s.cached
		}
	}
	if !due || len(histories) == 0 {
		return
	}
	size, err := t.cache.Save(ctx, j.Kube, histories, now)
	if err != nil {
		t.notes = append(t.notes, store.NotCached+err.Error())
		return
	}
	j.bytesWritten.Add(int64(size))
}
