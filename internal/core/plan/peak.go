package plan

import (
	"slices"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// peakReplicas returns the count that would have kept the last week's highest load at its targets.
// A peak must last for two samples, and lie outside the intervals of the setting ignore.
func (s Step) peakReplicas(loads []Load) (count int32) {
	from := s.Now.Add(-7 * calendar.Day)
	for _, l := range loads {
		var peak float64
		for i := 1; i < len(l.Samples) && !l.Target.LeftOut; i++ {
			at, lasting := l.Samples[i].Time, min(l.Samples[i-1].Value, l.Samples[i].Value)
			ignores := func(span calendar.Interval) bool { return !at.Before(span.From) && at.Before(span.To) }
			if lasting > peak && at.After(from) && !slices.ContainsFunc(s.Settings.Ignore, ignores) {
				peak = lasting
			}
		}
		amount := l.Target.Amount
		if l.Target.Name == settings.CPU && s.TemplateShare > 0 && s.Settings.ShareOf(settings.CPU) > 0 {
			// A hand-back also gives the pods their template's size.
			amount *= s.TemplateShare
		}
		if g := l.Target.Guard; g != nil && g.Fullest() > l.Target.FixedPart {
			amount = min(amount, g.Fullest())
		}
		count = max(count, decide.RoundUp(peak/(amount-l.Target.FixedPart)))
	}
	return count
}
