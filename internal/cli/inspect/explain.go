package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// A Term is one of the counts that a decision weighs.
type Term struct {
	Name string `json:"name"`
	// Replicas is nil where the term asks for nothing.
	Replicas *int32 `json:"replicas,omitempty"`
	// Decides marks the one that set the count.
	Decides bool   `json:"decides,omitempty"`
	Detail  string `json:"detail"`
}

func unlessZero(count int32) *int32 {
	if count == 0 {
		return nil
	}
	return &count
}

// Terms takes the last decision apart, from the lowest precedence to the highest.
func (s *Subject) Terms() []Term {
	d := s.Status.Decision
	if d.Max == 0 || d.Reason == decide.LeftOut {
		return nil
	}
	by := func(reasons ...decide.Reason) bool { return slices.Contains(reasons, d.Reason) }
	terms := []Term{
		s.plannedTerm(s.Now, d.Planned, d.PlannedBy),
		{"live usage", unlessZero(d.Live), by(decide.LiveUsage, decide.WithinTolerance, decide.ScaleUpLimit), s.liveDetail()},
	}
	terms[0].Decides = by(decide.Scheduled, decide.DefaultReplicas)
	if d.Window > 0 {
		terms = append(terms, Term{"window", &d.Window, by(decide.Window), s.windowsAt(s.Now, false)})
	}
	if d.Spare > 0 {
		terms = append(terms, Term{"spare", &d.Spare, false, "added to the largest of those, in place of failing pods"})
	}
	switch {
	case d.Reason.Holds():
		terms = append(terms, Term{"hold", unlessZero(d.Replicas), true, s.Meaning(d.Reason)})
	case d.Hold != "":
		terms = append(terms, Term{"hold", nil, false, s.Meaning(d.Hold)})
	}
	if d.Capped {
		terms = append(terms, Term{"ceiling", &d.Ceiling, by(decide.AtCeiling, decide.Asleep), s.windowsAt(s.Now, true)})
	}
	if pin := s.Status.Controls.Pinned(); pin > 0 {
		terms = append(terms, Term{"pin", &pin, by(decide.Pinned), "until " + s.Clock(s.Status.Controls.Pin.Until)})
	}
	return append(terms, s.boundTerms(d.Min, d.Max, d.Reason)...)
}

// TermsAt returns the terms that can be known of a later time, which leaves out live usage and holds.
func (s *Subject) TermsAt(t time.Time) []Term {
	p := s.preview(t)
	terms := []Term{s.plannedTerm(t, p.Planned, p.PlannedBy)}
	terms[0].Decides = p.Reason == p.PlannedBy || p.Reason == decide.Idle
	if p.Window > p.Planned {
		terms = append(terms, Term{"window", &p.Window, p.Reason == decide.Window, s.windowsAt(t, false)})
	}
	if p.Capped && (p.Ceiling == 0 || p.Ceiling < max(p.Planned, p.Window)) {
		terms = append(terms, Term{"ceiling", &p.Ceiling, p.Reason == decide.Asleep || p.Reason == decide.AtCeiling, s.windowsAt(t, true)})
	}
	if pin := s.Policy.At(t).Pin; pin > 0 {
		terms = append(terms, Term{"pin", &pin, p.Reason == decide.Pinned, "until " + s.Clock(s.Controls.Pin.Until)})
	}
	return append(terms, s.boundTerms(p.Min, p.Max, p.Reason)...)
}

func (s *Subject) plannedTerm(t time.Time, replicas int32, by decide.Reason) Term {
	if by == decide.Scheduled {
		policy := s.Policy.At(t)
		detail := "the highest slot within the lookahead of " + calendar.Brief(policy.Lookahead())
		if turn := policy.Turn(); turn > 0 {
			detail += fmt.Sprintf(", and %s more for each further pod, as they start in turn", calendar.Brief(turn))
		}
		return Term{Name: "schedule", Replicas: unlessZero(replicas), Detail: detail}
	}
	return Term{Name: "default", Replicas: unlessZero(replicas), Detail: "default-replicas, as " + s.whyNoSchedule(t)}
}

