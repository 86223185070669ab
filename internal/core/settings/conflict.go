package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/schedule"
)

const (
	// maxHistorySteps bounds what one workload can ask of Prometheus and of the planner.
	maxHistorySteps = 130_000
	fittedHistory   = 40_320
	fittedHorizon   = 2880
)

// fitToStep shortens the default history and horizon, so that a short step needs no other setting.
func (s *Settings) fitToStep() {
	if s.Step == 0 {
		return
	}
	if s.SourceOf(KeyHistory) == "" {
		s.History = min(s.History, fittedHistory*s.Step)
	}
	if s.SourceOf(keyHorizon) == "" {
		s.Horizon = min(s.Horizon, fittedHorizon*s.Step)
	}
}

// conflict finds values that are each well formed, but cannot stand together or in this install.
func (s Settings) conflict(install Install) *fault {
	faultOf := func(message string, keys ...string) *fault {
		f := &fault{message: message}
		for _, key := range keys {
			f.suspects = append(f.suspects, s.placeOf(key))
		}
		return f
	}
	switch {
	case s.MaxReplicas != 0 && s.MinReplicas > s.MaxReplicas:
		return faultOf(fmt.Sprintf("%d is below min-replicas, %d; raise it or lower that", s.MaxReplicas, s.MinReplicas),
			keyMaxReplicas, keyMinReplicas)
	case s.Step != 0 && s.History/s.Step > maxHistorySteps:
		return faultOf(fmt.Sprintf("history would hold %d steps, and the limit is %d; lengthen step or shorten history",
			s.History/s.Step, maxHistorySteps), keyStep, KeyHistory)
	case s.Step != 0 && s.Horizon/s.Step >= schedule.MaxSlots:
		return faultOf(fmt.Sprintf("horizon would hold %d steps, and must hold under %d; lengthen step or shorten horizon",
			s.Horizon/s.Step, schedule.MaxSlots), keyStep, keyHorizon)
	case s.requestBoundsCross():
		return faultOf("it is below min-requests; raise it or lower that", keyMaxRequests, keyMinRequests)
	case s.MayIdle && !s.seesWorkWithoutPods():
		return faultOf("0 needs a named query among the targets, such as the jobs that arrive, as without pods no CPU or memory shows that work has come; "+
			`to sleep by the clock, use a window with "at most 0" instead`, keyMinReplicas, keyTargets)
	case s.Step > s.Horizon:
		return faultOf("it is longer than horizon; shorten it or lengthen that", keyStep, keyHorizon)
	}
	switch {
	case s.Backlog.Query != "" && s.Guard.Query != "":
		return faultOf("a backlog and a guard are both an objective; keep one", keyBacklog, keyGuard)
	case s.Backlog.Query != "" && (!s.LearnsCapacity() || s.AutoTarget() == s.Backlog.Query):
		return faultOf("it needs another named query, of the work that arrives each second; set targets to such as jobs=auto", keyBacklog, keyTargets)
	case s.LearnsCapacity() && s.Objective() == "":
		return faultOf(fmt.Sprintf("%s=auto needs a guard or a backlog to learn from, such as latency<0.25; set one, or give an amount", s.AutoTarget()), keyTargets)
	case install.AnyQuery:
		return nil
	case s.Objective() != "" && !slices.Contains(install.Queries, s.Objective()):
		key := keyGuard
		if s.Backlog.Query != "" {
			key = keyBacklog
		}
		return faultOf(fmt.Sprintf("this install has no named query %q; have it added to the chart's queries", s.Objective()), key)
	}
	known := slices.Concat(builtIn, install.Queries)
	for _, target := range s.Targets {
		if !slices.Contains(known, target.Name) {
			return faultOf(fmt.Sprintf("this install has no measure %q; use one of %s", target.Name, strings.Join(known, ", ")), keyTargets)
		}
	}
	return nil
}

func (s Settings) warnings(install Install) (warnings []Problem) {
	warn := func(message string) { warnings = append(warnings, warningAt(s.placeOf(keyPeriod), message)) }
	if period := s.Period.shortest(); period > 0 && period < install.PlannerPeriod {
		warn(fmt.Sprintf("the planner runs only every %s; lengthen this, or shorten the chart's planner.schedule", calendar.Brief(install.PlannerPeriod)))
	}
	if s.Period.shortest() > s.Horizon {
		warn("each schedule would expire before the next is planned; shorten this, or lengthen horizon")
	}
	if warning := s.Period.cron.Warning(); warning != "" {
		warn(warning)
	}
	for _, key := range []string{keyServiceLevel, keyMaxUtilization, keyGuard} {
		if s.SourceOf(key) == FromWorkload && !s.IsAuto() && (key != keyGuard || !s.Resize) {
			warnings = append(warnings, warningAt(s.placeOf(key), "it has no effect on a fixed target; set targets to cpu=auto, or remove it"))
		}
	}
	if gap := calendar.HolidayGap(s.text[keyHolidays]); gap != "" {
		warnings = append(warnings, warningAt(s.placeOf(keyHolidays), gap+"; give those days a dated window, or list past ones in ignore"))
	}
	return append(warnings, s.ceilingWarnings()...)
}
