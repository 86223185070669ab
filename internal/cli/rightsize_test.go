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
	const both, half = "time,cpu,memory", "cpu,0.51\nmemory,109051904\n"
	containers := usageFile("time,container,cpu,memory", "%[1]s,app,2,1Gi\n%[1]s,proxy,0.5,100Mi", 5)
	for name, c := range map[string]struct {
		file, flags, want string
		code              int
	}{
		"one pod":      {usageFile(both, "%s,0.5,104857600", 5), "-o csv", "resource,request\ncpu,0.51\nmemory,109051904\n", 0},
		"pods by row":  {usageFile("time,pod,cpu,memory", "%[1]s,a,250m,100Mi\n%[1]s,b,250m,50Mi", 5), "-o csv --combine sum", "cpu,0.255\nmemory,109051904\n", 0},
		"CPU alone":    {usageFile("time,cpu", "%s,0.5", 5), "-o csv", "cpu,0.51\n", 0},
		"a saving":     {usageFile(both, "%s,0.5,1e8", 5), "--requests cpu=1.51 --core-hour-price 0.5", "84.00.", 0},
		"a rise":       {usageFile(both, "%s,0.5,1e8", 5), "--requests cpu=10m", "adds 84.0 to 1.7 core-hours.\n", 0},
		"too short":    {usageFile(both, "%s,0.5,1e8", 1), "", "too little history: it has ", 0},
		"not in bytes": {usageFile(both, "%s,0.5,512", 5), "", "not in bytes", 1},
		"other names":  {usageFile("time,a,b", "%s,1,2", 5), "", "no column named cpu or memory", 1},
		"chosen":       {usageFile("time,a,b", "%s,1e8,0.5", 5), "-o csv --cpu-column b --memory-column a", "cpu,0.51\nmemory,104857600\n", 0},

		"units in headings":  {usageFile("time,CPU (millicores),memory_mib", "%s,500,100", 5), "-o csv", half, 0},
		"a row of units":     {usageFile(both+"\n,mCPU,KiB", "%s,500,102400", 5), "-o csv", half, 0},
		"units in cells":     {usageFile(both, "%s,500 millicores,100 mib", 5), "-o csv", half, 0},
		"cells come first":   {usageFile("time,cpu (m),memory (GiB)", "%s,500m,100Mi", 5), "-o csv", half, 0},
		"an unknown unit":    {usageFile("time,cpu", "%s,500 MHz", 5), "", "no unit of cpu that is known", 1},
		"one in a heading":   {usageFile("time,memory [pages]", "%s,5000000", 5), "", "no unit of memory that is known", 1},
		"a share":            {usageFile("time,CPUUtilization", "%s,5", 5), "", "is a share", 1},
		"hardly cores":       {usageFile("time,cpu", "%s,500", 5), "", "hardly in cores", 1},
		"nor by its request": {usageFile("time,cpu", "%s,30", 5), "--requests cpu=100m", "hardly in cores", 1},
		"a counter":          {"time,cpu\n1772409600,0\n1772409660,1\n1772409720,2\n1772409780,3\n", "", "is a counter", 1},

		"beside limits":   {usageFile("time,cores_used,cpu_limit,working_set,mem_request", "%s,0.5,4,100Mi,1Gi", 5), "-o csv", half, 0},
		"no usage":        {usageFile("time,cpu_throttled,memory_free", "%s,0.1,1e9", 5), "", "--cpu-column", 1},
		"two kinds":       {usageFile("time,cpu_user,cpu_system", "%s,0.1,0.2", 5), "", "select one with --cpu-column", 1},
		"a column a pod":  {usageFile("time,web-0,web-1", "%s,0.5,0.5", 5), "-o csv --cpu-column web --combine sum", "cpu,0.51\n", 0},
		"a leader":        {usageFile("time,pod,cpu", "%[1]s,a,0.5\n%[1]s,b,0.01", 5), "-o csv --combine max", "cpu,0.51\n", 0},
		"two containers":  {containers, "--combine sum", "--set container=NAME", 1},
		"one of them":     {containers, "-o csv --set container=proxy", half, 0},
		"none to choose":  {usageFile(both, "%s,0.5,1e8", 5), "--set container=app", "has no use", 1},
		"page cache":      {usageFile("time,memory,memory_cache", "%s,900Mi,800Mi", 5), "", "- Memory: it peaks at 900Mi, of which 800Mi is page cache.\n", 0},
		"an overflow":     {usageFile(both, "%s,0.5,100Mi", 5) + "2026-03-07T00:00:00Z,0.5,8191Pi\n", "-o csv", "could have used\nresource,request\n" + half, 0},
		"an ignored hour": {usageFile(both, "%s,0.5,100Mi", 5) + "2026-03-07T00:00:00Z,6,6Gi\n", "-o csv --set ignore=2026-03-07", half, 0},

		"a setting of no use":   {usageFile(both, "%s,0.5,1e8", 5), "--set horizon=24h", "--set horizon has no use", 1},
		"or none for one count": {usageFile(both, "%s,0.5,1e8", 5), "--set targets=cpu=50%", "--set targets has no use", 1},
	} {
		var out bytes.Buffer
		env := term.Env{Program: term.Standalone, In: strings.NewReader(c.file), Out: &out, Err: &out, Now: time.Now}
		if code := Run(t.Context(), env, strings.Fields("rightsize - "+c.flags)); code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: exit code %d, want %d and %q in:\n%s", name, code, c.code, c.want, &out)
		}
	}
}

func TestADoubtfulSettingIsWarnedOfWithAFileToo(t *testing.T) {
	for _, command := range []string{"rightsize", "backtest"} {
		var out bytes.Buffer
		env := term.Env{Program: term.Standalone, In: strings.NewReader(usageFile("time,cpu", "%s,0.5", 3)), Out: &out, Err: &out, Now: time.Now}
		code := Run(t.Context(), env, []string{command, "-", "--set", "min-replicas=2", "--set", "windows=weekends, at most 0"})
		if code != 0 || !strings.Contains(out.String(), "warning: --set min-replicas") {
			t.Errorf("%s: exit code %d, want a warning that the minimum outranks the window in:\n%s", command, code, &out)
		}
	}
}

func TestRightsizeRefusesAFilesFlagForAWorkload(t *testing.T) {
	for flag, value := range map[string]string{"--series": "app", "--requests": "cpu=1"} {
		if _, stderr := runOffline(t, 1, "", "rightsize", "deployment/web", flag, value); !strings.Contains(stderr, flag+" is for a file") {
			t.Errorf("%s: got %q", flag, stderr)
		}
	}
}

func TestASettingOfNoUseIsRefused(t *testing.T) {
	for command, setting := range map[string]string{"forecast": "min-replicas=2", "backtest": "container=app"} {
		var out bytes.Buffer
		env := term.Env{Program: term.Standalone, In: strings.NewReader(usageFile("time,cpu", "%s,0.5", 3)), Out: &out, Err: &out, Now: time.Now}
		if code := Run(t.Context(), env, []string{command, "-", "--set", setting}); code != 1 || !strings.Contains(out.String(), "has no use") {
			t.Errorf("%s: exit code %d, and:\n%s", command, code, &out)
		}
	}
}
