package cli

import (
	"fmt"
	"image/color"
	"io"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/backtest"
	"github.com/tidetable/tidetable/internal/chart"
	"github.com/tidetable/tidetable/internal/report"
)

// policyLooks says how each policy is named and drawn.
var policyLooks = map[backtest.Policy]struct {
	name  string
	color color.Color
}{
	backtest.Tidetable: {"Tidetable", chart.Blue},
	backtest.Paper:     {"Paper", chart.Purple},
	backtest.HPA:       {"HPA", chart.Orange},
	backtest.Static:    {"Fixed count", chart.Grey},
}

var backtestMethod = report.Section{Heading: "How to read this", Items: []report.Item{
	{Text: "The pods are simulated, in steps of 15 s. No policy sees load before it has happened."},
	{Text: "Demand is in replicas: 10 means that it fills the requests of 10 pods."},
	{Text: "Unserved is the share of demand above the Ready pods' requests. It stands for slow replies, not for lost ones."},
	{Text: "A pod costs from when it is asked for, and serves once it is Ready."},
	{Text: "More pods always serve more, so the fair rival is an HPA whose target is moved until it costs the same."},
}}

func (s *study) writeReport(out io.Writer) error {
	sections := []report.Section{s.verdictSection()}
	if len(s.Advice) > 0 {
		sections = append(sections, report.Section{Heading: "Recommended", Items: s.adviceItems()})
	}
	var whole [][]chart.Panel
	for _, panel := range s.panels(s.From, s.To, backtest.Tidetable, backtest.HPA, backtest.Paper) {
		whole = append(whole, []chart.Panel{panel})
	}
	sections = append(sections, report.Section{
		Heading: "Demand and Ready pods", Figure: &chart.Figure{Rows: whole},
		Description: "Demand and each policy's Ready pods over the whole span, with unserved demand marked.",
	})
	closeUps := &chart.Figure{}
	for _, policy := range []backtest.Policy{backtest.HPA, backtest.Tidetable} {
		if row := s.closeUp(policy); row != nil {
			closeUps.Rows = append(closeUps.Rows, row)
		}
	}
	if len(closeUps.Rows) > 0 {
		sections = append(sections, report.Section{
			Heading: "The worst moments", Figure: closeUps,
			Description: "Tidetable and the HPA side by side, around the time when each was furthest short.",
		})
	}
	sections = append(sections, report.Section{
		Heading: "Cost against service", Figure: s.tradeOff(),
		Paragraphs:  []string{"Each dot is a replay at another target. Lower and further left is better."},
		Description: "Unserved demand against pod-hours, for Tidetable and the HPA at each target.",
	}, report.Section{
		Heading: "The forecast", Figure: s.forecastFigure(),
		Paragraphs:  []string{"At each time, what the schedule then in force had forecast."},
		Description: "Demand, with the expected load and its upper bound.",
	})
	if len(s.Notes) > 0 {
		notes := report.Section{Heading: "Notes"}
		for _, note := range s.Notes {
			notes.Items = append(notes.Items, report.Item{Text: note})
		}
		sections = append(sections, notes)
	}
	return report.Page{Title: "Backtest of " + s.Name, Subtitle: s.summary(), Sections: append(sections, backtestMethod)}.Write(out)
}

func (s *study) verdictSection() report.Section {
	return report.Section{
		Callout: s.Verdict.Text, Good: s.Verdict.Finding == backtest.Helps,
		Table: &report.Table{Header: outcomeHeader, Rows: s.outcomeRows()},
	}
}

func (s *study) adviceItems() (items []report.Item) {
	for _, advice := range s.Advice {
		items = append(items, report.Item{Code: advice.Set, Text: advice.Text})
	}
	return items
}

func (s *study) series(name string, shape chart.Shape, c color.Color, values, base []float64) chart.Series {
	return chart.Series{Name: name, Shape: shape, Color: c, Start: s.From, Step: backtest.Tick, Values: values, Base: base}
}

