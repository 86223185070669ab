package applier

import (
	"context"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// A reading is an answer and its time.
type reading struct {
	prom.Reading
	target string
	at     time.Time
}

// readings are one workload's. A map for each would take ten times the memory.
type readings []reading

func (all readings) of(target string) (reading, bool) {
	if i := slices.IndexFunc(all, func(r reading) bool { return r.target == target }); i >= 0 {
		return all[i], true
	}
	return reading{}, false
}

// Measure reads live usage for every workload that has been reconciled, and returns their keys.
func (a *Applier) Measure(ctx context.Context) []workload.Ref {
	return a.measure(ctx, func(*tracker) bool { return true })
}

func (a *Applier) measure(ctx context.Context, wanted func(*tracker) bool) []workload.Ref {
	var keys []workload.Ref
	a.lock.Lock()
	for key, t := range a.trackers {
		if wanted(t) {
			keys = append(keys, key)
		}
	}
	// In order, so that a request covers few namespaces.
	slices.SortFunc(keys, workload.Ref.Compare)
	queries := make([]prom.Query, 0, len(keys))
	for _, key := range keys {
		queries = append(queries, a.trackers[key].queries...)
	}
	a.lock.Unlock()
	if len(queries) == 0 {
		return keys
	}

	at := a.Now()
	answers := make(map[workload.Ref]readings, len(keys))
	for i, answer := range a.Live(ctx, queries) {
		key := queries[i].Ref
		answers[key] = append(answers[key], reading{answer, queries[i].Measure.Target, at})
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	for key, answered := range answers {
		if t := a.trackers[key]; t != nil {
			t.readings = answered
		}
	}
	return keys
}

func (a *Applier) readingsOf(t *tracker) readings {
	a.lock.Lock()
	defer a.lock.Unlock()
	return t.readings
}

// ask gives Measure a tick's queries.
func (a *Applier) ask(t *tracker, queries []prom.Query, report *tick.Report) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if !report.Decided || len(queries) == 0 {
		queries, t.readings = nil, nil
	}
	t.queries = queries
	if t.hasUnread() {
		select {
		case a.unread <- struct{}{}:
		default:
		}
	}
}

func (t *tracker) hasUnread() bool {
	return slices.ContainsFunc(t.queries, func(query prom.Query) bool {
		_, ok := t.readings.of(query.Measure.Target)
		return !ok
	})
}

// shortCycleReadings is how many readings an interval has for a schedule whose slots are shorter than it.
// Waiting a whole interval to see each fall would spend much of what such a schedule saves.
const shortCycleReadings = 3

func (a *Applier) hasShortSlots(t *tracker) bool {
	if t.exported == nil || t.exported.newest == nil {
		return false
	}
	step := t.exported.newest.Step.Duration
	return step > 0 && step < a.Interval
}

// keepMeasuring measures at every interval, and soon after a workload opts in, and has each result decided on.
func (a *Applier) keepMeasuring(ctx context.Context, decideOn func(workload.Ref)) {
	beat, lastRound := a.Interval/shortCycleReadings, time.Now()
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		var keys []workload.Ref
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if now.Sub(lastRound) < a.Interval-beat/2 {
				keys = a.measure(ctx, a.hasShortSlots)
			} else {
				keys, lastRound = a.Measure(ctx), now
			}
		case <-a.unread:
			// After a start, the whole fleet arrives within moments.
			time.Sleep(min(a.Interval/4, time.Second))
			keys = a.measure(ctx, (*tracker).hasUnread)
		}
		for _, key := range keys {
			decideOn(key)
		}
	}
}
