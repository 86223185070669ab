package status

import (
	"image/color"
	"io"

	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/guardchart"
	"github.com/tidetable/tidetable/internal/draw/report"
)

func (v *view) writeReport(out io.Writer) error {
	s := v.subject
	facts := report.Section{Callout: v.headline(), Good: s.Decided() && len(v.Problems) == 0}
	for _, f := range append(v.facts(), v.causes()...) {
		facts.Items = append(facts.Items, report.Item{Text: f.label + ": " + f.text})
	}
	sections := []report.Section{facts, {
		Heading: "Load, forecast and replicas", Figure: v.figure(),
		Paragraphs:  []string{"A load of 10 puts 10 replicas at their target. Live usage may keep the count above the planned one."},
		Description: "Past load and pods, followed by the forecast and the planned count.",
	}}
	sections = append(sections, guardchart.Sections(s.Guarded(), s.Policy.Settings.Guard)...)
	if len(v.Terms) > 0 {
		decision := report.Section{Heading: "The decision, " + v.termsHeading()}
		for _, t := range v.Terms {
			if t.Decides {
				t.Detail += ". This decides."
			}
			decision.Items = append(decision.Items, report.Item{Code: t.Name + ": " + countOf(t), Text: t.Detail})
		}
		sections = append(sections, decision)
	}
	if rows := v.timetableRows(); len(rows) > 0 {
		sections = append(sections, report.Section{Heading: "The plan", Table: &report.Table{Header: []string{"From", "Replicas", "Reason"}, Rows: rows}})
	}
	return report.Page{Title: s.Key(), Subtitle: "Written " + s.Clock(s.Now), Sections: sections}.Write(out)
}

func (v *view) figure() *chart.Figure {
	c := v.subject.Curves(v.from, v.to, 3*pastPoints, v.pasts)
	series := func(name string, shape chart.Shape, tint color.Color, values, base []float64) chart.Series {
		return chart.Series{Name: name, Shape: shape, Color: tint, Start: c.From, Step: c.Step, Values: values, Base: base}
	}
	panel := chart.Timeline{Heading: v.subject.Key(), Unit: "replicas", From: v.from, To: v.to, Zone: v.subject.Zone(), Series: []chart.Series{
		series("Load", chart.Area, chart.PaleGrey, c.Load, nil),
		series("Up to the upper bound", chart.Area, chart.PaleBlue, c.Upper, c.Forecast),
		series("The "+v.forecastName(), chart.Line, chart.Blue, c.Forecast, nil),
		series("Planned", chart.Dashes, chart.Orange, c.Planned, nil),
		series("Replicas", chart.Steps, chart.Orange, c.Replicas, nil),
	}}
	return &chart.Figure{Rows: [][]chart.Panel{{panel}}, RowHeight: 260}
}
