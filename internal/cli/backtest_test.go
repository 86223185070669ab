package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/core/simulate/backtest"
)

// surgeHistory is 4 days of a load of 10 that is 40 from 21:00 to 22:00. The last evening lacks 23:00 to 23:30.
func surgeHistory() string {
	text, end := "timestamp,value\n", time.Date(2026, 3, 6, 0, 0, 0, 0, time.UTC)
	for at := end.AddDate(0, 0, -4); !at.After(end); at = at.Add(time.Minute) {
		load := 10
		if at.Hour() == 21 {
			load = 40
		}
		if left := end.Sub(at); left >= time.Hour || left <= 30*time.Minute {
			text += fmt.Sprintf("%s,%d\n", at.Format(time.RFC3339), load)
		}
	}
	return text
}

func runOffline(t *testing.T, wantCode int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	env := term.Env{Program: term.Standalone, In: strings.NewReader(stdin), Out: &out, Err: &errOut, Now: func() time.Time { return time.Time{} }}
	if code := Run(t.Context(), env, args); code != wantCode {
		t.Fatalf("%q: exit code %d, want %d: %s", args, code, wantCode, &errOut)
	}
	return out.String(), errOut.String()
}

func fitsTerminal(t *testing.T, text string, says ...string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 80 {
			t.Errorf("a line has %d columns: %s", len(line), line)
		}
	}
	for _, want := range says {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestBacktestTableSaysWhatItAssumed(t *testing.T) {
	stdout, _ := runOffline(t, 0, surgeHistory(), "backtest", "-", "--last", "4h")
	fitsTerminal(t, stdout, "4h up to 6 Mar 2026 00:00 UTC", "hpa at same cost", "Prediction helps",
		"a replica is taken to serve 2,", "Pods are taken to start in 1m", "of the span, and are not scored")
}

func TestBacktestWarnsOfSamplesThatAreFarApart(t *testing.T) {
	stdout, _ := runOffline(t, 0, tideHistory(time.RFC3339, time.UTC), "backtest", "-", "--last", "1h")
	fitsTerminal(t, stdout, "Samples are 5m apart", "will not help much")
}

func TestBacktestTimelineAddsUpToTheJSON(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.csv")
	stdout, _ := runOffline(t, 0, surgeHistory(), "backtest", "-", "--capacity", "4", "--last", "4h", "-o", "json", "--timeline", path,
		"--set", "application-time-to-start=3m", "--set", "default-replicas=7")
	var got backtest.Result
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) != 1+4*960 {
		t.Fatalf("%d rows, %v; want 4 policies every 15 s", len(rows), err)
	}
	if !strings.HasPrefix(string(text), "timestamp,policy,demand,replicas,ready\n2026-03-05T20:00:00Z,tidetable,2.5000,") ||
		!strings.Contains(string(text), "\n2026-03-05T23:15:00Z,static,,7,7\n") {
		t.Errorf("the timeline begins\n%.200s", text)
	}
	pods := map[backtest.Policy]int{}
	for _, row := range rows[1:] {
		replicas, _ := strconv.Atoi(row[3])
		if row[2] != "" {
			pods[backtest.Policy(row[1])] += replicas
		}
	}
	for _, policy := range []backtest.Policy{"tidetable", "paper", "hpa", "static"} {
		if want := fmt.Sprintf("%.3f", float64(pods[policy])/240); pods[policy] == 0 || fmt.Sprintf("%.3f", got.Outcome(policy).PodHours) != want {
			t.Errorf("%s: %v pod-hours in the JSON, and %s in the timeline", policy, got.Outcome(policy).PodHours, want)
		}
	}
}

func TestBacktestReportKeepsAFileNameAsText(t *testing.T) {
	folder := t.TempDir()
	input, path := filepath.Join(folder, `<script>a&b.csv`), filepath.Join(folder, "report.html")
	if err := os.WriteFile(input, []byte(surgeHistory()), 0o600); err != nil {
		t.Fatal(err)
	}
	runOffline(t, 0, "", "backtest", input, "--last", "4h", "--report", path)
	data, err := os.ReadFile(path)
	page := string(data)
	if err != nil || strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;a&amp;b.csv") {
		t.Errorf("the name is not escaped: %v", err)
	}
	if charts := strings.Count(page, `src="data:image/svg`); charts != 4 || strings.Count(page, "src=") != charts || !strings.Contains(page, "Prediction helps") {
		t.Errorf("the page has %d charts of its own and %d sources, and must give the verdict", charts, strings.Count(page, "src="))
	}
}

func TestBacktestPrintsItsResultThoughAFileCannotBeWritten(t *testing.T) {
	stdout, stderr := runOffline(t, 1, surgeHistory(), "backtest", "-", "--last", "1h", "--report", filepath.Join(t.TempDir(), "absent", "r.html"))
	if !strings.Contains(stdout, "POLICY") || !strings.Contains(stderr, "absent") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
}

func TestBacktestNeverOverwritesItsInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "load.csv")
	if err := os.WriteFile(path, []byte(surgeHistory()), 0o600); err != nil {
		t.Fatal(err)
	}
	_, stderr := runOffline(t, 1, "", "backtest", path, "--timeline", path)
	if data, _ := os.ReadFile(path); string(data) != surgeHistory() || !strings.Contains(stderr, "overwrite") {
		t.Errorf("the history has %d bytes, and stderr is %q", len(data), stderr)
	}
}

func TestBacktestRefusesWithACauseAndAFix(t *testing.T) {
	for args, want := range map[string]string{
		"":                                   "a history file, deployment/NAME or -A",
		"- --capacity 0":                     "above 0",
		"- --capacity NaN":                   "above 0",
		"- --capacity 1e-9":                  "in the file's unit",
		"- --last soon":                      "is not a duration",
		"- --last 1y":                        "from 5m to 90d",
		"- --last 7d":                        "try --last 2d",
		"- -o yaml":                          "use table, json or patch",
		"- --set colour=red":                 "no such setting",
		"- --set targets=cpu=70%,memory=80%": "a file holds one measure",
		"absent.csv":                         "absent.csv",
		"- -A":                               "not both",
		"-A --timeline t.csv":                "one workload",
		"deployment/web --capacity 2":        "--capacity is for a file",
		"deployment/web --start 2026-03-02":  "--start is for a file",
	} {
		stdout, stderr := runOffline(t, 1, surgeHistory(), append([]string{"backtest"}, strings.Fields(args)...)...)
		if stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q, want %q", args, stderr, want)
		}
	}
}
