package offline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

// writeOne prints the result first, so that a file that cannot be written does not lose it.
func (f *backtestFlags) writeOne(env term.Env, s *study) error {
	var err error
	switch {
	case f.output == "json":
		err = term.WriteJSON(env.Out, s)
	case f.output == "patch":
		err = writePlans(env, s)
	case s.today != nil:
		_, err = io.WriteString(env.Out, term.Printable(s.planText()))
	default:
		_, err = io.WriteString(env.Out, term.Printable(s.text()))
	}
	return errors.Join(err, term.SaveAs(f.timeline, s.writeTimeline), term.SaveAs(f.report, s.writeReport))
}

// text is for a file.
func (s *study) text() string {
	var b strings.Builder
	if s.Proposal != nil {
		b.WriteString(term.Fill("", s.priceSentence()) + "\n")
	}
	b.WriteString(term.Fill("", s.Name+": "+summary(s.Result, s.scenario.Settings)))
	b.WriteString("\n" + s.table() + "\n" + term.Fill("", s.Verdict.Text))
	if len(s.Advice) > 0 {
		b.WriteString("\nRecommended:\n")
	}
	for _, advice := range s.Advice {
		if advice.Set != "" {
			advice.Text = advice.Set + ". " + advice.Text
		}
		b.WriteString(term.Fill("- ", advice.Text))
	}
	return b.String() + term.Listed("Notes", s.Notes)
}

func (s *study) priceSentence() string {
	return money.Sentence(s.Proposal.Comparison, true, "an HPA at the same target")
}

func summary(r *backtest.Result, set settings.Settings) string {
	text := fmt.Sprintf("%s up to %s, at %s. Pods take %s to start. The forecast was trusted %.0f%% of the time.",
		calendar.Brief(r.To.Sub(r.From)), r.To.In(set.Zone).Format("2 Jan 2006 15:04 MST"),
		backtest.TargetsText(set.Targets), r.TimeToStart, 100*r.Trusted)
	if r.Asleep > 0 {
		text += fmt.Sprintf(" A window lets it sleep %.0f%% of the time, and the %s pod-hours of demand in that are not scored.", 100*r.Asleep, backtest.Amount(r.Forgone))
	}
	if r.Gaps >= 0.005 {
		text += fmt.Sprintf(" Gaps make up %.0f%% of the span, and are not scored.", 100*r.Gaps)
	}
	return text
}

// outcomeHeader has the guard or the backlog in place of the minutes short, since both would not fit a terminal.
func (s *study) outcomeHeader() []string {
	return []string{"Policy", "Pod-hours", "Mean pods", "Unserved", cmp.Or(objectiveHeading(s.Outcomes[0].Figures), "Minutes short"), "Scale changes"}
}

// objectiveHeading is "" where there is no guard and no backlog.
func objectiveHeading(f backtest.Figures) string {
	switch {
	case f.GuardMet != nil:
		return "Guard met"
	case f.StartedInTime != nil:
		return "In time"
	}
	return ""
}

func (s *study) outcomeRows() (rows [][]string) {
	for _, o := range s.Outcomes {
		service := backtest.Amount(o.MinutesShort)
		if kept := cmp.Or(o.GuardMet, o.StartedInTime); kept != nil {
			service = money.Served(*kept)
		}
		rows = append(rows, []string{string(o.Policy), backtest.Amount(o.PodHours), fmt.Sprintf("%.1f", o.MeanPods),
			backtest.Percent(o.Unserved), service, strconv.Itoa(o.Changes)})
	}
	if !s.SameCost.Dearer {
		rows = append(rows, []string{"hpa at same cost", rows[0][1], rows[0][2], backtest.Percent(s.SameCost.Unserved), "", ""})
	}
	return rows
}

func (s *study) table() string {
	format := func(row []string) string {
		return strings.TrimSpace(fmt.Sprintf("%-16s %10s %10s %9s %14s %14s", row[0], row[1], row[2], row[3], row[4], row[5])) + "\n"
	}
	table := strings.ToUpper(format(s.outcomeHeader()))
	for _, row := range s.outcomeRows() {
		table += format(row)
	}
	return table
}

func (s *study) writeTimeline(out io.Writer) error {
	fmt.Fprintln(out, "timestamp,policy,demand,replicas,ready")
	for tick, load := range s.Demand {
		at, demand := s.At(tick).Format(time.RFC3339), ""
		if !math.IsNaN(load) {
			demand = strconv.FormatFloat(load, 'f', 4, 64)
		}
		for _, o := range s.Outcomes {
			if _, err := fmt.Fprintf(out, "%s,%s,%s,%d,%d\n", at, o.Policy, demand, o.Replicas[tick], o.Ready[tick]); err != nil {
				return err
			}
		}
	}
	return nil
}
