package offline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/draw/report"
)

// A fleet is the studies of many workloads. Those that were skipped have no Proposal.
type fleet struct {
	studies []*study
	prices  score.Prices
}

// putShortFirst has the worst served on top.
func (f fleet) putShortFirst() {
	served := func(s *study) float64 {
		if s.Proposal == nil || s.Proposal.Short == "" {
			return 2
		}
		return s.Proposal.Rival.Served
	}
	slices.SortStableFunc(f.studies, func(a, b *study) int { return cmp.Compare(served(a), served(b)) })
}

// total adds up the workloads that were replayed, or only those that gain.
func (f fleet) total(gainers bool) (c score.Comparison, count int) {
	var today, ours score.Service
	for _, s := range f.studies {
		if p := s.Proposal; p != nil && (!gainers || p.isAdvised()) {
			today, ours, count = today.Plus(p.Rival.Service), ours.Plus(p.Tidetable.Service), count+1
		}
	}
	return score.Compare(today, ours, f.prices), count
}

func (f fleet) headline() string {
	total, count := f.total(false)
	if count == 0 {
		return ""
	}
	var longest, shortest time.Duration
	var end time.Time
	for _, s := range f.studies {
		if s.Proposal != nil {
			span := s.today.To.Sub(s.today.From)
			longest, shortest, end = max(longest, span), min(cmp.Or(shortest, span), span), s.today.To
		}
	}
	text := fmt.Sprintf("In a replay of %s over the %s up to %s, %s", term.Counted(count, "workload"), calendar.Brief(longest),
		end.UTC().Format("2 Jan 2006 15:04 MST"), money.Sentence(total, true, "today"))
	if shortest < longest {
		text += fmt.Sprintf(" Some have history for as little as %s of that.", calendar.Brief(shortest))
	}
	if best, gainers := f.total(true); gainers < count && gainers > 0 {
		text += fmt.Sprintf(" Changing only the %d that gain saves %s.", gainers, money.Saved(best))
	}
	return text
}

// rows set today against the plan, in a column each.
func (f fleet) rows() [][]string {
	header := []string{"Workload", "Result", "Core-hours", "Plan", "Saved", "Served", "Plan"}
	if f.prices.Given() {
		header = []string{"Workload", "Result", "Core-hours", "Plan", "Cost", "Saved", "Served", "Plan"}
	}
	row := func(name string, result gain, c score.Comparison) []string {
		cells := []string{name, string(result), money.Amount(c.Rival.CoreHours), money.Amount(c.Tidetable.CoreHours)}
		if c.Rival.Cost != nil {
			cells = append(cells, money.Cost(*c.Rival.Cost))
		}
		return append(cells, money.Saved(c), money.Served(c.Rival.Served), money.Served(c.Tidetable.Served))
	}
	rows := [][]string{header}
	for _, s := range f.studies {
		if s.Proposal == nil {
			rows = append(rows, append([]string{s.Name, "Skipped"}, make([]string, len(header)-2)...))
		} else {
			rows = append(rows, row(s.Name, s.Proposal.Gain, s.Proposal.Comparison))
		}
	}
	total, _ := f.total(false)
	return append(rows, row("TOTAL", "", total))
}

func (f fleet) text(forOne string) string {
	table := term.Table(f.rows())
	if f.headline() == "" {
		return table
	}
	var short, left []string
	var commands string
	for _, s := range f.studies {
		p := s.Proposal
		if p == nil {
			continue
		}
		if p.Short != "" {
			short = append(short, s.Name+": "+p.Short+".")
		}
		switch {
		case p.LeftOut != "":
			left = append(left, s.Name+": "+p.LeftOut+".")
		case p.Deployer != "":
			commands += fmt.Sprintf("# %s: %s owns it, so commit what -o patch prints.\n", s.Name, p.Deployer)
		case p.isAdvised():
			commands += strings.Join(p.Commands, "\n") + "\n"
		}
	}
	if commands != "" {
		commands = "\nTo apply the plans that gain:\n" + commands
	}
	return fmt.Sprintf("%s\n%s%s%s%s\nFor one in full, with its way back:\n%s\n",
		term.Fill("", f.headline()), table, term.Listed("Short today", short), term.Listed("Left out, unless you name them", left), commands, forOne)
}

func (f fleet) page() report.Page {
	rows := f.rows()
	total, _ := f.total(false)
	overview := &report.Table{Header: rows[0], Rows: rows[1 : len(rows)-1], Total: rows[len(rows)-1]}
	sections := []report.Section{{Callout: f.headline(), Good: total.SavingShare > 0, Table: overview}}
	for _, s := range f.studies {
		if s.Proposal == nil {
			sections = append(sections, report.Section{Heading: s.Name, Callout: "Skipped: " + s.Error})
			continue
		}
		section := s.planSection(130)
		section.Heading, section.Paragraphs = s.Name, s.Notes
		sections = append(sections, section)
	}
	return report.Page{Title: "Backtest of " + term.Counted(len(f.studies), "workload"), Sections: append(sections, backtestMethod)}
}
