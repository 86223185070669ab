package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestShowChartsADeploymentAndExplainsItsCount(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	load := testbed.Sine(1, 5.2, oneDay, time.Now().Add(6*time.Hour))
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("time-zone", "Asia/Tokyo"), Model: testbed.Model{CPU: load}})
	web.Backfill(threeDays)
	bed.Plan().OK()
	startInstall(bed)

	term.await("status", "web 5/5 Scheduled yes", "6 in ")
	term.await("show web", "web has 5 replicas, 5 Ready. Scheduled:", "░ forecast ▓ load ─ planned ━ replicas", "JST",
		"Schedule: revision 1", "Next: 6 planned from", "Usage now: cpu 6", "against a target of 700m", "> schedule 5", "live usage 5", "maximum 100",
		"Not more:", "Not fewer:")
	// New pods count in full only once their peers' samples show them.
	bed.Eventually(func() error {
		shown := fromJSON[struct {
			Terms []inspect.Term
			Usage []tick.UsageStatus
		}](term.run("show web -o json"))
		if len(shown.Terms) == 0 || !shown.Terms[0].Decides || len(shown.Usage) != 1 || shown.Usage[0].Total < 2.5 || shown.Usage[0].Total > 3.7 {
			return fmt.Errorf("want the schedule to decide, with about 3.1 cores in use, got %+v", shown)
		}
		return nil
	})

	// What a tenant wrote stays text, on the page and in the terminal.
	annotateControls(bed, web, "pin=<script>\x1b[2J")
	report := filepath.Join(t.TempDir(), "web.html")
	term.run("show web --span 2d --report", report).says("pin has no effect").omits("\x1b")
	page, err := os.ReadFile(report)
	bed.Must(err)
	for _, want := range []string{"data:image/svg", "web has 5 replicas", "This decides.", "The plan", "&lt;script&gt;"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q", want)
		}
	}

	bed.Prometheus.Inject(testbed.Down)
	term.run("show web").says("░ forecast", "not read from here").omits("▓ load")
}

func TestShowSaysWhyItIsNotScaling(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	cases := []struct {
		name     string
		replicas int32
		cores    float64
		settings map[string]string
		says     []string
	}{
		{"tolerant", 4, 2.95, brisk("scale-down-delay", "1m"), []string{"has 4 replicas", "> live usage 4", "Not more: live usage is within tolerance"}},
		{"held", 3, 0.2, brisk("tolerance", "lots"), []string{"> hold 3", "Not fewer: a setting is invalid", "Problem: tidetable.io/tolerance"}},
		{"delayed", 3, 0.2, brisk("scale-down-delay", "1h"), []string{"> hold 3", "Not fewer: this many were needed within the scale-down delay", "(1h); without that it would be 2, and a pin lowers it at once"}},
		{"full", 2, 4, brisk("max-replicas", "2"), []string{"> maximum 2", "Not more: it is at the maximum of 2, and at least 6 are wanted; raise tidetable.io/max-replicas"}},
		{"slow-up", 1, 4, brisk("scale-up-limit", "1/1h"), []string{"has 2 replicas", "Not more: live usage needs more, and scale-up-limit"}},
		{"slow-down", 4, 0.2, brisk("scale-down-limit", "1/1h"), []string{"> hold 3", "Not fewer: scale-down-limit allows no further fall"}},
		{"new", 2, 0.2, brisk("default-replicas", "2"), []string{"> default 2", "not trusted:", "nothing rises ahead of the load, as the forecast is not trusted"}},
		{"watched", 1, 1.8, brisk("mode", "observe"), []string{"No change: mode is observe", "the count would be 3"}},
	}
	for _, c := range cases {
		bed.Deploy(testbed.Spec{Name: c.name, Replicas: c.replicas, Settings: c.settings, Model: steadyCPU(c.cores)})
	}
	shared := bed.Deploy(testbed.Spec{Name: "shared", Settings: brisk("default-replicas", "2"), Model: testbed.Model{CPU: testbed.Flat(0.1), MetricsAPI: true}})
	addHPA(t, bed, shared, 1, 9)
	bed.Plan().OK()
	startInstall(bed)

	for _, c := range cases {
		term.await("show "+c.name, c.says...)
	}
	term.await("show shared", "Tidetable asks for at least 2, and the rest is up to HPA shared")
	term.await("status", "full 2/2 AtMaximum no", "held 3/3 InvalidSetting", "slow-up 2/2 ScaleUpLimit", "problems with full, held;")
}