// panels shows demand against each policy's Ready pods, on one scale.
func (s *study) panels(from, to time.Time, policies ...backtest.Policy) []chart.Timeline {
	var panels []chart.Timeline
	var top float64
	for _, policy := range policies {
		o, look := s.Outcome(policy), policyLooks[policy]
		ready := chart.Counts(o.Ready)
		panel := chart.Timeline{
			Heading: fmt.Sprintf("%s: %s pod-hours, %s unserved", look.name, backtest.Amount(o.PodHours), backtest.Percent(o.Unserved)),
			Unit:    "replicas", From: from, To: to, Zone: s.scenario.Settings.Zone,
			Series: []chart.Series{
				s.series("Demand", chart.Area, chart.PaleGrey, s.Demand, nil),
				s.series("Ready pods: "+look.name, chart.Steps, look.color, ready, nil),
				s.series("Unserved", chart.Excess, chart.Red, s.Demand, ready),
			},
		}
		// Only a close look can tell the pods asked for from those that are Ready.
		if to.Sub(from) <= 30*s.TimeToStart.Duration {
			panel.Series = slices.Insert(panel.Series, 1, s.series("Pods asked for", chart.Dashes, chart.Grey, chart.Counts(o.Replicas), nil))
		}
		panels, top = append(panels, panel), max(top, panel.Highest())
	}
	for i := range panels {
		panels[i].Top = top
	}
	return panels
}

// closeUp shows the HPA and Tidetable around a policy's largest shortfall, and is nil if it had none.
func (s *study) closeUp(policy backtest.Policy) []chart.Panel {
	worst, most := 0, 0.0
	for tick, ready := range s.Outcome(policy).Ready {
		if short := s.Demand[tick] - float64(ready); short > most {
			worst, most = tick, short
		}
	}
	if most == 0 {
		return nil
	}
	at, around := s.At(worst), min(max(20*time.Minute, 5*s.TimeToStart.Duration), s.To.Sub(s.From)/8)
	var row []chart.Panel
	policies := []backtest.Policy{backtest.HPA, backtest.Tidetable}
	for i, panel := range s.panels(at.Add(-around), at.Add(around), policies...) {
		panel.Heading = policyLooks[policies[i]].name + " at the same time"
		if policies[i] == policy {
			panel.Heading = policyLooks[policy].name + " at its worst, " + at.In(panel.Zone).Format("Mon 2 Jan 15:04")
		}
		row = append(row, panel)
	}
	return row
}

func (s *study) tradeOff() *chart.Figure {
	// The HPA's lowest targets cost many times the rest, and would squeeze them into a corner.
	dearest := 1.6 * max(s.Outcome(backtest.Tidetable).PodHours, s.Outcome(backtest.HPA).PodHours)
	scatter := chart.Scatter{XLabel: "pod-hours", YLabel: "unserved demand"}
	trials := map[backtest.Policy][]backtest.Trial{backtest.Tidetable: s.TidetableTrials, backtest.HPA: s.HPATrials}
	for _, o := range s.Outcomes {
		look := policyLooks[o.Policy]
		if o.PodHours > dearest {
			continue
		}
		swept := chart.Curve{Color: look.color}
		for _, trial := range trials[o.Policy] {
			if trial.PodHours <= dearest {
				swept.Points = append(swept.Points, chart.Point{X: trial.PodHours, Percent: 100 * trial.Unserved})
			}
		}
		own := chart.Point{X: o.PodHours, Percent: 100 * o.Unserved, Label: string(o.Policy)}
		scatter.Curves = append(scatter.Curves, swept, chart.Curve{Name: look.name, Color: look.color, Points: []chart.Point{own}})
	}
	return &chart.Figure{Rows: [][]chart.Panel{{scatter}}, RowHeight: 270}
}

func (s *study) forecastFigure() *chart.Figure {
	demand := s.series("Demand", chart.Area, chart.PaleGrey, s.Demand, nil)
	panel := chart.Timeline{Unit: "replicas", From: s.From, To: s.To, Zone: s.scenario.Settings.Zone, Series: []chart.Series{
		demand,
		s.series("Expected", chart.Line, chart.Blue, s.Expected, nil),
		s.series("Up to the upper bound", chart.Area, chart.PaleBlue, s.Upper, s.Expected),
	}}
	return &chart.Figure{Rows: [][]chart.Panel{{panel}}, RowHeight: 220}
}
