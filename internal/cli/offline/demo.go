// Package offline holds the commands that need nothing installed.
package offline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/draw/chart"
)

const (
	demoRequest = 0.5
	demoRows    = 7
	// demoPlannedAt is shortly before the morning's rise.
	demoPlannedAt = 8*time.Hour + 30*time.Minute
)

// Demo returns the command demo.
func Demo(env term.Env) *cobra.Command {
	var path string
	var pairs []string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Plan and follow a synthetic load, with no cluster",
		Long: `Run the real planner and deciding code on a day of synthetic load, beside a
simulated HPA. It prints the schedule and the comparison, and draws a chart.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), env, path, pairs) },
	}
	cmd.Flags().StringVar(&path, "chart", "tidetable-demo.png", "the `file` to draw the chart in, ending in .png or .svg")
	cmd.Flags().StringArrayVar(&pairs, "set", nil, "a setting as `key=value`, such as targets=cpu=auto")
	return cmd
}

func runDemo(ctx context.Context, env term.Env, path string, pairs []string) error {
	format := strings.ToLower(filepath.Ext(path))
	if format != ".png" && format != ".svg" {
		return fmt.Errorf("--chart is %q: end it in .png or .svg", path)
	}
	s, err := settings.FromPairs(append([]string{"application-time-to-start=3m", "default-replicas=20"}, pairs...))
	if err != nil {
		return err
	}
	if len(s.Targets) != 1 || s.Targets[0].Name != settings.CPU {
		return errors.New("--set targets: the demo's load is CPU alone; give such as cpu=auto or cpu=80%")
	}
	demo := &study{scenario: backtest.Scenario{Settings: s, Last: 24 * time.Hour, Measures: []backtest.Measure{
		{Name: settings.CPU, Samples: demoLoad(), Request: demoRequest, Limit: assumedLimit * demoRequest},
	}}}
	plan, err := demo.scenario.Plan(demoDay.Add(demoPlannedAt))
	if err != nil {
		return err
	}
	plan.Revision = 1
	fmt.Fprint(env.Out, term.Fill("", "This load is synthetic: an invented shop with three daily surges, and pods that take "+
		calendar.Brief(s.Lookahead(0))+" to start. From 17 days of it, the planner writes this schedule:"))
	fmt.Fprintf(env.Out, "\n%s\nThat whole day, replayed with simulated pods:\n\n", excerpt(plan.Text(), len(plan.Changes())))
	if demo.Result, err = backtest.Run(ctx, demo.scenario, nil); err != nil {
		return err
	}
	fmt.Fprintf(env.Out, "%s\n%s", demo.table(), term.Fill("", demo.Verdict.Text))

	figure := demoFigure(demo)
	write := figure.WritePNG
	if format == ".svg" {
		write = figure.WriteSVG
	}
	if err := term.SaveAs(path, write); err != nil {
		return fmt.Errorf("%w; name another place with --chart", err)
	}
	if len(pairs) == 0 {
		fmt.Fprintf(env.Out, "To have the headroom chosen for you: %s demo --set targets=cpu=auto\n", env.Program)
	}
	fmt.Fprintf(env.Out, "The chart is in %s. Try your own load: %s backtest --help\n", path, env.Program)
	return nil
}

// excerpt cuts a timetable off after its first rows.
func excerpt(text string, changes int) string {
	head, table, _ := strings.Cut(text, "\n\n")
	rows := strings.SplitAfter(table, "\n")
	if changes <= demoRows {
		return text
	}
	return fmt.Sprintf("%s\n\n%s(%d more changes)\n", head, strings.Join(rows[:1+demoRows], ""), changes-demoRows)
}

func demoFigure(demo *study) chart.Figure {
	panels := demo.panels(demo.Result, demo.From, demo.To, backtest.HPA, backtest.Tidetable)
	closeUps := demo.panels(demo.Result, demoDay.Add(8*time.Hour+45*time.Minute), demoDay.Add(9*time.Hour+20*time.Minute), backtest.HPA, backtest.Tidetable)
	closeUps[0].Heading, closeUps[1].Heading = "The HPA at the morning surge", "Tidetable at the morning surge"
	return chart.Figure{
		Title:    "Pods that are Ready before the load arrives",
		Subtitle: "One day of synthetic load. Pods take " + calendar.Brief(demo.TimeToStart.Duration) + " to start. The surge at 16:00 is a one-off that no history foretells.",
		Rows:     [][]chart.Panel{{panels[0], panels[1]}, {closeUps[0], closeUps[1]}},
	}
}
