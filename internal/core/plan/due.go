package plan

import (
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/schedule"
)

// A Memo is the little of a schedule that says when the next is due. It is zero where there is none.
type Memo struct {
	PlannedAt    time.Time
	settingsHash string
	targets      []schedule.Target
}

// Recall takes a schedule, or nil. One with no slots is due at every run.
func Recall(last *schedule.Schedule) (m Memo) {
	if last == nil {
		return m
	}
	m.PlannedAt = last.PlannedAt
	if len(last.Replicas) > 0 {
		m.settingsHash = last.SettingsHash
		for _, target := range last.Targets {
			m.targets = append(m.targets, schedule.Target{Name: target.Name, Amount: target.Amount, Request: target.Request})
		}
	}
	return m
}

// Due is also true as soon as the settings or the requests have changed, as the applier holds until then.
func (m Memo) Due(now time.Time, s settings.Settings, targets []schedule.Target) bool {
	return m.settingsHash != s.Hash() || m.PlannedAt.After(now) || !sizedAlike(m.targets, targets) || s.Period.Due(m.PlannedAt, now)
}

// sizedAlike passes a target with no amount, which the plan learns.
func sizedAlike(before, now []schedule.Target) bool {
	return len(before) == len(now) && !slices.ContainsFunc(now, func(t schedule.Target) bool {
		return !slices.ContainsFunc(before, func(old schedule.Target) bool {
			return old.Name == t.Name && (t.Amount == 0 || old.Amount == t.Amount && old.Request == t.Request)
		})
	})
}
