package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidetable/tidetable/internal/cli/term"
)

func usageFile(header, row string, days int) string {
	text := header + "\n"
	for i := range days * 24 {
		text += fmt.Sprintf(row+"\n", time.Date(2026, time.March, 2, i, 0, 0, 0, time.UTC).Format(time.RFC3339))
	}
	return text
}

func TestRightsizeReadsAFile(t *testing.T) {
	const both = "time,cpu,memory"
	for name, c := range map[string]struct {
		file, flags, want string
		code              int
	}{
		"one pod":      {usageFile(both, "%s,0.5,104857600", 5), "-o csv", "resource,request\ncpu,0.51\nmemory,109051904\n", 0},
		"pods by row":  {usageFile("time,pod,cpu,memory", "%[1]s,a,250m,100Mi\n%[1]s,b,250m,50Mi", 5), "-o csv --combine sum", "cpu,0.51\nmemory,109051904\n", 0},
		"CPU alone":    {usageFile("time,cpu", "%s,0.5", 5), "-o csv", "cpu,0.51\n", 0},
		"a saving":     {usageFile(both, "%s,0.5,1e8", 5), "--requests cpu=1.51 --core-hour-price 0.5", "84.00.", 0},
		"a rise":       {usageFile(both, "%s,0.5,1e8", 5), "--requests cpu=10m", "adds 84.0 to 1.7 core-hours.\n", 0},
		"too short":    {usageFile(both, "%s,0.5,1e8", 1), "", "too little history: it has ", 0},
		"not in bytes": {usageFile(both, "%s,0.5,512", 5), "", "not in bytes", 1},
		"other names":  {usageFile("time,a,b", "%s,1,2", 5), "", "no column named cpu or memory", 1},
	} {
		var out bytes.Buffer
		env := term.Env{Program: term.Standalone, In: strings.NewReader(c.file), Out: &out, Err: &out, Now: time.Now}
		if code := Run(t.Context(), env, strings.Fields("rightsize - "+c.flags)); code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: exit code %d, want %d and %q in:\n%s", name, code, c.code, c.want, &out)
		}
	}
}

func TestADoubtfulSettingIsWarnedOfWithAFileToo(t *testing.T) {
	for _, command := range []string{"rightsize", "forecast", "backtest"} {
		var out bytes.Buffer
		env := term.Env{Program: term.Standalone, In: strings.NewReader(usageFile("time,cpu", "%s,0.5", 3)), Out: &out, Err: &out, Now: time.Now}
		code := Run(t.Context(), env, []string{command, "-", "--set", "min-replicas=2", "--set", "windows=weekends, at most 0"})
		if code != 0 || !strings.Contains(out.String(), "warning: --set min-replicas") {
			t.Errorf("%s: exit code %d, want a warning that the minimum outranks the window in:\n%s", command, code, &out)
		}
	}
}
