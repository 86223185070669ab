package problem

import (
	"fmt"
	"slices"
	"strings"
)

// The codes. Kinds says what each means.
const (
	InvalidSetting        Code = "InvalidSetting"
	DoubtfulSetting       Code = "DoubtfulSetting"
	FeatureOff            Code = "FeatureOff"
	NamespaceUnread       Code = "NamespaceUnread"
	InvalidControl        Code = "InvalidControl"
	RollbackUnusable      Code = "RollbackUnusable"
	HandBackPaused        Code = "HandBackPaused"
	ScheduleUnreadable    Code = "ScheduleUnreadable"
	ScheduleExpired       Code = "ScheduleExpired"
	RequestsChanged       Code = "RequestsChanged"
	FarAboveHistory       Code = "FarAboveHistory"
	ForecastNotTrusted    Code = "ForecastNotTrusted"
	PlanFailed            Code = "PlanFailed"
	UsageUnknown          Code = "UsageUnknown"
	PrometheusUnavailable Code = "PrometheusUnavailable"
	TargetLeftOut         Code = "TargetLeftOut"
	BusierContainer       Code = "BusierContainer"
	GuardUnknown          Code = "GuardUnknown"
	GuardBroken           Code = "GuardBroken"
	GuardUnexplained      Code = "GuardUnexplained"
	Saturated             Code = "Saturated"
	Swinging              Code = "Swinging"
	AtMaximum             Code = "AtMaximum"
	CeilingUndone         Code = "CeilingUndone"
	HeldTooLong           Code = "HeldTooLong"
	KeepsVolumes          Code = "KeepsVolumes"
	OwnedByOperator       Code = "OwnedByOperator"
	TemplateOnly          Code = "TemplateOnly"
	PodsFailing           Code = "PodsFailing"
	PodsRefused           Code = "PodsRefused"
	RequestsLeftAlone     Code = "RequestsLeftAlone"
	RequestsRefused       Code = "RequestsRefused"
	RequestsReverted      Code = "RequestsReverted"
	ResizePending         Code = "ResizePending"
	PlaceholdersCapped    Code = "PlaceholdersCapped"
	AutoUnderHPA          Code = "AutoUnderHPA"
	SeveralHPAs           Code = "SeveralHPAs"
	Contested             Code = "Contested"
	OtherInstall          Code = "OtherInstall"
	WriteFailed           Code = "WriteFailed"
	ScheduleNotStored     Code = "ScheduleNotStored"
	HistoryNotStored      Code = "HistoryNotStored"
	LedgerNotStored       Code = "LedgerNotStored"
	CountKept             Code = "CountKept"
	StaysAsleep           Code = "StaysAsleep"
	SettingsUndone        Code = "SettingsUndone"
	NotReviewed           Code = "NotReviewed"
)

// A Kind is what all problems of one code have in common.
type Kind struct {
	Code     Code
	Severity Severity
	// Check is doctor's name for where it lies, and Alert is the chart's alert on it, if there is one.
	Check, Alert string
	// Fix is for a problem that has none of its own.
	Meaning, Fix string
}

// LiftRefusal is the fix for a ConfigMap that cannot be written.
const LiftRefusal = "raise the quota on ConfigMaps, or lift what else refuses it"

// AtAdmission is the Check of a problem that only the webhook can see.
const AtAdmission = "admission"

