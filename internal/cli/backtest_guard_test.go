package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
	"github.com/tidetable/tidetable/schedule"
)

var guardedEnd = time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC)

// guardedHistory is 5 days of 4 to 8 on 10 pods that are slow above 0.6 each. Its last hours may have twice the load, and be slow above 0.3.
func guardedHistory(target string, changedFor time.Duration) string {
	text := "timestamp," + target + ",replicas,latency\n"
	for at := guardedEnd.AddDate(0, 0, -5); !at.After(guardedEnd); at = at.Add(5 * time.Minute) {
		load, knee := 6+2*math.Sin(2*math.Pi*float64(at.Unix()%86400)/86400), 0.6
		if guardedEnd.Sub(at) < changedFor {
			load, knee = 2*load, 0.3
		}
		text += fmt.Sprintf("%s,%.4f,10,%.4f\n", at.Format(time.RFC3339), load, 0.25*math.Pow(load/10/knee, 4))
	}
	return text
}

func guardedArgs(target string, more ...string) []string {
	return append([]string{"backtest", "-", "--last=24h", "--capacity=1", "--set=targets=" + target + "=auto", "--set=guard=latency<0.25"}, more...)
}

func TestBacktestReplaysTheGuardOfAFile(t *testing.T) {
	for _, target := range []string{"cpu", "rps"} {
		page := filepath.Join(t.TempDir(), "report.html")
		stdout, _ := runOffline(t, 0, guardedHistory(target, 0), guardedArgs(target, "-o=json", "--report", page)...)
		var got struct {
			Guard schedule.Guard
			backtest.Result
		}
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(err)
		}
		ours, theirs := got.Outcome(backtest.Tidetable), got.Outcome(backtest.HPA)
		if math.Abs(got.Guard.Limit-0.6) > 0.01 || *ours.GuardMet < 0.999 || ours.MeanPods > 13 || *theirs.GuardMet > 0.1 {
			t.Errorf("%s: the limit is %g; %.1f pods meet it for %g of demand, and the HPA for %g", target, got.Guard.Limit, ours.MeanPods, *ours.GuardMet, *theirs.GuardMet)
		}
		if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "latency&lt;0.25 has a measured limit") {
			t.Errorf("%s: the page lacks the guard: %v", target, err)
		}
	}
	stdout, _ := runOffline(t, 0, guardedHistory("cpu", 0), guardedArgs("cpu")...)
	fitsTerminal(t, stdout, "GUARD MET", "has a measured limit")
}

func TestLaterRowsChangeNoEarlierCount(t *testing.T) {
	const changedFor = 8 * time.Hour
	for _, target := range []string{"cpu", "rps"} {
		counts := func(changedFor time.Duration) (rows []string) {
			path := filepath.Join(t.TempDir(), "timeline.csv")
			runOffline(t, 0, guardedHistory(target, changedFor), guardedArgs(target, "--timeline", path)...)
			text, _ := os.ReadFile(path)
			return slices.DeleteFunc(strings.Split(string(text), "\n"), func(row string) bool { return !strings.Contains(row, ",tidetable,") })
		}
		plain, changed := counts(0), counts(changedFor)
		// Demand is interpolated from the last row that stayed.
		stayed := int((24*time.Hour - changedFor) / (15 * time.Second))
		if !slices.Equal(plain[:stayed], changed[:stayed]) || slices.Equal(plain[stayed:], changed[stayed:]) {
			t.Errorf("%s: the counts differ before the rows do, or not at all", target)
		}
	}
}

func TestAGuardNamesTheColumnsThatItNeeds(t *testing.T) {
	_, stderr := runOffline(t, 1, surgeHistory(), guardedArgs("cpu")...)
	if !strings.Contains(stderr, "a guard needs the columns cpu, latency, replicas") {
		t.Error(stderr)
	}
}
