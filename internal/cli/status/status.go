// Package status holds the commands that show what Tidetable is doing.
package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/decide"
)

// Status returns the command status.
func Status(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "List opted-in workloads, and why each has its count",
		Long: `List opted-in workloads, and why each has its count.

REASON is Unknown while no applier decides. ERROR is the forecast's WAPE. NEXT
is the next change of the planned count, which live usage may exceed. An
OVERRIDE that ends in ? has not been taken up by the applier. Under an HPA,
REASON explains the floor, and the HPA may run more.`,
		Example: term.Examples(env, "Every namespace", "status -A", "With the terms of each decision", "status -l team=shop -o wide"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := flags.Inspect(cmd.Context(), env)
			if err != nil {
				return err
			}
			var rows []statusRow
			err = in.EachSubject(cmd.Context(), args, func(s *inspect.Subject) {
				if len(args) > 0 || s.Managed() || s.Policy.Settings.LeftOut.Cause != "" {
					rows = append(rows, newStatusRow(s, &flags, output.Format == "wide"))
				}
			})
			slices.SortFunc(rows, func(a, b statusRow) int {
				return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
			})
			if len(rows) == 0 && err != nil {
				return err
			}
			table := func() string { return statusTable(rows, flags.AllNamespaces, output.Format == "wide") }
			err = errors.Join(err, term.PrintResult(env.Out, output, term.ListOf(rows), table))
			warnOfStatus(in, rows, env.Now())
			return err
		},
		ValidArgsFunction: flags.CompleteNames,
	}
	flags.Register(cmd)
	flags.RegisterMany(cmd)
	output.Register(cmd, "wide")
	return cmd
}

type statusRow struct {
	inspect.Summary
	cells []string
	// leftOut says why, and how to opt it in.
	leftOut string
}

var (
	statusHeader = []string{"NAME", "READY", "REASON", "TRUSTED", "ERROR", "NEXT", "OVERRIDE"}
	wideHeader   = []string{"PLANNED", "LIVE", "WINDOW", "MIN", "MAX", "HOLD", "HPA", "REVISION", "PLAN-AGE", "NEXT-AT", "PROBLEMS"}
)

func newStatusRow(s *inspect.Subject, flags *kube.Flags, wide bool) statusRow {
	sum := s.Summary()
	trusted, wape, revision, age, next, nextAt := "-", "-", "-", "-", "-", "-"
	if r := sum.Schedule; r != nil {
		trusted, wape, revision, age = trustCell(*r), errorCell(*r), fmt.Sprint(r.Revision), inspect.Between(r.PlannedAt, s.Now)
	}
	if n := sum.Next; n != nil {
		next, nextAt = fmt.Sprintf("%d in %s", n.Replicas, inspect.Between(s.Now, n.At)), s.Clock(n.At)
	}
	var overrides, problems []string
	for _, o := range sum.Overrides {
		if o.State == inspect.Pending {
			o.Brief += "?"
		}
		overrides = append(overrides, o.Brief)
	}
	cells := []string{s.Arg(), fmt.Sprintf("%d/%d", sum.Ready, sum.Replicas), reasonCell(sum), trusted, wape, next, cmp.Or(strings.Join(overrides, ", "), "-")}
	var leftOut string
	if cause, fix := s.LeftOut(); cause != "" {
		leftOut = "\n" + term.Fill("", s.Arg()+" "+cause+".") + "  fix: " + flags.FixInSameCluster(fix) + "\n"
	}
	if !wide {
		return statusRow{sum, cells, leftOut}
	}
	for _, p := range sum.Problems {
		problems = append(problems, string(p.Code))
	}
	d := sum.Decision
	if !s.Decided() {
		d = decide.Decision{}
	}
	return statusRow{sum, append(cells, term.CountOrDash(d.Planned), term.CountOrDash(d.Live), term.CountOrDash(d.Window), term.CountOrDash(d.Min), term.CountOrDash(d.Max),
		cmp.Or(string(d.Hold), "-"), cmp.Or(sum.HPA, "-"), revision, age, nextAt, cmp.Or(strings.Join(slices.Compact(problems), ","), "-")), leftOut}
}

// reasonCell adds the decided count where that is not the one that runs.
func reasonCell(sum inspect.Summary) string {
	switch count := sum.Decision.Replicas; {
	case sum.Reason == decide.Observing && sum.HPA != "":
		return fmt.Sprintf("%s (floor would be %d)", sum.Reason, count)
	case sum.Reason == decide.Observing:
		return fmt.Sprintf("%s (would run %d)", sum.Reason, count)
	case sum.Reason != inspect.NoDecision && sum.HPA != "" && sum.Decision.Write && count != sum.Replicas:
		return fmt.Sprintf("%s (floor %d)", sum.Reason, count)
	}
	return string(sum.Reason)
}

func trustCell(r inspect.Revision) string {
	switch {
	case r.Expired:
		return "expired"
	case r.Trusted:
		return "yes"
	}
	return "no"
}

func errorCell(r inspect.Revision) string {
	if r.Model == "" {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*r.WAPE)
}

func statusTable(rows []statusRow, namespaces, wide bool) string {
	if len(rows) == 0 {
		return ""
	}
	table := [][]string{append([]string{"NAMESPACE"}, statusHeader...)}
	if wide {
		table[0] = append(table[0], wideHeader...)
	}
	for _, row := range rows {
		table = append(table, append([]string{row.Namespace}, row.cells...))
	}
	for i := range table {
		if !namespaces {
			table[i] = table[i][1:]
		}
	}
	var leftOut string
	for _, row := range rows {
		leftOut += row.leftOut
	}
	return term.Aligned(table) + leftOut
}

func warnOfStatus(in *kube.Inspector, rows []statusRow, now time.Time) {
	var absent []inspect.Applier
	var undecided, troubled []statusRow
	for _, row := range rows {
		if row.Applier.State == inspect.Absent && !slices.Contains(absent, row.Applier) {
			absent = append(absent, row.Applier)
		}
		if row.Reason == inspect.NoDecision {
			undecided = append(undecided, row)
		}
		if len(row.Problems) > 0 {
			troubled = append(troubled, row)
		}
	}
	switch {
	case len(rows) == 0:
		in.SayNoneFound("opted-in workloads")
	case len(absent) > 0:
		for _, applier := range absent {
			term.Warn(in.Env, fmt.Sprintf("%s, so nothing is being scaled; run %s", applier.Absence(now), in.DoctorHint()))
		}
	case len(troubled) > 0:
		term.Warn(in.Env, fmt.Sprintf("problems with %s; run %s", someNames(troubled), in.DoctorHint()))
	case len(undecided) > 0:
		term.Warn(in.Env, fmt.Sprintf("no applier has decided for %s; run %s", someNames(undecided), in.DoctorHint()))
	}
}

func someNames(rows []statusRow) string {
	var names []string
	for _, row := range rows[:min(len(rows), 3)] {
		names = append(names, row.cells[0])
	}
	if len(rows) > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(rows)-len(names))
	}
	return strings.Join(names, ", ")
}