func (s *Subject) boundTerms(low, high int32, reason decide.Reason) []Term {
	minimum := settings.Prefix + "min-replicas"
	switch {
	case s.Status.HPA != "":
		minimum = "the minReplicas that the owner of HPA " + s.Status.HPA + " set, or min-replicas if that is higher"
	case s.Policy.Settings.MinIsDefault:
		minimum = "the default, which lets one pod be drained; " + minimum + " replaces it"
	}
	return []Term{{"minimum", unlessZero(low), reason == decide.AtMinimum, minimum}, {"maximum", &high, reason == decide.AtMaximum, s.MaximumName()}}
}

func (s *Subject) whyNoSchedule(t time.Time) string {
	rollback := s.Controls.Rollback
	switch inForce := s.Policy.At(t).Schedule; {
	case inForce == nil && rollback != nil && rollback.InForce():
		return "a rollback has turned the forecast off"
	case inForce == nil && s.ScheduleErr != nil:
		return "the schedule cannot be read"
	case inForce == nil:
		return "no schedule has been planned yet"
	case inForce.Expired(s.Now):
		return "the schedule has expired"
	case inForce.Expired(t):
		return "no schedule reaches that far yet"
	}
	return "the forecast is not trusted"
}

func (s *Subject) liveDetail() string {
	if s.Status.HPA != "" && s.Status.Decision.Live == 0 {
		return "left to HPA " + s.Status.HPA + ", whose minReplicas is what Tidetable decides"
	}
	var parts []string
	for _, usage := range s.Status.Usage {
		parts = append(parts, DescribeUsage(usage))
	}
	switch s.Status.Decision.LiveBy {
	case decide.WithinTolerance:
		parts = append(parts, fmt.Sprintf("within the tolerance of %.3g%%", 100*s.Policy.Settings.Tolerance))
	case decide.ScaleUpLimit:
		parts = append(parts, "held back by scale-up-limit")
	}
	return cmp.Or(strings.Join(parts, "; "), "not read yet")
}

// DescribeUsage sets a pod's usage against its target.
func DescribeUsage(u tick.UsageStatus) string {
	unit := schedule.Target{Name: u.Target}
	if !u.Known || u.Pods <= 0 {
		return u.Target + " is unknown"
	}
	text := fmt.Sprintf("%s %s a pod against a target of %s", u.Target, unit.Format(u.Total/u.Pods), unit.Format(u.Amount))
	if u.Headroom > 0 {
		text += fmt.Sprintf(", with room for %s more in all", unit.Format(u.Headroom))
	}
	if u.LeftOutAt > 0 {
		text += ", left out as its fixed part nearly fills that"
	}
	return text
}

func (s *Subject) windowsAt(t time.Time, ceilings bool) string {
	var texts []string
	for _, occurrence := range s.Windows(t) {
		if ceilings == (occurrence.AtMost != nil) && !s.Policy.AskBy(occurrence.From, occurrence.Peak).After(t) {
			texts = append(texts, occurrence.Window)
		}
	}
	return strings.Join(texts, "; ")
}

// Meaning explains a reason in a clause, as it applies to this workload.
func (s *Subject) Meaning(reason decide.Reason) string {
	if reason == decide.Settling || reason == decide.ScaleDownDelay {
		return fmt.Sprintf("%s (%s)", reason.Meaning(), calendar.Brief(cmp.Or(s.Status.Delay.Duration, s.Policy.Delay())))
	}
	return reason.Meaning()
}

