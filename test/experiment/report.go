package experiment

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tidetable/tidetable/internal/draw/chart"
	"github.com/tidetable/tidetable/test/internal/load"
)

// report writes a table and a chart for each wave, of every arm that has a result in dir. It returns the table.
func report(dir string) (string, error) {
	var table strings.Builder
	table.WriteString("| Wave | Policy | Periods | Mean, ms | 95%, ms | 99%, ms | Failed | Mean pods | Trusted after | Recovery from a step |\n")
	table.WriteString(strings.Repeat("| --- ", 10) + "|\n")
	for _, shape := range shapes {
		figure := chart.Figure{Title: fmt.Sprintf("A %s wave of %d to %d requests a second, on real pods", shape, trough, peak), RowHeight: 130}
		for _, p := range policies {
			a := arm{p, shape}
			r, err := a.open(dir)
			if err != nil {
				return "", err
			}
			if r != nil {
				table.WriteString(a.row(r))
				figure.Rows = append(figure.Rows, a.panels(r))
			}
		}
		if len(figure.Rows) == 0 {
			continue
		}
		var png bytes.Buffer
		if err := figure.WritePNG(&png); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, string(shape)+".png"), png.Bytes(), 0o644); err != nil {
			return "", err
		}
	}
	return table.String(), os.WriteFile(filepath.Join(dir, "table.md"), []byte(table.String()), 0o644)
}

func (a arm) row(r *result) string {
	all := latencies(r.Requests)
	_, failed := load.Count(r.Requests)
	var learning, recovery string
	if a.tidetable {
		learning = fmt.Sprintf("%.1f periods", r.Learning.Seconds()/period.Seconds())
	}
	if r.Recovery != nil {
		recovery = fmt.Sprintf("%.0f s", r.Recovery.Seconds())
	}
	return fmt.Sprintf("| %s | %s | %.0f | %.1f | %.0f | %.0f | %d of %d | %.2f | %s | %s |\n", a.shape, a.title,
		float64(len(r.Pods))/period.Seconds(), stat.Mean(all, nil), quantile(all, 0.95), quantile(all, 0.99), failed, len(all),
		stat.Mean(r.Pods, nil), learning, recovery)
}

func (a arm) panels(r *result) []chart.Panel {
	reserved := make([]float64, len(r.Pods))
	for i, pods := range r.Pods {
		reserved[i] = pods * podRequest
	}
	var latency []float64
	for seconds := range slices.Chunk(r.Requests, int(usageStep.Seconds())) {
		latency = append(latency, stat.Mean(latencies(seconds), nil))
	}
	to := r.From.Add(time.Duration(len(r.Pods)) * time.Second)
	return []chart.Panel{
		chart.Timeline{Heading: a.title + ": CPU", Unit: "cores", From: r.From, To: to, Top: (fixedPods + 1) * podRequest, Series: []chart.Series{
			{Name: "usage", Shape: chart.Area, Color: chart.PaleGrey, Start: r.From, Step: usageStep, Values: r.Usage},
			{Name: "reserved", Shape: chart.Steps, Color: chart.Blue, Start: r.From, Step: time.Second, Values: reserved},
		}},
		chart.Timeline{Heading: a.title + ": latency", Unit: "ms", From: r.From, To: to, Top: 100, Series: []chart.Series{
			{Name: "mean latency", Shape: chart.Line, Color: chart.Red, Start: r.From, Step: usageStep, Values: latency},
		}},
	}
}
