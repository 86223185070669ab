package offline

import (
	"context"
	"fmt"

	"github.com/tidetable/tidetable/internal/cluster/snapshot"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
)

// A study is one workload's backtest. Its JSON form is public.
type study struct {
	Name    string `json:"name"`
	Targets string `json:"targets,omitempty"`
	// Notes say what was assumed or left out.
	Notes []string `json:"notes,omitempty"`
	// Error says why a workload among many has no result.
	Error string `json:"error,omitempty"`
	// Proposal is set for a workload, and for a file that has a price.
	Proposal *proposal `json:"proposal,omitempty"`
	// Guard is what the whole history says of it, where there is one.
	Guard *schedule.Guard `json:"guard,omitempty"`
	*backtest.Result

	scenario backtest.Scenario
	pod      score.Size
	// The rest are for a workload. present is how it is scaled today, and today the replay of that.
	read     *snapshot.Snapshot
	measured []wantedMeasure
	present  backtest.Scenario
	today    *backtest.Result
	// throttled is the share of the scored span in which its real pods were at their CPU limit.
	throttled float64
}

func (s *study) note(format string, args ...any) { //nolint:forbidigo // fmt's signature
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *study) assumeTimeToStart() {
	s.note("Pods are taken to start in %s. Give yours with --set application-time-to-start=3m.", calendar.Brief(settings.FallbackTimeToStart))
}

// run replays every policy under the study's own settings.
func (s *study) run(ctx context.Context, progress func(done, total int)) (err error) {
	s.Targets = backtest.TargetsText(s.scenario.Settings.Targets)
	if s.Result, err = backtest.Run(ctx, s.scenario, progress); err != nil {
		return err
	}
	if target, _ := s.Plans[len(s.Plans)-1].Target(s.scenario.Settings.AutoTarget()); target.Auto != nil {
		s.note("The last plan's choice: %s", target.Choice())
	}
	return nil
}

func (s *study) learnGuard() {
	s.Guard = s.scenario.Limit()
	if s.Guard != nil {
		s.note("By the whole history, %s. The replay's pods are slow above that load, or above their request where none has broken the guard.", s.guarded().Limit())
	}
}

// guarded returns the target that the guard is fitted to.
func (s *study) guarded() schedule.Target {
	m := s.scenario.Measures[s.scenario.AutoMeasure()]
	return schedule.Target{Name: m.Name, Request: m.Request, Guard: s.Guard}
}
