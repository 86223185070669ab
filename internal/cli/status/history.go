package status

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cli/kube"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/schedule"
)

// History returns the command history.
func History(env term.Env) *cobra.Command {
	var flags kube.Flags
	var output term.OutputFlag
	var revision, diff string
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List a workload's schedules, or compare two",
		Long: `List the stored revisions of a workload's schedule, or compare two.

LOW, MEAN and PEAK are the replicas that each asks for in the next 24 hours.
A revision is named by its number, by newest, or by previous: the last one that
differs materially from the newest.`,
		Example: term.Examples(env, "What a rollback would change", "history web --diff newest,previous", "Revision 7 as a timetable", "history web --revision 7"),
		Args:    kube.OneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, s, err := flags.InspectOne(cmd.Context(), env, args)
			if err != nil {
				return err
			}
			if problem := cmp.Or(s.RecordErr, s.ScheduleErr); problem != nil {
				term.Warn(env, problem.Error())
			}
			switch {
			case diff != "":
				return printDiff(env, output, s, diff)
			case revision != "":
				found, err := s.Find(revision)
				if err != nil {
					return err
				}
				return term.PrintResult(env.Out, output, found, found.Text)
			}
			history := s.History()
			if len(history) == 0 {
				fmt.Fprint(env.Err, term.Fill("", s.Key()+" has no schedule yet. The planner's next run writes one."))
			}
			return term.PrintResult(env.Out, output, term.ListOf(history), func() string { return historyTable(s, history, output.Format == "wide") })
		},
		ValidArgsFunction: flags.CompleteOneName,
	}
	flags.Register(cmd)
	output.Register(cmd, "wide")
	cmd.Flags().StringVar(&revision, "revision", "", "print this `REVISION` in full")
	cmd.Flags().StringVar(&diff, "diff", "", "compare revisions `A[,B]` from now on; B is the newest unless given")
	cmd.MarkFlagsMutuallyExclusive("revision", "diff")
	return cmd
}

func historyTable(s *inspect.Subject, history []inspect.Revision, wide bool) string {
	if len(history) == 0 {
		return ""
	}
	rows := [][]string{{"REVISION", "PLANNED", "TRUSTED", "ERROR", "LOW", "MEAN", "PEAK", "NOTE"}}
	if wide {
		rows[0] = append(rows[0], "MODEL", "WHY")
	}
	for _, r := range history {
		mean, note := "-", "-"
		if r.Peak > 0 {
			mean = fmt.Sprintf("%.1f", r.Mean)
		}
		if r.InForce {
			note = "in force"
		} else if r.Previous {
			note = "previous"
		}
		row := []string{fmt.Sprint(r.Revision), s.Clock(r.PlannedAt), trustCell(r), errorCell(r), term.CountOrDash(r.Low), mean, term.CountOrDash(r.Peak), note}
		if wide {
			row = append(row, cmp.Or(r.Model, "-"), r.Why)
		}
		rows = append(rows, row)
	}
	return term.Aligned(rows)
}

type revisionDiff struct {
	Before      inspect.Revision     `json:"before"`
	After       inspect.Revision     `json:"after"`
	Differences []inspect.Difference `json:"differences"`
}

func printDiff(env term.Env, output term.OutputFlag, s *inspect.Subject, names string) error {
	first, second, _ := strings.Cut(names, ",")
	before, err := s.Find(first)
	if err != nil {
		return err
	}
	after, err := s.Find(cmp.Or(second, "newest"))
	if err != nil {
		return err
	}
	diff := revisionDiff{s.Describe(before), s.Describe(after), inspect.Diff(before, after, s.Now)}
	// The two summaries come last, where a long table leaves them on the screen.
	return term.PrintResult(env.Out, output, diff, func() string {
		return diff.table(s) + "\n" + describeRevision(s, before) + describeRevision(s, after)
	})
}

func (d revisionDiff) table(s *inspect.Subject) string {
	if len(d.Differences) == 0 {
		return "From now on, the counts are the same wherever both have slots.\n"
	}
	rows := [][]string{{"FROM", "FOR", fmt.Sprint("REVISION ", d.Before.Revision), fmt.Sprint("REVISION ", d.After.Revision), "CHANGE"}}
	for _, span := range d.Differences {
		rows = append(rows, []string{
			s.Clock(span.From), inspect.Between(span.From, span.To), fmt.Sprint(span.Before), fmt.Sprint(span.After), fmt.Sprintf("%+d", span.After-span.Before),
		})
	}
	return term.Aligned(rows)
}

func describeRevision(s *inspect.Subject, revision *schedule.Schedule) string {
	r := s.Describe(revision)
	text := describeTrust(s, r) + "."
	if r.Peak > r.Low {
		text += fmt.Sprintf(" %d to %d replicas, %.1f on average.", r.Low, r.Peak, r.Mean)
	} else if r.Peak > 0 {
		text += fmt.Sprintf(" %s all day.", term.Counted(int(r.Peak), "replica"))
	}
	for _, target := range revision.Targets {
		text += fmt.Sprintf(" Sized for %s at %s a pod, of a request of %s.", target.Name, target.Format(target.Amount), target.Format(target.Request))
	}
	return term.Fill(fmt.Sprintf("Revision %d: ", r.Revision), text)
}

func describeTrust(s *inspect.Subject, r inspect.Revision) string {
	text := fmt.Sprintf("planned %s ago", inspect.Between(r.PlannedAt, s.Now))
	if r.Model != "" {
		text += fmt.Sprintf(", error %s", errorCell(r))
	}
	switch {
	case r.Expired:
		return text + "; expired " + s.Clock(r.End)
	case r.Trusted:
		return text + "; trusted: " + r.Why
	}
	return text + "; not trusted: " + r.Why
}
