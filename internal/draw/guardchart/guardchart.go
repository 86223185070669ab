// Package guardchart draws a guard's value against the load for each pod, with the limit that was learnt.
package guardchart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/internal/draw/report"
	"github.com/tidetable/tidetable/schedule"
)

// extent returns the highest load and the highest value to draw, and false where there is no curve.
func extent(t schedule.Target, objective settings.Guard) (right, top float64, ok bool) {
	if t.Guard == nil {
		return 0, 0, false
	}
	right, top = t.Guard.Limit, objective.Limit
	for _, point := range t.Guard.Curve {
		right, top = max(right, point.Load), max(top, point.Value)
	}
	return right, top, len(t.Guard.Curve) > 0 && right > 0 && top > 0
}

// Text draws it for a terminal, or gives "" where there is nothing to draw.
func Text(t schedule.Target, objective settings.Guard) string {
	const columns, rows = 60, 8
	right, top, ok := extent(t, objective)
	if !ok {
		return ""
	}
	column := func(load float64) int { return max(0, int(load/right*columns+0.5)) }
	row := func(value float64) int { return max(0, int(value/top*rows+0.5)) }
	var cells [rows + 1][]rune
	for r := range cells {
		cells[r] = slices.Repeat([]rune{' '}, columns+1)
	}
	cells[row(objective.Limit)] = slices.Repeat([]rune{'─'}, columns+1)
	for r := 0; r < len(cells) && t.Guard.Limit > 0; r++ {
		cells[r][column(t.Guard.Limit)] = '┆'
	}
	for _, point := range t.Guard.Curve {
		cells[row(point.Value)][column(point.Load)] = '●'
	}
	var b strings.Builder
	for r, line := range slices.Backward(cells[:]) {
		fmt.Fprintf(&b, "%8.3g│%s\n", top*float64(r)/rows, strings.TrimRight(string(line), " "))
	}
	fmt.Fprintf(&b, "%8s└%s\n%9s0%*s\n", "", strings.Repeat("─", columns+1), "", columns, t.Format(right))
	fmt.Fprintf(&b, "%9s● %s by %s a pod   ─ objective   ┆ limit\n", "", objective.Query, t.Name)
	return b.String()
}

// Sections draws it for a page, and gives none where there is nothing to draw.
func Sections(t schedule.Target, objective settings.Guard) []report.Section {
	right, top, ok := extent(t, objective)
	if !ok {
		return nil
	}
	curve := chart.Path{Name: "Mean " + objective.Query, Color: chart.Blue}
	for _, point := range t.Guard.Curve {
		curve.X, curve.Y = append(curve.X, point.Load), append(curve.Y, point.Value)
	}
	panel := chart.XY{Heading: objective.Query + " against load", XLabel: t.Name + " for each Ready pod", YLabel: objective.Query, Paths: []chart.Path{
		{Name: "Objective", Color: chart.Red, X: []float64{0, right}, Y: []float64{objective.Limit, objective.Limit}, Dashed: true}, curve,
	}}
	if limit := t.Guard.Limit; limit > 0 {
		panel.Paths = append(panel.Paths, chart.Path{Name: "Limit", Color: chart.Orange, X: []float64{limit, limit}, Y: []float64{0, top}, Dashed: true})
	}
	return []report.Section{{
		Heading: "The guard", Paragraphs: []string{"In history, " + t.Limit() + "."}, Figure: &chart.Figure{Rows: [][]chart.Panel{{panel}}, RowHeight: 240},
		Description: "The guard's mean value at each load, with its objective and the limit that was learnt.",
	}}
}
