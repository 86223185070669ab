package experiment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
)

func TestReportCountsAFailureAsTheTimeout(t *testing.T) {
	dir := t.TempDir()
	r := result{
		From:     time.Unix(0, 0),
		Requests: []load.Second{{Milliseconds: slices.Repeat([]float64{20}, 98)}, {Failed: 2}},
		Pods:     slices.Concat(slices.Repeat([]float64{4}, 150), slices.Repeat([]float64{1}, 150)),
		Usage:    []float64{0.5, 0.1}, Learning: 21 * time.Minute, Recovery: new(18 * time.Second),
	}
	if err := (arm{policies[3], load.Square}).save(dir, r); err != nil {
		t.Fatal(err)
	}
	table, err := report(dir)
	if err != nil {
		t.Fatal(err)
	}
	want := "| square | Tidetable | 1 | 219.6 | 20 | 10000 | 2 of 100 | 2.50 | 4.2 periods | 18 s |\n"
	if !strings.HasSuffix(table, "--- |\n"+want) {
		t.Errorf("got\n%swant the one row\n%s", table, want)
	}
	if _, err := os.Stat(filepath.Join(dir, "square.png")); err != nil {
		t.Error(err)
	}
}
