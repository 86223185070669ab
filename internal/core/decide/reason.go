package decide

import (
	"cmp"
	"fmt"
	"strings"
)

// A Reason is why a count is what it is. Events, metrics and the CLI all print the same ones.
type Reason string

// The reasons, by precedence.
const (
	NotOptedIn    Reason = "NotOptedIn"
	LeftOut       Reason = "LeftOut"
	Observing     Reason = "Observing"
	TemplateOnly  Reason = "TemplateOnly"
	LeftToFlagger Reason = "LeftToFlagger"
	LeftToKEDA    Reason = "LeftToKEDA"
	ScaledToZero  Reason = "ScaledToZero"
	Paused        Reason = "Paused"

	KeepsVolumes    Reason = "KeepsVolumes"
	OwnedByOperator Reason = "OwnedByOperator"

	Asleep    Reason = "Asleep"
	Idle      Reason = "Idle"
	AtMaximum Reason = "AtMaximum"
	AtMinimum Reason = "AtMinimum"
	Pinned    Reason = "Pinned"
	AtCeiling Reason = "AtCeiling"

	InvalidSetting     Reason = "InvalidSetting"
	InvalidControl     Reason = "InvalidControl"
	ScheduleUnreadable Reason = "ScheduleUnreadable"
	PodsFailing        Reason = "PodsFailing"
	RollingOut         Reason = "RollingOut"
	UsageUnknown       Reason = "UsageUnknown"
	RequestsChanged    Reason = "RequestsChanged"
	Overloaded         Reason = "Overloaded"
	Settling           Reason = "Settling"

	ScaleDownDelay Reason = "ScaleDownDelay"
	ScaleDownLimit Reason = "ScaleDownLimit"

	Scheduled       Reason = "Scheduled"
	Window          Reason = "Window"
	DefaultReplicas Reason = "DefaultReplicas"
	LiveUsage       Reason = "LiveUsage"
	WithinTolerance Reason = "WithinTolerance"
	ScaleUpLimit    Reason = "ScaleUpLimit"
	Saturated       Reason = "Saturated"
	Swinging        Reason = "Swinging"

	Restored   Reason = "Restored"
	Contested  Reason = "Contested"
	HandedBack Reason = "HandedBack"
)

// A trait is something that several reasons have in common.
type trait uint8

const (
	writesNothing trait = 1 << iota
	scalesAnother
	holdsUp
	routine
	clips
	fixes
)

type reasonRow struct {
	reason  Reason
	traits  trait
	meaning string
}

