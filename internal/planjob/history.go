package planjob

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/history"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/plan"
)

const (
	// A cycle of a few minutes is planned from a close look at the last hours.
	closeStep = 5 * time.Second
	closeSpan = 6 * time.Hour
	// A cache is rewritten after 3 to 4 hours, which spreads the fleet's writes.
	rewriteAfter, rewriteSpread = 3 * time.Hour, time.Hour
)

// readNews opens the caches, and reads what came after them.
func (j *Job) readNews(ctx context.Context, batch []*task) {
	reader := history.Reader{Prometheus: j.Prometheus, Now: j.Now()}
	for _, t := range batch {
		t.err, t.uncached = nil, nil
		if t.unplannable != nil {
			continue
		}
		cache, err := store.GetCache(ctx, j.Kube, t.Object)
		if errors.Is(err, store.ErrNotOurs) {
			t.uncached = err
		} else if err != nil {
			// Planning from Prometheus alone could replace a good schedule with one that knows a day.
			t.err = err
		}
		t.past = reader.Open(cache, t.queries, t.settings.History, prom.Resolution(t.settings.Step))
		reader.AddObjective(&t.past, t.settings)
	}
	j.read(ctx, batch, reader.ReadNews, func(t *task) *history.Workload { return &t.past })
}

func (j *Job) readHistories(ctx context.Context, round []*task) {
	reader := history.Reader{Prometheus: j.Prometheus, Now: j.Now()}
	j.read(ctx, round, reader.Read, func(t *task) *history.Workload { return &t.past })
	j.read(ctx, round, reader.Read, func(t *task) *history.Workload {
		if t.needsCloseLook() {
			t.close = new(reader.Open(nil, t.queries, min(closeSpan, t.settings.History), closeStep))
		}
		return t.close
	})
}

// read takes the tasks that have not failed yet, and for which pick gives a history.
func (j *Job) read(ctx context.Context, tasks []*task, read func(context.Context, ...*history.Workload), pick func(*task) *history.Workload) {
	var readers []*task
	var pasts []*history.Workload
	for _, t := range tasks {
		if t.err != nil {
			continue
		}
		if past := pick(t); past != nil {
			readers, pasts = append(readers, t), append(pasts, past)
		}
	}
	read(ctx, pasts...)
	for i, t := range readers {
		if t.err = pasts[i].Err; t.err != nil {
			j.unreachable.Add(1)
		}
	}
}

// needsCloseLook is true where minutes show a short cycle, or are too few to show one.
func (t *task) needsCloseLook() bool {
	return t.settings.Step == 0 && slices.ContainsFunc(t.past.Required(), func(s history.Series) bool {
		known := slices.IndexFunc(s.History.Points, func(p load.Point) bool { return p.Known })
		young := known < 0 || time.Duration(len(s.History.Points)-known)*s.History.Step < closeSpan
		return young || plan.HasShortCycle(s.History, t.settings)
	})
}

func (j *Job) saveCache(ctx context.Context, t *task, now time.Time) {
	cache := t.past.Cache
	if cache == nil {
		return
	}
	spread := time.Duration(hashOf(t.Ref)) * time.Second % rewriteSpread
	due := now.Sub(cache.Written()) >= rewriteAfter+spread
	histories := map[string]load.History{}
	for _, s := range t.past.Series {
		if len(s.History.Points) > 0 {
			histories[s.Identity], due = s.History, due || !s.Cached
		}
	}
	if !due || len(histories) == 0 {
		return
	}
	size, err := cache.Save(ctx, j.Kube, histories, now)
	t.uncached = err
	j.bytesWritten.Add(int64(size))
}
