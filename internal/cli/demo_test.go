package cli

import (
	"image/png"
	"os"
	"strings"
	"testing"
)

func TestDemoPrintsAScheduleAndDrawsAChart(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	stdout, _ := runOffline(t, 0, "", "demo")
	fitsTerminal(t, stdout, "synthetic", "Trusted: yes", "REPLICAS", "hpa at same cost", "Prediction helps", "tidetable-demo.png")
	if lines := strings.Count(stdout, "\n"); lines > 36 {
		t.Errorf("it takes %d lines, which is more than a screen", lines)
	}
	_, shown, _ := strings.Cut(string(readme), "```text\n")
	if shown, _, _ = strings.Cut(shown, "```"); shown == "" || !strings.Contains(stdout, shown) {
		t.Errorf("the README's table is out of date: paste it from `demo --chart docs/demo.png`, which prints\n%s", stdout)
	}
	chart, err := os.Open("tidetable-demo.png")
	if err != nil {
		t.Fatal(err)
	}
	defer chart.Close()
	if _, err := png.Decode(chart); err != nil {
		t.Error(err)
	}
}

func TestDemoNamesTheStartTimeThatWasSet(t *testing.T) {
	t.Chdir(t.TempDir())
	stdout, _ := runOffline(t, 0, "", "demo", "--chart", "demo.svg", "--set", "application-time-to-start=90s")
	chart, err := os.ReadFile("demo.svg")
	if err != nil || !strings.Contains(string(chart), "take 1m30s") || !strings.Contains(strings.Join(strings.Fields(stdout), " "), "take 1m30s") {
		t.Errorf("want 1m30s in the chart (%v) and in:\n%s", err, stdout)
	}
}

func TestDemoRefusesAnUnknownChartFormat(t *testing.T) {
	if _, stderr := runOffline(t, 1, "", "demo", "--chart", "demo.gif"); !strings.Contains(stderr, ".png or .svg") {
		t.Errorf("got %q", stderr)
	}
}