var reasons = []reasonRow{
	{NotOptedIn, writesNothing, "it is not opted in"},
	{LeftOut, writesNothing | fixes, "the opt-in leaves it out, so it has the count that its owner gave it"},
	{Observing, writesNothing, "mode is observe, so nothing is changed"},
	{TemplateOnly, writesNothing | scalesAnother | fixes, "a Rollout takes its pod template from it, so that Rollout is to be scaled and this never"},
	{LeftToFlagger, writesNothing | scalesAnother | fixes, "it is a Flagger canary, whose count a promotion may copy, so its settings scale the primary and never this"},
	{LeftToKEDA, writesNothing | fixes, "a KEDA ScaledObject targets it and has no HPA, as while it is paused, so nothing is changed"},
	{ScaledToZero, writesNothing | fixes, "it was scaled to 0 by hand, and stays there until it is scaled up"},
	{Paused, writesNothing, "it is paused, so nothing is changed"},
	{KeepsVolumes, holdsUp, "a scale-down would delete its volumes (whenScaled is Delete), so the count does not fall"},
	{OwnedByOperator, holdsUp, "an operator owns it and may have to move data first, so the count does not fall"},
	{Asleep, fixes, "a window allows no pods, and a pin wakes it"},
	{Idle, fixes, "no work is forecast and none waits, so it sleeps"},
	{AtMaximum, clips, "more is wanted than the maximum allows"},
	{AtMinimum, routine, "less is wanted than the minimum allows"},
	{Pinned, clips | fixes, "a pin sets the count"},
	{AtCeiling, clips, "more is wanted than a window allows"},
	{InvalidSetting, holdsUp, "a setting is invalid, so the count does not fall"},
	{InvalidControl, holdsUp, "a control is invalid, so the count does not fall"},
	{ScheduleUnreadable, holdsUp, "the schedule cannot be read, so the count does not fall"},
	{PodsFailing, holdsUp | routine, "pods are failing, so they count as no capacity, and the scale-down window is 30 minutes"},
	{RollingOut, holdsUp | routine, "a rollout is under way, so the scale-down window is 30 minutes"},
	{UsageUnknown, holdsUp, "usage is missing, stale or partial, so the count does not fall"},
	{RequestsChanged, holdsUp, "the schedule was sized for other requests or targets, so the count does not fall"},
	{Overloaded, holdsUp, "the serving pods are throttled or over their target, so the count does not fall"},
	{Settling, holdsUp | routine, "a hold ended less than one scale-down delay ago"},
	{ScaleDownDelay, holdsUp | routine, "this many were needed within the scale-down delay"},
	{ScaleDownLimit, holdsUp, "scale-down-limit allows no further fall now"},
	{Scheduled, routine, "the schedule asks for this many within the lookahead"},
	{Window, 0, "a window asks for this many"},
	{DefaultReplicas, routine, "no trusted schedule is in force, so default-replicas is the floor"},
	{LiveUsage, routine, "live usage needs this many"},
	{WithinTolerance, routine, "live usage is within tolerance of its target"},
	{ScaleUpLimit, 0, "live usage needs more, and scale-up-limit allows no faster rise"},
	{Saturated, clips, "work waits, but more pods than this finished no more of it"},
	{Swinging, routine, "its target behaves as a backlog, so the count moves by steps"},
	{Restored, holdsUp, "an apply lowered the count, and it was put back"},
	{Contested, clips | fixes, "something else keeps reverting the count, so writes are backing off"},
	{HandedBack, writesNothing, "Tidetable no longer scales it"},
}

var rows = func() map[Reason]reasonRow {
	rows := map[Reason]reasonRow{}
	for _, row := range reasons {
		rows[row.reason] = row
	}
	return rows
}()

// row has no traits for another release's reason.
func (r Reason) row() reasonRow { return rows[r] }

// Meaning explains the reason in a clause.
func (r Reason) Meaning() string { return cmp.Or(r.row().meaning, string(r)) }

// Writes is false of a reason under which the count is only what would be done.
func (r Reason) Writes() bool { return r.row().traits&writesNothing == 0 }

// ScalesAnother is true of a workload that only describes the pods of another, and so has no load or schedule of its own.
func (r Reason) ScalesAnother() bool { return r.row().traits&scalesAnother != 0 }

// Holds is true of a reason that keeps a count above what is needed now.
func (r Reason) Holds() bool { return r.row().traits&holdsUp != 0 }

// IsRoutine is true of the reasons that take turns while a count stays as it is.
func (r Reason) IsRoutine() bool { return r.row().traits&routine != 0 }

// Clips is true of a reason under which the count may be less than the load needs.
func (r Reason) Clips() bool { return r.row().traits&clips != 0 }

// Fixes is true of a reason that keeps the count from both rising and falling.
func (r Reason) Fixes() bool { return r.row().traits&fixes != 0 }

// IsByHand is true of a reason that follows from what a person did, and not from the load.
func (r Reason) IsByHand() bool { return r == Pinned || !r.Writes() }

// Reference returns the reasons in Markdown.
func Reference() string {
	var b strings.Builder
	b.WriteString("| Reason | Meaning |\n| --- | --- |\n")
	for _, row := range reasons {
		fmt.Fprintf(&b, "| `%s` | %s%s. |\n", row.reason, strings.ToUpper(row.meaning[:1]), row.meaning[1:])
	}
	return b.String()
}