// Outcome explains the decision's reason and, of a count that is held up, what it would be and the quick way there.
func (s *Subject) Outcome() string {
	d := s.Status.Decision
	text, needed := s.Meaning(d.Reason), max(max(d.Planned, d.Window, d.Live)+d.Spare, d.Min)
	if !d.Reason.Holds() || d.Reason == decide.UsageUnknown || needed >= d.Replicas {
		return text
	}
	text += fmt.Sprintf("; without that it would be %d", needed)
	if s.Status.HPA == "" && s.ScaleRules.NeverScaleDown == "" {
		text += ", and a pin lowers it at once"
	}
	return text
}

// WhyNot says what keeps the count from rising, and from falling. Both are empty while nothing is decided.
func (s *Subject) WhyNot() (more, fewer string) {
	d := s.Status.Decision
	switch reason := s.Reason(); reason {
	case NoDecision, decide.NotOptedIn, decide.HandedBack:
		return "", ""
	case decide.Observing, decide.Paused:
		both := fmt.Sprintf("%s; otherwise the count would be %d", reason.Meaning(), d.Replicas)
		return both, both
	}
	if d.Reason.Fixes() {
		return d.Reason.Meaning(), d.Reason.Meaning()
	}
	return s.whyNotMore(), s.whyNotFewer()
}

func (s *Subject) whyNotMore() string {
	d, why := s.Status.Decision, "neither the plan nor live usage asks for more"
	switch {
	case d.Reason == decide.AtMaximum:
		wanted := max(d.Planned, d.Window, d.Live, d.Max+1)
		if pin := s.Status.Controls.Pinned(); pin > d.Max {
			wanted = pin
		}
		return fmt.Sprintf("it is at the maximum of %d, and at least %d are wanted; raise %s", d.Max, wanted, s.MaximumName())
	case d.Reason == decide.AtCeiling:
		return d.Reason.Meaning() + "; a pin outranks that"
	case s.Status.HPA != "":
		why = fmt.Sprintf("Tidetable asks for at least %d, and the rest is up to HPA %s", d.Replicas, s.Status.HPA)
	case d.LiveBy == decide.ScaleUpLimit || d.LiveBy == decide.WithinTolerance:
		why = d.LiveBy.Meaning()
	case slices.ContainsFunc(s.Status.Usage, func(u tick.UsageStatus) bool { return !u.Known }):
		why = "usage is unknown, so a rise in it may go unseen"
	}
	if d.PlannedBy == decide.DefaultReplicas {
		why += "; nothing rises ahead of the load, as " + s.whyNoSchedule(s.Now)
	}
	return why
}

func (s *Subject) whyNotFewer() string {
	if floor := s.Status.Decision.Replicas; s.Status.HPA != "" && s.Replicas > floor {
		return fmt.Sprintf("HPA %s keeps %d, and Tidetable asks only for %d", s.Status.HPA, s.Replicas, floor)
	}
	switch d := s.Status.Decision; d.Reason {
	case decide.AtMinimum:
		return fmt.Sprintf("it is at the minimum of %d", d.Min)
	case decide.ScaleUpLimit, decide.AtMaximum, decide.AtCeiling:
		return "more is wanted than it has"
	}
	return s.Outcome()
}

// Auto says what an automatic target has chosen. It is empty for a fixed one.
func (s *Subject) Auto() string {
	if !s.Policy.Settings.IsAuto() {
		return ""
	}
	if inForce := s.Policy.Schedule; inForce != nil && !inForce.Expired(s.Now) {
		if target, _ := inForce.Target(s.Policy.Settings.AutoTarget()); target.Auto != nil {
			return target.Choice()
		}
	}
	return "no headroom has been chosen from a trusted forecast, so " + s.Policy.Settings.AutoTarget() + " has a fixed target for now"
}

// Guarded returns the automatic target of the schedule in force, which has what was learnt of a guard or a backlog.
func (s *Subject) Guarded() (target schedule.Target) {
	if inForce := s.Policy.Schedule; inForce != nil {
		target, _ = inForce.Target(s.Policy.Settings.AutoTarget())
	}
	return target
}
