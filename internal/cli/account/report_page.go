package account

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings/calendar"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/report"
)

// charted keeps a large fleet's page small enough to open.
const charted = 100

func (s *fleetReport) writePage(out io.Writer) error {
	rows, saved := s.rows(), "Core-hours saved"
	if s.Total.SavedCost != nil {
		saved = "Money saved"
	}
	rows[0] = []string{rows[0][0], "Core-hours reserved", "Core-hours used", saved, "Demand served", "Minutes short", "Forecast error", "Bound held", "Note"}
	fleet := report.Section{
		Callout: s.headline(), Good: s.Total.SavingShare > 0,
		Table: &report.Table{Header: rows[0], Rows: rows[1 : len(rows)-1], Total: rows[len(rows)-1]},
	}
	if len(s.Items) > 1 && len(s.by) == 0 {
		fleet.Paragraphs = []string{"Those that missed their service level come first, and then those that reserve most."}
	}
	if len(s.Items) > charted {
		fleet.Paragraphs = append(fleet.Paragraphs, fmt.Sprintf("The first %d have a chart. Pick others with -n or -l.", charted))
	}
	sections := []report.Section{fleet}
	for _, e := range s.Items[:min(len(s.Items), charted)] {
		sections = append(sections, e.section())
	}
	sections = append(sections, report.Section{Heading: "How to read this", Paragraphs: []string{
		method, "The charts cover the last 8 days at most. They are in replicas: a load of 10 fills the requests of 10 pods.",
	}})
	return report.Page{Title: "Tidetable's record of " + term.Counted(len(s.Items), "workload"), Sections: sections}.Write(out)
}

func (e *entry) section() report.Section {
	section := report.Section{Heading: e.Name, Callout: e.Advice + e.Error}
	if e.Hours == 0 {
		section.Paragraphs = []string{"Nothing has been recorded for this span."}
		return section
	}
	section.Paragraphs = []string{e.sentence(e.Replaced, "a replay of "+e.Replaced)}
	if kept := e.objective(); kept != "" {
		section.Paragraphs = append(section.Paragraphs, kept)
	}
	if gaps := e.gaps(); gaps != "" {
		section.Paragraphs = append(section.Paragraphs, "Data is missing for "+gaps+".")
	}
	section.Figure, section.Description = e.figure(), "The load that came, against the published forecast and the pods."
	return section
}

func (e *entry) figure() *chart.Figure {
	l := e.ledger
	column := func(of func(score.Slot) float64) []float64 {
		values := make([]float64, len(l.Slots))
		for i, slot := range l.Slots {
			values[i] = of(slot)
			if !slot.Known {
				values[i] = math.NaN()
			}
		}
		return values
	}
	published := func(of func(score.Slot) float32) []float64 {
		return column(func(s score.Slot) float64 {
			if s.Upper == 0 {
				return math.NaN()
			}
			return float64(of(s))
		})
	}
	series := func(name string, shape chart.Shape, tint color.Color, values, base []float64) chart.Series {
		return chart.Series{Name: name, Shape: shape, Color: tint, Start: l.Start, Step: score.SlotStep, Values: values, Base: base}
	}
	load, expected := column(func(s score.Slot) float64 { return float64(s.Peak) }), published(func(s score.Slot) float32 { return s.Expected })
	ours, rival := column(func(s score.Slot) float64 { return float64(s.Pods) }), column(func(s score.Slot) float64 { return float64(s.Replayed) })
	ourName, rivalName := "Pods", "Replaced (replay)"
	if e.onlyObserved {
		ours, rival, ourName, rivalName = rival, ours, "Tidetable (replay)", "Pods"
	}
	panel := chart.Timeline{Heading: "Plan against load", Unit: "replicas", From: calendar.Later(e.from, l.Start), To: e.to, Zone: e.zone, Series: []chart.Series{
		series("Load", chart.Area, chart.PaleGrey, load, nil),
		series("Upper bound", chart.Area, chart.PaleBlue, published(func(s score.Slot) float32 { return s.Upper }), expected),
		series("Forecast", chart.Line, chart.Grey, expected, nil),
		series(rivalName, chart.Dashes, chart.Orange, rival, nil),
		series(ourName, chart.Steps, chart.Blue, ours, nil),
		series("Unserved", chart.Excess, chart.Red, load, ours),
	}}
	return &chart.Figure{Rows: [][]chart.Panel{{panel}}}
}
