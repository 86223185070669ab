package settings

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/core/settings/calendar"
)

// Keys that other code names.
const (
	KeyEnabled         = "enabled"
	KeyDefaultReplicas = "default-replicas"
	keyMinReplicas     = "min-replicas"
	keyMaxReplicas     = "max-replicas"
	keyTargets         = "targets"
	keyServiceLevel    = "service-level"
	keyMaxUtilization  = "max-utilization"
	keyGuard           = "guard"
	keyBacklog         = "backlog"
	keyMinRequests     = "min-requests"
	keyMaxRequests     = "max-requests"
	keyContainer       = "container"
	keyHolidays        = "holidays"
	keyPeriod          = "train-evaluate-period"
	KeyHistory         = "history"
	keyHorizon         = "horizon"
	keyWindows         = "windows"
	keyIgnore          = "ignore"
	keyStep            = "step"
)

// A key is one row of the table that drives parsing, validation, defaults, --set and the reference page.
type key struct {
	name string
	// initial is the default value. Where there is none, unset says what happens instead.
	initial, unset string
	meaning        string
	// set is given a trimmed value that is not empty. It may spoil its field when it fails.
	set func(s *Settings, value string) error
}

// The zone comes before the keys whose dates are read in it.
var table = []key{
	{KeyEnabled, "false", "", "`\"true\"` opts in, and nothing else is required. `\"false\"` keeps a workload out of its Namespace's opt-in.",
		func(s *Settings, v string) (err error) { s.Enabled, err = parseChoice(v, "true", "false"); return }},
	{"mode", "active", "", "`observe` plans and reports, and changes nothing.",
		func(s *Settings, v string) (err error) { s.Observe, err = parseChoice(v, "observe", "active"); return }},
	{KeyDefaultReplicas, "", "the count at opt-in, or the install's default if higher", "The floor while no forecast is trusted.",
		func(s *Settings, v string) (err error) { s.DefaultReplicas, err = ParseCount(v); return }},
	{keyMinReplicas, "", "[usually 2](workloads.md#the-default-minimum)",
		"A hard bound, once it is set. Under an HPA, the higher of this and the HPA's own applies. `0` lets it [sleep](sleep.md) while a named query shows no work.",
		(*Settings).setMinimum},
	{keyMaxReplicas, "", "the largest of 100, 4 × `default-replicas` and 4 × the count at opt-in",
		"A hard bound, at most 100,000. Unless it is set and valid, it only stops a rise. Under an HPA, the HPA's own applies.",
		func(s *Settings, v string) (err error) { s.MaxReplicas, err = ParseCount(v); return }},
	{keyTargets, "cpu=70%", "", "Up to 5 [targets](#targets), comma-separated. " +
		"One may be [`auto`](saving.md): `cpu`, or a named query with a `guard` or a `backlog`.",
		func(s *Settings, v string) (err error) { s.Targets, err = parseTargets(v); return }},
	{keyServiceLevel, "99.9%", "", "The share of a week's demand that an `auto` target must serve, from 90% to 99.999%.",
		func(s *Settings, v string) (err error) { s.ServiceLevel, err = parsePercent(v, 90, 99.999); return }},
	{keyMaxUtilization, "90%", "", "How full an `auto` target may plan a pod, from 30% to 100%. With a `backlog`, the default is 100%.",
		func(s *Settings, v string) (err error) { s.MaxUtilization, err = parsePercent(v, 30, 100); return }},
	{keyGuard, "", "none", "An [objective](saving.md#keep-a-latency-objective), as a named query, `<` or `>`, and a limit: `latency<0.25`.",
		func(s *Settings, v string) (err error) { s.Guard, err = parseGuard(v); return }},
	{keyBacklog, "", "none", "A named query of [waiting work](queues.md) and how long that may wait: `queue within 1m`. The first named target is then the arriving work.",
		func(s *Settings, v string) (err error) { s.Backlog, err = parseBacklog(v); return }},
	{"requests", "keep", "", "`auto` [applies the recommended requests](requests.md) to the pods, where the chart allows it.",
		func(s *Settings, v string) (err error) { s.Resize, err = parseChoice(v, auto, "keep"); return }},
	{keyMinRequests, "", "none", "The least that is recommended for any container, such as `cpu=100m,memory=128Mi`.",
		func(s *Settings, v string) (err error) { s.MinRequests, err = ParseRequests(v); return }},
	{keyMaxRequests, "", "none", "The most, likewise.",
		func(s *Settings, v string) (err error) { s.MaxRequests, err = ParseRequests(v); return }},
	{keyContainer, "", "all", "Measure the usage and the request of this container alone.",
		func(s *Settings, v string) (err error) { s.Container, err = parseContainer(v); return }},
	{"application-time-to-start", "auto", "", "The lookahead, up to 6h. `auto` is the 90th percentile of the time from a pod having a node to its being Ready, " +
		"plus 5 s to reach the Service, or 1m until a pod has started.",
		func(s *Settings, v string) (err error) { s.TimeToStart, err = parseDelay(v); return }},
	{"node-time-to-start", "", "unset", "How long a new node takes, up to 1h. [Placeholder pods](nodes.md) then ask for room that long before a rise.",
		func(s *Settings, v string) (err error) {
			s.NodeTimeToStart, err = parseBetween(v, 0, time.Hour)
			return
		}},
	{"scale-down-delay", "5m", "", "Scale down only to the highest need of this window, up to 6h. `auto` picks it from history.",
		func(s *Settings, v string) (err error) { s.ScaleDownDelay, err = parseDelay(v); return }},
	{"tolerance", "10%", "", "How far live usage may stray from its target before the count changes, up to 50%.",
		func(s *Settings, v string) (err error) { s.Tolerance, err = parsePercent(v, 0, 50); return }},
	{"scale-up-limit", "4,100%/15s", "", "Pods or percent per period; the larger applies. It binds live usage only.",
		func(s *Settings, v string) (err error) { s.ScaleUpLimit, err = parseLimit(v); return }},
	{"scale-down-limit", "100%/15s", "", "The same, for every scale-down but a pin's or a bound's. `disabled` allows none.",
		func(s *Settings, v string) (err error) {
			if !strings.EqualFold(v, "disabled") {
				s.ScaleDownLimit, err = parseLimit(v)
			}
			return
		}},
	{"time-zone", "UTC", "", "The IANA zone whose wall clock cycles, windows and dates follow.",
		func(s *Settings, v string) (err error) { s.Zone, err = calendar.ParseZone(v); return }},
	{keyPeriod, "", "every run of the CronJob", "How often to replan: a duration or a cron expression.",
		func(s *Settings, v string) (err error) { s.Period, err = parsePeriod(v, s.Zone); return }},
	{"confidence", "", "unset", "Trust a forecast only while its [MAPE](forecasting.md#models) is below this, such as `20%`.",
		func(s *Settings, v string) (err error) { s.Confidence, err = parsePercent(v, 0.01, 1000); return }},
	{"coverage", "95%", "", "The share of slot peaks that the upper bound aims to hold, from 50% to 99.9%.",
		func(s *Settings, v string) (err error) { s.Coverage, err = parsePercent(v, 50, 99.9); return }},
	{"seasonalities", "auto", "", "Up to 5 periods from 10s to 31d, such as `24h,168h` or `300s`.",
		func(s *Settings, v string) (err error) { s.Seasonalities, err = parseSeasonalities(v); return }},
	{KeyHistory, "28d", "", "How far back to learn from, up to 90d. Unless given, it shrinks to fit a short `step`.",
		func(s *Settings, v string) (err error) {
			s.History, err = parseBetween(v, time.Minute, 90*calendar.Day)
			return
		}},
	{keyHorizon, "48h", "", "How far ahead to plan, up to 14d. Unless given, it shrinks to fit a short `step`.",
		func(s *Settings, v string) (err error) {
			s.Horizon, err = parseBetween(v, time.Minute, 14*calendar.Day)
			return
		}},
	{keyStep, "auto", "", "The length of a slot, from 1s to 1h. `auto` follows the shortest cycle. " +
		"`history` may hold 130,000 steps, and `horizon` under 10,080.",
		func(s *Settings, v string) (err error) { s.Step, err = parseStep(v); return }},
	{"model", "auto", "", "One of the [models](forecasting.md#models).",
		func(s *Settings, v string) (err error) { s.Model, err = parseModel(v); return }},
	{keyHolidays, "", "none", "A [country](#holidays), whose public holidays are not taken for ordinary days.",
		func(s *Settings, v string) (err error) { s.Holiday, err = calendar.Holidays(v); return }},
	{keyWindows, "", "none", "Up to 50 [windows](#windows). `windows.NAME` holds more.",
		func(s *Settings, v string) error {
			more, err := calendar.ParseWindows(v, s.Zone, s.Holiday)
			s.Windows = append(s.Windows, more...)
			return err
		}},
	{keyIgnore, "", "none", "Up to 50 past [intervals](#dates-and-times) to leave out of training. `ignore.NAME` holds more.",
		func(s *Settings, v string) error {
			more, err := calendar.ParseIntervals(v, s.Zone)
			s.Ignore = append(s.Ignore, more...)
			return err
		}},
}

func keyNames() []string {
	names := make([]string, len(table))
	for i, key := range table {
		names[i] = key.name
	}
	return names
}

// Reference returns the table in Markdown.
func Reference() string {
	var b strings.Builder
	b.WriteString("| Key | Default | Meaning |\n| --- | --- | --- |\n")
	for _, key := range table {
		initial := key.unset
		if key.initial != "" {
			initial = "`" + key.initial + "`"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", key.name, initial, key.meaning)
	}
	return b.String()
}
