package offline

import (
	"fmt"
	"image/color"
	"io"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/guardchart"
	"github.com/tidetable/tidetable/internal/draw/report"
)

// policyStyles says how each policy is named and drawn.
var policyStyles = map[backtest.Policy]struct {
	name  string
	color color.Color
}{
	backtest.Tidetable: {"Tidetable", chart.Blue},
	backtest.Paper:     {"Paper", chart.Purple},
	backtest.HPA:       {"HPA", chart.Orange},
	backtest.Length:    {"Queue length", chart.Purple},
	backtest.Static:    {"Fixed count", chart.Grey},
}

var backtestMethod = report.Section{Heading: "How to read this", Items: []report.Item{
	{Text: "The pods are simulated, in steps of 15 s. No policy sees load before it has happened."},
	{Text: "Demand is in replicas: 10 means that it fills the requests of 10 pods."},
	{Text: "Unserved is the share of demand above the Ready pods' requests. It stands for slow replies, not for lost ones."},
	{Text: "A pod costs from when it is asked for, and serves once it is Ready."},
}}

func (s *study) writeReport(out io.Writer) error {
	if s.today != nil {
		return s.planPage().Write(out)
	}
	sections := []report.Section{s.verdictSection()}
	if s.Proposal != nil {
		sections[0].Paragraphs = []string{s.priceSentence()}
	}
	if len(s.Advice) > 0 {
		sections = append(sections, report.Section{Heading: "Recommended", Items: s.adviceItems()})
	}
	var whole [][]chart.Panel
	for _, panel := range s.panels(s.Result, s.From, s.To, backtest.Tidetable, backtest.HPA, backtest.Paper) {
		whole = append(whole, []chart.Panel{panel})
	}
	sections = append(sections, report.Section{
		Heading: "Demand and Ready pods", Figure: &chart.Figure{Rows: whole},
		Description: "Demand and each policy's Ready pods over the whole span, with unserved demand marked.",
	})
	if rows := s.closeUps(); len(rows) > 0 {
		sections = append(sections, report.Section{
			Heading: "Up close", Figure: &chart.Figure{Rows: rows},
			Description: "The HPA and Tidetable side by side, where Tidetable gained most and where it was furthest short.",
		})
	}
	sections = append(sections, report.Section{
		Heading: "Cost against service", Figure: s.tradeOff(),
		Paragraphs:  []string{"More pods always serve more, so the fair rival is an HPA that costs the same. A large dot is a row of the table, and a small one the same policy at another target. Lower and further left is better."},
		Description: "Unserved demand against pod-hours, for Tidetable and the HPA at each target.",
	}, s.forecastSection(s.Result))
	sections = slices.Concat(sections, guardchart.Sections(s.guarded(), s.scenario.Settings.Guard), s.closingSections())
	return report.Page{Title: "Backtest of " + s.Name, Subtitle: summary(s.Result, s.scenario.Settings), Sections: sections}.Write(out)
}

func (s *study) closingSections() []report.Section {
	notes := report.Section{Heading: "Notes"}
	for _, note := range s.Notes {
		notes.Items = append(notes.Items, report.Item{Text: note})
	}
	if len(s.Notes) == 0 {
		return []report.Section{backtestMethod}
	}
	return []report.Section{notes, backtestMethod}
}

func (s *study) verdictSection() report.Section {
	return report.Section{
		Callout: s.Verdict.Text, Good: s.Verdict.Finding == backtest.Helps,
		Table: &report.Table{Header: s.outcomeHeader(), Rows: s.outcomeRows()},
	}
}

func (s *study) adviceItems() (items []report.Item) {
	for _, advice := range s.Advice {
		items = append(items, report.Item{Code: advice.Set, Text: advice.Text})
	}
	return items
}

func seriesOf(r *backtest.Result, name string, shape chart.Shape, c color.Color, values, base []float64) chart.Series {
	return chart.Series{Name: name, Shape: shape, Color: c, Start: r.From, Step: backtest.Tick, Values: values, Base: base}
}

