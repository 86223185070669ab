package applier

import (
	"context"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/usage"
)

// A reading is an answer and its time.
type reading struct {
	usage.Reading
	at time.Time
}

// Measure reads live usage for every Deployment that has been reconciled, and returns their keys.
func (a *Applier) Measure(ctx context.Context) []client.ObjectKey {
	return a.measure(ctx, func(*tracker) bool { return true })
}

func (a *Applier) measure(ctx context.Context, wanted func(*tracker) bool) []client.ObjectKey {
	var keys []client.ObjectKey
	var queries []usage.Query
	a.lock.Lock()
	// In order, so that a request covers few namespaces.
	for _, key := range slices.SortedFunc(maps.Keys(a.trackers), byName) {
		if t := a.trackers[key]; wanted(t) {
			keys, queries = append(keys, key), append(queries, t.queries...)
		}
	}
	a.lock.Unlock()
	if len(queries) == 0 {
		return keys
	}

	at := a.Now()
	answers := map[client.ObjectKey]map[string]reading{}
	for i, answer := range a.Live(ctx, queries) {
		key := client.ObjectKey{Namespace: queries[i].Namespace, Name: queries[i].Deployment}
		if answers[key] == nil {
			answers[key] = map[string]reading{}
		}
		answers[key][queries[i].Measure.Target] = reading{answer, at}
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	for key, readings := range answers {
		if t := a.trackers[key]; t != nil {
			t.readings = readings
		}
	}
	return keys
}

// exchange gives Measure a tick's queries, and takes its latest readings.
func (a *Applier) exchange(t *tracker, queries []usage.Query) map[string]reading {
	a.lock.Lock()
	defer a.lock.Unlock()
	if t.queries = queries; t.hasUnread() {
		select {
		case a.unread <- struct{}{}:
		default:
		}
	}
	return t.readings
}

func (t *tracker) hasUnread() bool {
	return slices.ContainsFunc(t.queries, func(query usage.Query) bool {
		_, ok := t.readings[query.Measure.Target]
		return !ok
	})
}

// keepMeasuring measures at every interval, and soon after a Deployment opts in, and has each result decided on.
func (a *Applier) keepMeasuring(ctx context.Context, decideOn func(client.ObjectKey)) {
	ticker := time.NewTicker(a.Interval)
	defer ticker.Stop()
	for {
		var keys []client.ObjectKey
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			keys = a.Measure(ctx)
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

func byName(a, b client.ObjectKey) int {
	return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
}
