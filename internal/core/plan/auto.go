package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tidetable/tidetable/internal/core/backlog"
	"github.com/tidetable/tidetable/internal/core/guard"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/planner"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// No guard keeps pods emptier than this share of their request, unless it was seen to break there.
	leastUtilization = 0.3
	// A named query's pods are taken to be this full at a lower bound.
	fullAtBound = 0.8
)

// learnGuard gives the automatic target its guard's limit and, for a named query, the amounts that follow from that.
func (s Step) learnGuard(loads []Load) error {
	i := slices.IndexFunc(loads, func(l Load) bool { return l.Target.Name == s.Settings.AutoTarget() })
	if i < 0 || s.Settings.Guard.Query == "" {
		return nil
	}
	t, learner := &loads[i].Target, guard.Learner{Guard: s.Settings.Guard, Now: s.Now, Released: s.Released}
	if s.Last != nil {
		last, _ := s.Last.Target(t.Name)
		learner.Last, learner.LastAt = last.Guard, s.Last.PlannedAt
	}
	g := learner.Learn(s.Guarded)
	t.Guard = &g
	if !s.Settings.LearnsCapacity() {
		if g.Evidence == schedule.LowerBound {
			g.Limit = max(g.Limit, leastUtilization*t.Request)
		} else if g.Limit == 0 && s.Broke.Guard == g.Setting {
			g.Limit = s.Broke.Utilization * t.Request
		}
		return nil
	}
	if g.Limit == 0 {
		g.Limit = guard.UsualLoad(s.Guarded)
	}
	if g.Limit == 0 {
		return fmt.Errorf("there is no history of %s beside a count of pods, so what one can take is not known; check that query, or wait for some traffic", t.Name)
	}
	capacity := g.Limit
	if g.Evidence != schedule.Measured {
		capacity /= fullAtBound
	}
	t.Amount, t.Request = s.Settings.WithCapacity(capacity).Targets[i].Size(0)
	return nil
}

// learnCapacity gives a target with a backlog the amounts that follow from what one pod finishes.
func (s Step) learnCapacity(loads []Load) error {
	i := slices.IndexFunc(s.Settings.Targets, func(t settings.Target) bool { return t.Auto })
	if i < 0 || s.Settings.Backlog.Query == "" {
		return nil
	}
	t := &loads[i].Target
	t.Backlog = &schedule.Backlog{Setting: s.Settings.Backlog.Text}
	if s.Settings.Targets[i].Capacity > 0 {
		return nil
	}
	timeToStart := s.Settings.Lookahead(s.timeToStart())
	capacity, evidence := s.Queued.Capacity(timeToStart, s.Released)
	if s.Last != nil && evidence != schedule.Measured {
		switch last, _ := s.Last.Target(t.Name); {
		case last.Backlog == nil:
		case last.Backlog.Evidence == schedule.LowerBound && capacity > 0:
			capacity = backlog.Probed(capacity, last.Request, s.Now.Sub(s.Last.PlannedAt), s.Settings.Backlog.Within, timeToStart)
		case last.Backlog.Evidence != "":
			// What pods did outlives their history.
			capacity, evidence = max(capacity, last.Request), last.Backlog.Evidence
		}
	}
	if capacity == 0 {
		return fmt.Errorf("no pod has been seen to finish any %s, so what one can do is not known; wait for some work, or give it as in %[1]s=5", t.Name)
	}
	t.Backlog.Evidence = evidence
	t.Amount, t.Request = s.Settings.WithCapacity(capacity).Targets[i].Size(0)
	return nil
}

// auto is nil for a fixed target.
func (s Step) auto(l Load) *planner.Auto {
	t := l.Target
	if t.Name != s.Settings.AutoTarget() {
		return nil
	}
	auto := &planner.Auto{ServiceLevel: s.Settings.ServiceLevel, Utilization: s.Settings.Fullest(t.Request, l.Limit), Since: s.Now, Within: s.Settings.Backlog.Within}
	if t.Guard != nil {
		if allowed := cmp.Or(t.Guard.Fullest(), t.Amount) / t.Request; allowed < auto.Utilization {
			auto.Utilization, auto.Guarded = allowed, true
		}
	}
	if s.Last == nil || s.Settings.Observe {
		return auto
	}
	// What went unserved under other settings, or in pods of another capacity, says nothing of this headroom.
	if last, _ := s.Last.Target(t.Name); last.Auto != nil && math.Abs(last.Capacity()/t.Capacity()-1) < 0.02 && s.Last.SettingsHash == s.Settings.Hash() {
		auto.Since = last.Auto.Since
		from := calendar.Later(auto.Since, s.Now.Add(-7*calendar.Day))
		auto.Short = l.Used.Short(from, t.Capacity(), t.Guard != nil)
		if auto.Within > 0 {
			auto.Short = backlog.Late(l.Used, from, t.Request, auto.Within)
		}
	}
	return auto
}
