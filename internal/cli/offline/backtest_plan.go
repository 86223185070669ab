package offline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/guardchart"
	"github.com/tidetable/tidetable/internal/draw/report"
	"github.com/tidetable/tidetable/schedule"
)

// verdict is the one thing that is said of a workload.
func (s *study) verdict() string {
	p := s.Proposal
	today := map[backtest.Policy]string{
		backtest.Static: fmt.Sprintf("its fixed count of %d", s.scenario.Settings.DefaultReplicas), backtest.HPA: "its HPA", backtest.Tidetable: "today's settings",
	}[s.today.Today]
	text := map[gain]string{
		saves:        fmt.Sprintf("The plan reserves %.0f%% less than %s, and keeps the service.", 100*p.SavingShare, today),
		servesBetter: fmt.Sprintf("The plan serves more than %s.", today),
		noGain:       fmt.Sprintf("No plan does better than %s.", today),
		staysShort:   "No plan mends that.",
		leftOut:      "It gets no plan, as " + p.LeftOut + ".",
	}[p.Gain]
	if p.Short != "" {
		text = "It is short today, as " + p.Short + ". " + text
	}
	return string(p.Gain) + ". " + text
}

// steps says in words what the plan changes.
func (p *proposal) steps() []string {
	steps := []string{"Opt in."}
	if len(p.Set) > 0 {
		steps[0] = "Opt in with " + strings.Join(p.Set, " and ") + "."
	}
	if strings.Contains(steps[0], "max-utilization=") {
		steps[0] += " A guard such as latency<0.25 could show that fuller pods are safe."
	}
	if p.HPATarget > 0 {
		steps = append(steps, fmt.Sprintf("Keep the HPA, and raise its CPU target to %d%%.", p.HPATarget))
	}
	for _, a := range p.Requests {
		steps = append(steps, fmt.Sprintf("Give container %s %s of %s, where it has %s.", a.Container,
			schedule.FormatRequest(a.Resource, a.Advised), a.Resource, schedule.FormatRequest(a.Resource, a.Today)))
	}
	if p.Risk != "" {
		steps = append(steps, p.Risk)
	}
	return steps
}

func (p *proposal) howToCommit() string {
	return p.Deployer + " owns it, and would undo a live edit. Add -o patch, and commit what that prints. To go back, revert the commit."
}

// rows set today against the plan.
func (s *study) rows() [][]string {
	p, today := s.Proposal, s.today.Outcome(s.today.Today).Figures
	rows := [][]string{{"Scaling", "Core-hours", "GiB-hours", "Mean pods", cmp.Or(objectiveHeading(today), "Served")}}
	if p.Rival.Cost != nil {
		rows[0] = append(rows[0], "Cost")
	}
	add := func(name string, f backtest.Figures, side score.Side) {
		row := []string{name, money.Amount(side.CoreHours), money.Amount(side.GiBHours), fmt.Sprintf("%.1f", f.MeanPods), money.Served(1 - f.Missed())}
		if side.Cost != nil {
			row = append(row, money.Cost(*side.Cost))
		}
		rows = append(rows, row)
	}
	add("today", today, p.Rival)
	if p.Gain != leftOut {
		add("the plan", p.replay.Outcome(backtest.Tidetable).Figures, p.Tidetable)
	}
	return rows
}

func (s *study) planText() string {
	p := s.Proposal
	text := term.Fill("", s.Name+": "+s.verdict()) + "\n" + term.Table(s.rows())
	notes := s.Notes
	if p.Gain != leftOut {
		notes = append([]string{"The replay is of " + summary(p.replay, p.scenario.Settings)}, notes...)
	}
	switch {
	case !p.isAdvised():
	case p.Deployer != "":
		text += term.Listed("The plan", p.steps()) + "\n" + term.Fill("", p.howToCommit())
	default:
		text += term.Listed("The plan", p.steps()) + "\nTo apply it:\n" + strings.Join(p.Commands, "\n") + "\n\nTo go back:\n" + strings.Join(p.WayBack, "\n") + "\n"
	}
	return text + term.Listed("Notes", notes)
}

// writePlans prints the patches of those that gain.
func writePlans(env term.Env, studies ...*study) error {
	var patches []patch
	for _, s := range studies {
		if s.Proposal == nil {
			continue
		}
		patches = append(patches, s.Proposal.patches...)
		if len(studies) == 1 || s.Proposal.Short != "" {
			fmt.Fprint(env.Err, term.Printable(term.Fill("", s.Name+": "+s.verdict())))
		}
	}
	return writePatches(env, patches)
}

// planSection draws today and the plan.
func (s *study) planSection(rowHeight float64) report.Section {
	p, rows := s.Proposal, s.rows()
	section := report.Section{
		Callout: s.verdict(), Good: p.isAdvised(), Table: &report.Table{Header: rows[0], Rows: rows[1:]},
		Figure: &chart.Figure{RowHeight: rowHeight}, Description: "Demand and Ready pods, today and under the plan.",
	}
	draw := func(heading string, r *backtest.Result, policy backtest.Policy) {
		panel := s.panels(r, r.From, r.To, policy)[0]
		panel.Heading = heading + ", " + panel.Heading
		section.Figure.Rows = append(section.Figure.Rows, []chart.Panel{panel})
	}
	draw("Today", s.today, s.today.Today)
	if p.Gain != leftOut {
		draw("The plan", p.replay, backtest.Tidetable)
	}
	if !p.isAdvised() {
		return section
	}
	for _, step := range p.steps() {
		section.Items = append(section.Items, report.Item{Text: step})
	}
	for _, command := range p.Commands {
		section.Items = append(section.Items, report.Item{Code: command})
	}
	for _, command := range p.WayBack {
		section.Items = append(section.Items, report.Item{Code: command, Text: "This goes back."})
	}
	if p.Deployer != "" {
		section.Items = append(section.Items, report.Item{Text: p.howToCommit()})
	}
	return section
}

func (s *study) planPage() report.Page {
	p, page := s.Proposal, report.Page{Title: "Backtest of " + s.Name, Sections: []report.Section{s.planSection(0)}}
	if p.Gain != leftOut {
		page.Subtitle, page.Sections = summary(p.replay, p.scenario.Settings), append(page.Sections, s.forecastSection(p.replay))
	}
	page.Sections = slices.Concat(page.Sections, guardchart.Sections(s.guarded(), s.scenario.Settings.Guard), s.closingSections())
	return page
}
