package decide

import (
	"cmp"
	"slices"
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

	Restored   Reason = "Restored"
	Contested  Reason = "Contested"
	HandedBack Reason = "HandedBack"
)

var meanings = map[Reason]string{
	NotOptedIn:         "it is not opted in",
	LeftOut:            "the opt-in leaves it out, so it has the count that its owner gave it",
	LeftToFlagger:      "it is a Flagger canary, whose count a promotion may copy, so its settings scale the primary and never this",
	Observing:          "mode is observe, so nothing is changed",
	TemplateOnly:       "a Rollout takes its pod template from it, so that Rollout is to be scaled and this never",
	LeftToKEDA:         "a KEDA ScaledObject targets it and has no HPA, as while it is paused, so nothing is changed",
	ScaledToZero:       "it was scaled to 0 by hand, and stays there until it is scaled up",
	Paused:             "it is paused, so nothing is changed",
	KeepsVolumes:       "a scale-down would delete its volumes (whenScaled is Delete), so the count does not fall",
	OwnedByOperator:    "an operator owns it and may have to move data first, so the count does not fall",
	Asleep:             "a window allows no pods, and a pin wakes it",
	Idle:               "no work is forecast and none waits, so it sleeps",
	AtCeiling:          "more is wanted than a window allows",
	AtMaximum:          "more is wanted than the maximum allows",
	AtMinimum:          "less is wanted than the minimum allows",
	Pinned:             "a pin sets the count",
	InvalidSetting:     "a setting is invalid, so the count does not fall",
	InvalidControl:     "a control is invalid, so the count does not fall",
	ScheduleUnreadable: "the schedule cannot be read, so the count does not fall",
	PodsFailing:        "pods are failing, so they count as no capacity, and the scale-down window is 30 minutes",
	RollingOut:         "a rollout is under way, so the scale-down window is 30 minutes",
	UsageUnknown:       "usage is missing, stale or partial, so the count does not fall",
	RequestsChanged:    "the schedule was sized for other requests or targets, so the count does not fall",
	Overloaded:         "the serving pods are throttled or over their target, so the count does not fall",
	Settling:           "a hold ended or the applier started or resumed less than one scale-down delay ago",
	ScaleDownDelay:     "this many were needed within the scale-down delay",
	ScaleDownLimit:     "scale-down-limit allows no further fall now",
	Scheduled:          "the schedule asks for this many within the lookahead",
	Window:             "a window asks for this many",
	DefaultReplicas:    "no trusted schedule is in force, so default-replicas is the floor",
	LiveUsage:          "live usage needs this many",
	WithinTolerance:    "live usage is within tolerance of its target",
	ScaleUpLimit:       "live usage needs more, and scale-up-limit allows no faster rise",
	Restored:           "an apply lowered the count, and it was put back",
	Contested:          "something else keeps reverting the count, so writes are backing off",
	HandedBack:         "Tidetable no longer scales it",
}

// Writes is false of a reason under which the count is only what would be done.
func (r Reason) Writes() bool {
	return !slices.Contains([]Reason{NotOptedIn, LeftOut, Observing, TemplateOnly, LeftToFlagger, LeftToKEDA, ScaledToZero, Paused, HandedBack}, r)
}

// ScalesAnother is true of a workload that only describes the pods of another, and so has no load or schedule of its own.
func (r Reason) ScalesAnother() bool { return r == TemplateOnly || r == LeftToFlagger }

// IsByHand is true of a reason that follows from what a person did, and not from the load.
func (r Reason) IsByHand() bool { return r == Pinned || !r.Writes() }

// Meaning explains the reason in a clause.
func (r Reason) Meaning() string { return cmp.Or(meanings[r], string(r)) }
