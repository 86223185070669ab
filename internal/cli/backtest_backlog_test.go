package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

func TestBacktestModelsABacklogBesideScalingOnLength(t *testing.T) {
	args := []string{"backtest", "-", "--last=4h", "--set=backlog=queue within 1m", "--set=application-time-to-start=3m"}
	for _, capacity := range [][]string{{"--set=targets=jobs=2"}, {"--set=targets=jobs=auto", "--capacity=2"}} {
		stdout, _ := runOffline(t, 0, surgeHistory(), slices.Concat(args, capacity, []string{"-o=json"})...)
		var got backtest.Result
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(err)
		}
		// The load fills 5 pods, and 20 for one of the four hours.
		ours, theirs := got.Outcome(backtest.Tidetable), got.Outcome(backtest.Length)
		if *ours.StartedInTime < 0.999 || ours.MeanPods > 11.5 || theirs.MeanPods < 1.5*ours.MeanPods || got.Verdict.Finding != backtest.Helps {
			t.Errorf("%v: %g starts in time on %.1f pods, against %.1f: %s", capacity, *ours.StartedInTime, ours.MeanPods, theirs.MeanPods, got.Verdict.Text)
		}
	}
	stdout, _ := runOffline(t, 0, surgeHistory(), append(args, "--set=targets=jobs=2")...)
	fitsTerminal(t, stdout, "IN TIME", "when scaling on the queue's length")
}

func TestABacklogNeedsArrivalsAndATime(t *testing.T) {
	for pairs, want := range map[string]string{
		"backlog=queue":                                          "queue within 1m",
		"backlog=queue within 1m":                                "jobs=auto",
		"backlog=queue within 1m;targets=queue=100":              "jobs=auto",
		"backlog=queue within 1m;targets=jobs=5;guard=latency<1": "keep one",
	} {
		args := []string{"backtest", "-"}
		for pair := range strings.SplitSeq(pairs, ";") {
			args = append(args, "--set", pair)
		}
		if _, stderr := runOffline(t, 1, surgeHistory(), args...); !strings.Contains(stderr, want) {
			t.Errorf("%s: %s", pairs, stderr)
		}
	}
}