// Kinds is the table.
var Kinds = []Kind{
	{InvalidSetting, Error, "settings", "",
		"An annotation cannot be used, so the count does not fall.", "mend or remove that annotation"},
	{DoubtfulSetting, Warning, "settings", "",
		"An annotation is valid, but is unlikely to do what was meant.", "mend or remove that annotation"},
	{FeatureOff, Warning, "settings", "",
		"A setting needs a part of the chart that this install has turned off.", "turn it on in the chart, or remove the setting"},
	{NamespaceUnread, Warning, "settings", "",
		"The applier may not read the Namespace, so changes to its settings go unseen.", "grant it get on namespaces, as the chart does"},
	{InvalidControl, Error, "override", "",
		"A control cannot be used, so the count does not fall.", "write it again, or remove it"},
	{RollbackUnusable, Warning, "override", "",
		"The revision that a rollback names is gone, or was sized for other requests.", "remove the rollback to follow the newest plan"},
	{HandBackPaused, Warning, "override", "",
		"The workload has opted out, and a pause puts off its hand-back.", "resume it"},
	{ScheduleUnreadable, Error, "schedule", "",
		"The stored schedule makes no sense, so the count does not fall.", "wait for the planner's next run"},
	{ScheduleExpired, Error, "schedule", "",
		"The schedule has run out, so `default-replicas` is the floor.", "check that the planner's CronJob runs"},
	{RequestsChanged, Warning, "schedule", "",
		"The schedule was sized for other requests or targets, so the count does not fall.", "wait for the planner's next run"},
	{FarAboveHistory, Warning, "schedule", "",
		"The schedule peaks at over twice what any load so far needed.", "check it, and set max-replicas"},
	{ForecastNotTrusted, Warning, "schedule", "",
		"The forecast has lost its trust, so live usage and `default-replicas` set the count.", "wait for more history, or leave an incident out with tidetable.io/ignore"},
	{PlanFailed, Warning, "schedule", "",
		"The planner could not make a new schedule.", "look for this workload in the log of the planner's last Job"},
	{UsageUnknown, Error, "usage", "",
		"Usage is missing, stale or partial, so the count does not fall.", "check that Prometheus scrapes cAdvisor on every node, and keeps that metric"},
	{PrometheusUnavailable, Warning, "usage", "",
		"Prometheus does not answer, so live usage comes from the metrics API.", "mend Prometheus, which the next plans need"},
	{TargetLeftOut, Warning, "usage", "",
		"What a pod uses whatever the load nearly fills a target, so more pods would not help.", "raise the request or the target"},
	{BusierContainer, Warning, "usage", "",
		"Another container fills its request before the one that `container` names.", "raise that one's request, or remove the setting"},
	{GuardUnknown, Warning, "usage", "",
		"The guard's query has no value although there is traffic, so pods get no fuller.", "check that query in Prometheus"},
	{GuardBroken, Warning, "usage", "",
		"The guard is broken at a load that may explain it, so pods are added.", "if it recurs, raise service-level"},
	{Swinging, Warning, "usage", "",
		"A named target grew as soon as pods were removed, as a queue's length does.", "make the work that arrives the target, and this query the backlog"},
	{Saturated, Warning, "usage", "",
		"Work waits, and the last rise finished no more of it.", "look for what the pods share, such as too few partitions or a slow database"},
	{GuardUnexplained, Warning, "usage", "",
		"The guard is broken at a load at which it has held, or more pods did not help. No pods are added.", "look for another cause, such as a slow dependency"},
	{AtMaximum, Warning, "bounds", "",
		"More replicas are wanted than the maximum allows, now or in a coming window.", "raise the maximum"},
	{CeilingUndone, Warning, "bounds", "",
		"A ceiling or a pin cannot hold the count down.", "lower the HPA's maxReplicas, or remove the window"},
	{HeldTooLong, Warning, "bounds", "TidetableHeldTooLong",
		"A hold has lasted for over 30 minutes.", "mend the cause, or pin a count"},
	{KeepsVolumes, Warning, "kind", "",
		"Fewer pods would do, but a scale-down would delete volumes.", "lower it by hand when that is safe"},
	{OwnedByOperator, Warning, "kind", "",
		"Fewer pods would do, but an operator may have to move data first.", "lower it by hand when that is safe"},
	{TemplateOnly, Warning, "kind", "",
		"The annotated Deployment only lends its template to a Rollout.", "move its annotations to the Rollout"},
	{PodsFailing, Warning, "pods", "",
		"Pods have crashed, lost their readiness or never started.", "see kubectl describe pod"},
	{PodsRefused, Error, "pods", "TidetableWritesRefused",
		"The API server will not create its pods.", "raise the quota, or lift what else refuses them"},
	{RequestsLeftAlone, Warning, "requests", "",
		"`requests: auto` may not change one of the requests.", "commit what rightsize advises"},
	{RequestsRefused, Warning, "requests", "",
		"The API server refuses a size, so it is not used.", "raise the quota, or keep within the policy with min-requests and max-requests"},
	{RequestsReverted, Warning, "requests", "",
		"A size did harm or kept pods from running, and was taken back.", "set min-requests or max-requests if it recurs"},
	{ResizePending, Warning, "requests", "",
		"A running pod cannot take its new size, for lack of room or of in-place resizing.", "delete that pod, or restart the workload"},
	{PlaceholdersCapped, Warning, "pods", "",
		"A rise gets fewer placeholders than it has pods.", "have the chart's placeholders.limits raised"},
	{AutoUnderHPA, Warning, "neighbours", "",
		"The HPA's CPU target is below what `cpu=auto` could run at, so nothing is saved.", "raise that target as far as a guard or backtest shows to be safe"},
	{SeveralHPAs, Warning, "neighbours", "",
		"Two HPAs scale the workload, and only the first one's minimum is moved.", "delete one"},
	{Contested, Error, "neighbours", "",
		"Something keeps reverting the count or the minimum, so writes back off.", "stop it from setting that field"},
	{OtherInstall, Warning, "neighbours", "TidetableTwoInstalls",
		"Two installs serve the workload, and one stands aside.", "uninstall one, or give each its own namespaces in the chart's values"},
	{WriteFailed, Error, "applier", "TidetableWritesRefused",
		"A write of a count, a minimum, a size, a mark or placeholders was refused.", "grant the applier the chart's rights, or lift what else refuses it"},
	{ScheduleNotStored, Error, "configmap", "TidetableWritesRefused",
		"The workload's ConfigMap cannot be written, so it does not sleep and takes no control.", LiftRefusal},
	{HistoryNotStored, Warning, "configmap", "TidetableWritesRefused",
		"History cannot be cached, so forecasts reach back only as far as Prometheus does.", LiftRefusal},
	{LedgerNotStored, Warning, "configmap", "TidetableWritesRefused",
		"The ledger cannot be written, so `report` will lack this time.", LiftRefusal},
	{CountKept, Warning, AtAdmission, "",
		"An apply would have changed a count or a minimum that Tidetable sets, and the webhook kept it.", "leave replicas out of manifests, and use kubectl scale to scale by hand"},
	{StaysAsleep, Warning, AtAdmission, "",
		"A sleeping workload was scaled by hand, which Tidetable undoes.", "use a pin to keep it awake"},
	{SettingsUndone, Warning, AtAdmission, "",
		"The settings changed along with the pod template, as they do in a rollout undo.", "put back those in the last ReplicaSet's annotations"},
	{NotReviewed, Warning, AtAdmission, "",
		"The webhook could not review an object, and admitted it unchanged.", "apply it again if its count is wrong"},
}

// IsKnown is false of another release's code, and of text that was written by hand.
func (c Code) IsKnown() bool { return c.Kind().Meaning != "" }

// Kind returns the code's row. Another release's code is taken for a Warning.
func (c Code) Kind() Kind {
	if i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Code == c }); i >= 0 {
		return Kinds[i]
	}
	return Kind{Code: c, Severity: Warning, Check: "applier", Fix: "see the workload's Events"}
}

// Reference returns the table in Markdown.
func Reference() string {
	var b strings.Builder
	b.WriteString("| Problem | Severity | Meaning | Usual fix |\n| --- | --- | --- | --- |\n")
	for _, k := range Kinds {
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s%s. |\n", k.Code, k.Severity, k.Meaning, strings.ToUpper(k.Fix[:1]), k.Fix[1:])
	}
	return b.String()
}