// panels shows demand against each policy's Ready pods, on one scale.
func (s *study) panels(r *backtest.Result, from, to time.Time, policies ...backtest.Policy) []chart.Timeline {
	var panels []chart.Timeline
	var top float64
	for _, policy := range policies {
		o, look := r.Outcome(policy), policyStyles[policy]
		ready := chart.Counts(o.Ready)
		panel := chart.Timeline{
			Heading: fmt.Sprintf("%s: %s pod-hours, %s unserved", look.name, backtest.Amount(o.PodHours), backtest.Percent(o.Unserved)),
			Unit:    "replicas", From: from, To: to, Zone: s.scenario.Settings.Zone,
		}
		demand := seriesOf(r, "Demand", chart.Area, chart.PaleGrey, r.Demand, nil)
		unserved := seriesOf(r, "Unserved", chart.Excess, chart.Red, r.Demand, ready)
		pods := seriesOf(r, "Ready pods: "+look.name, chart.Steps, look.color, ready, nil)
		// From afar a shortfall is as thin as a line, so it goes on top. Up close there is room for the pods that are starting.
		panel.Series = []chart.Series{demand, pods, unserved}
		if to.Sub(from) <= 30*r.TimeToStart.Duration {
			unserved.Color = chart.PaleRed
			panel.Series = []chart.Series{demand, unserved, seriesOf(r, "Pods asked for", chart.Dashes, chart.Grey, chart.Counts(o.Replicas), nil), pods}
		}
		panels, top = append(panels, panel), max(top, panel.Highest())
	}
	for i := range panels {
		panels[i].Top = top
	}
	return panels
}

// closeUps show the HPA beside Tidetable where Tidetable gained most, and where it did worst.
func (s *study) closeUps() (rows [][]chart.Panel) {
	ours, theirs := s.Outcome(backtest.Tidetable).Ready, s.Outcome(backtest.HPA).Ready
	short := func(ready []int32, tick int) float64 { return max(0, s.Demand[tick]-float64(ready[tick])) }
	around := min(max(20*time.Minute, 5*s.TimeToStart.Duration), s.To.Sub(s.From)/8)
	for _, moment := range []struct {
		name  string
		score func(tick int) float64
	}{
		{"its largest gain", func(tick int) float64 { return short(theirs, tick) - short(ours, tick) }},
		{"its worst shortfall", func(tick int) float64 { return short(ours, tick) }},
	} {
		at, most := s.From, 0.0
		for tick := range s.Demand {
			if score := moment.score(tick); score > most {
				at, most = s.At(tick), score
			}
		}
		if most > 0 {
			panels := s.panels(s.Result, at.Add(-around), at.Add(around), backtest.HPA, backtest.Tidetable)
			panels[0].Heading = "The HPA on " + at.In(panels[0].Zone).Format("Mon 2 Jan at 15:04")
			panels[1].Heading = "Tidetable then: " + moment.name
			rows = append(rows, []chart.Panel{panels[0], panels[1]})
		}
	}
	return rows
}

func (s *study) tradeOff() *chart.Figure {
	// The HPA's lowest targets cost many times the rest, and would squeeze them into a corner.
	dearest := 1.6 * max(s.Outcome(backtest.Tidetable).PodHours, s.Outcome(backtest.HPA).PodHours)
	scatter := chart.Scatter{XY: chart.XY{Heading: "Unserved demand for the pod-hours spent", XLabel: "pod-hours", YLabel: "unserved demand"}}
	trials := map[backtest.Policy][]backtest.Trial{backtest.Tidetable: s.TidetableTrials, backtest.HPA: s.HPATrials}
	for _, o := range s.Outcomes {
		look := policyStyles[o.Policy]
		if o.PodHours > dearest {
			continue
		}
		swept := chart.Path{Color: look.color}
		for _, trial := range trials[o.Policy] {
			if trial.PodHours <= dearest {
				swept.X, swept.Y = append(swept.X, trial.PodHours), append(swept.Y, 100*trial.Unserved)
			}
		}
		own := chart.Path{Name: look.name, Color: look.color, X: []float64{o.PodHours}, Y: []float64{100 * o.Unserved}, Marked: true}
		scatter.Paths = append(scatter.Paths, swept, own)
	}
	return &chart.Figure{Rows: [][]chart.Panel{{scatter}}, RowHeight: 270}
}

func (s *study) forecastSection(r *backtest.Result) report.Section {
	panel := chart.Timeline{Heading: "Demand and its forecast", Unit: "replicas", From: r.From, To: r.To, Zone: s.scenario.Settings.Zone, Series: []chart.Series{
		seriesOf(r, "Demand", chart.Area, chart.PaleGrey, r.Demand, nil),
		seriesOf(r, "Expected", chart.Line, chart.Blue, r.Expected, nil),
		seriesOf(r, "Up to the upper bound", chart.Area, chart.PaleBlue, r.Upper, r.Expected),
	}}
	return report.Section{
		Heading: "The forecast", Figure: &chart.Figure{Rows: [][]chart.Panel{{panel}}, RowHeight: 220},
		Paragraphs:  []string{"At each time, what the schedule then in force had forecast."},
		Description: "Demand, with the expected load and its upper bound.",
	}
}
