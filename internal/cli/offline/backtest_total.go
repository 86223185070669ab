package offline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/report"
)

// A fleet is the studies of many workloads. Those that were skipped have no Result.
type fleet struct {
	studies []*study
	prices  score.Prices
}

// total adds up the workloads that were replayed, or only those that gain.
func (f fleet) total(gainers bool) (c score.Comparison, count int) {
	var today, ours score.Service
	for _, s := range f.studies {
		if p := s.Proposal; p != nil && (!gainers || p.Gain != noGain) {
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
		if s.Result != nil {
			span := s.To.Sub(s.From)
			longest, shortest, end = max(longest, span), min(cmp.Or(shortest, span), span), s.To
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

// rows set today against Tidetable, in a column each.
func (f fleet) rows() [][]string {
	header := []string{"Workload", "Result", "Core-hours today", "Tidetable", "Core-hours saved", "Served today", "Tidetable"}
	if f.prices.Given() {
		header = []string{"Workload", "Result", "Core-hours today", "Tidetable", "Cost today", "Money saved", "Served today", "Tidetable"}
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

func (f fleet) text(program term.Program) string {
	table := term.Table(f.rows())
	if f.headline() == "" {
		return table
	}
	var commands string
	for _, s := range f.studies {
		if s.Proposal != nil && s.Proposal.Gain != noGain {
			commands += s.Proposal.script()
		}
	}
	if commands != "" {
		commands = "\n" + term.Fill("", toApply) + "\n" + commands
	}
	return fmt.Sprintf("%s\n%s%s\nFor one in full: %s backtest KIND/NAME -n NAMESPACE\n", term.Fill("", f.headline()), table, commands, program)
}

const toApply = "These are the settings that were replayed. Where they set max-utilization, nothing shows that fuller pods would be fast enough; a guard such as latency<0.25 in its place finds that out."

// script can be pasted into a shell.
func (p *proposal) script() (text string) {
	if p.Risk != "" {
		text = "# " + p.Risk + "\n"
	}
	return text + strings.Join(p.Commands, "\n") + "\n"
}

func (f fleet) page() report.Page {
	rows := f.rows()
	total, _ := f.total(false)
	overview := &report.Table{Header: rows[0], Rows: rows[1 : len(rows)-1], Total: rows[len(rows)-1]}
	sections := []report.Section{{Callout: f.headline(), Good: total.SavingShare > 0, Table: overview}}
	for _, s := range f.studies {
		if s.Result == nil {
			sections = append(sections, report.Section{Heading: s.Name, Callout: "Skipped: " + s.Error})
			continue
		}
		section, panels := s.proposalSection(), s.panelsOf(s.From, s.To, s.Outcome(s.Today), s.Proposed)
		panels[0].Heading = "Today, " + panels[0].Heading
		section.Heading, section.Paragraphs = s.Name, s.Notes
		section.Figure = &chart.Figure{Rows: [][]chart.Panel{{panels[0]}, {panels[1]}}, RowHeight: 130}
		section.Description = "Demand and Ready pods today and under Tidetable."
		sections = append(sections, section)
	}
	return report.Page{Title: fmt.Sprintf("Backtest of %d workloads", len(f.studies)), Sections: append(sections, backtestMethod)}
}

func (s *study) proposalSentence() string {
	text := money.Sentence(s.Proposal.Comparison, true, s.todayName())
	if len(s.Proposal.Set) > 0 {
		text = fmt.Sprintf("With %s, %s", strings.Join(s.Proposal.Set, " and "), text)
	}
	if s.Proposal.Gain == noGain {
		text += " That is no reason to change."
	}
	return text
}

func (s *study) proposalSection() report.Section {
	section := report.Section{Callout: s.proposalSentence(), Good: s.Proposal.Gain != noGain}
	if section.Good {
		for _, command := range s.Proposal.Commands {
			section.Items = append(section.Items, report.Item{Code: command})
		}
		section.Items = append(section.Items, report.Item{Text: toApply + " " + s.Proposal.Risk})
	}
	return section
}
