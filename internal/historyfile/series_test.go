package historyfile

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// export writes a row for each pod at every step, each on a clock that is later by some offset.
func export(format string, steps int, offset time.Duration, pods ...string) (rows string) {
	for step := range steps {
		for i, pod := range pods {
			rows += fmt.Sprintf(format+"\n", first.Add(time.Duration(step)*time.Minute+time.Duration(i)*offset).Format(time.RFC3339Nano), pod)
		}
	}
	return rows
}

func TestSeriesOnTheirOwnClocksAddUp(t *testing.T) {
	sum, web := Options{Combine: Sum}, Options{Combine: Sum, Series: "API"}
	long := strings.Repeat("cluster.blue/", 8)
	for name, c := range map[string]struct {
		text string
		opts Options
		want float64
	}{
		"milliseconds apart": {export("%s,%s,1.5", 30, 40*time.Millisecond, "a", "b", "c"), sum, 4.5},
		"evenly staggered":   {export("%s,%s,1.5", 30, 15*time.Second, "a", "b", "c", "d"), sum, 6},
		"equal values":       {export("%s,%s,1.5", 30, 0, "a", "b"), sum, 3},
		"numbered pods":      {"time,replica,load\n" + export("%s,%s,1.5", 30, time.Second, "1", "2"), sum, 3},
		"some rows":          {export("%s,%s,1.5", 30, time.Second, "api-1", "db-1", "api-2"), web, 3},
		"some columns":       {fmt.Sprintf("time,%sapi-1,%[1]sdb-1,%[1]sapi-2\n", long) + export("%s,1,70,%s", 30, 0, "2"), web, 3},
		"a missed sample":    {strings.Replace(export("%s,%s,1.5", 30, 0, "a", "b"), "2026-03-14T13:07:00Z,b,1.5\n", "", 1), sum, 3},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Read(strings.NewReader(c.text), Options{}); err == nil || !strings.Contains(err.Error(), "--combine sum") {
				t.Errorf("without options: got %v", err)
			}
			want := every(first, time.Minute, make([]float64, 30)...)
			for i := range want {
				want[i].Value = c.want
			}
			checkSamples(t, c.text, c.opts, want)
		})
	}
	_, err := Read(strings.NewReader(fmt.Sprintf("time,%sapi-1,%[1]sdb-1\n", long)+export("%s,1,%s", 3, 0, "2")), Options{})
	if err == nil || !strings.Contains(err.Error(), `/api-1"`) || !strings.Contains(err.Error(), `/db-1"`) {
		t.Errorf("long names are not told apart: %v", err)
	}
}

func TestPodsThatComeAndGoCountWhileTheyRun(t *testing.T) {
	random, text := rand.New(rand.NewPCG(3, 4)), ""
	const minutes = 600
	running := make([]float64, minutes)
	for pod := range 40 {
		from, offset := random.IntN(minutes), time.Duration(random.IntN(60_000))*time.Millisecond
		for minute := from; minute < min(minutes, from+60+4*pod); minute++ {
			text += fmt.Sprintf("%s,pod-%d,1\n", first.Add(time.Duration(minute)*time.Minute+offset).Format(time.RFC3339Nano), pod)
			running[minute]++
		}
	}
	var off float64
	got := must(Read(strings.NewReader(text), Options{Combine: Sum})).Samples
	for _, s := range got {
		miss := s.Value - running[s.Time.Sub(first)/time.Minute]
		off += max(miss, -miss) / float64(len(got))
	}
	if off > 0.1 || len(got) < minutes*9/10 {
		t.Errorf("%d samples are off by %.2f pods on average", len(got), off)
	}
}

func TestDifferentUnitsAreNeverAddedUp(t *testing.T) {
	for name, text := range map[string]string{
		"quantities": "time,pod,x,z\n" + export("%s,%s,250m,100Mi", 5, 0, "a", "b"),
		"headings":   "time,cpu,memory\n" + export("%s,0.25,%s", 5, 0, "1e8"),
		"brackets":   "time,Usage [MHZ],Usage [%]\n" + export("%s,900,%s", 5, 0, "30"),
		"labels":     export("%s,%s,1", 5, 0, "cpu_cores", "memory_bytes"),
		"metrics":    matrix(`{"metric":{"__name__":"up"},"values":[[1773493200,"1"]]}`, `{"metric":{"__name__":"load"},"values":[[1773493200,"1"]]}`),
		"statistics": `{"Datapoints":[{"Timestamp":"2026-03-14T13:05:00Z","Sum":980,"Average":3}]}`,
	} {
		for _, opts := range []Options{{}, {Combine: Sum}} {
			if _, err := Read(strings.NewReader(text), opts); err == nil || strings.Contains(err.Error(), "--combine") || !strings.Contains(err.Error(), "--column") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
