package forecast

import (
	"math"
	"slices"
	"time"
)

// missingFor returns how long samples have been missing by now. The hours in which a day or a week earlier had
// none either do not count, so a service that is measured only while it is open is not overdue at night.
func missingFor(history []Sample, now time.Time) time.Duration {
	usable := func(s Sample) bool { return math.Abs(s.Value) < maxValue }
	history = history[:IndexAt(history, now.Add(1))]
	for len(history) > 0 && !usable(history[len(history)-1]) {
		history = history[:len(history)-1]
	}
	if len(history) == 0 {
		return math.MaxInt64
	}
	last := history[len(history)-1].Time
	overdue, spacing := now.Sub(last), spacingOf(history)
	for _, lag := range []time.Duration{day, week} {
		from, to := IndexAt(history, last.Add(1-lag)), IndexAt(history, now.Add(1-lag))
		if from > 0 && now.Sub(last) < lag {
			gone := slices.DeleteFunc(slices.Clone(history[from:to]), func(s Sample) bool { return !usable(s) })
			overdue = min(overdue, time.Duration(len(gone))*spacing)
		}
	}
	return overdue
}

// Overdue returns how long samples have been missing by now, outside the intervals that are ignored.
func (o Options) Overdue(history []Sample, now time.Time) time.Duration {
	overdue, known := missingFor(history, now), history[:IndexAt(history, now.Add(1))]
	if overdue == math.MaxInt64 {
		return overdue
	}
	last := known[len(known)-1].Time
	for _, ignored := range o.Ignore {
		overdue -= max(0, min(ignored.To.Sub(last), now.Sub(last))-max(0, ignored.From.Sub(last)))
	}
	return max(0, overdue)
}
