package historyfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/tidetable/tidetable/planner/forecast"
)

const clean = "timestamp,value\n2026-03-14T13:00:00Z,1250.5\n2026-03-14T13:05:00Z,980\n2026-03-14T13:10:00Z,0.25\n"

var (
	first        = time.Date(2026, 3, 14, 13, 0, 0, 0, time.UTC)
	cleanSamples = every(first, 5*time.Minute, 1250.5, 980, 0.25)
	berlin       = must(time.LoadLocation("Europe/Berlin"))
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func every(start time.Time, step time.Duration, values ...float64) (samples []forecast.Sample) {
	for i, value := range values {
		samples = append(samples, forecast.Sample{Time: start.Add(time.Duration(i) * step), Value: value})
	}
	return samples
}

// rewrite writes the clean samples with a layout for the time, and a format for the index, the time and the value.
func rewrite(layout, format string) string {
	var text strings.Builder
	for i, s := range cleanSamples {
		fmt.Fprintf(&text, format+"\n", i, s.Time.Format(layout), s.Value)
	}
	return text.String()
}

func stamped(layout string) string { return "time,load\n" + rewrite(layout, `"%[2]s",%[3]g`) }

func valued(a, b, c string) string {
	return fmt.Sprintf("time;load\n1773493200;%s\n1773493500;%s\n1773493800;%s\n", a, b, c)
}

func timed(a, b, c string) string {
	return fmt.Sprintf("time;load\n%s;1250.5\n%s;980\n%s;0.25\n", a, b, c)
}

func matrix(series ...string) string {
	return `{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(series, ",") + `]}}`
}

const (
	webSeries  = `{"metric":{"pod":"web"},"values":[[1773493200,"1250.5"],[1773493500.0,"980"],[1773493800,"0.25"]]}`
	idleSeries = `{"metric":{"pod":"idle"},"values":[[1773493200,"0"],[1773493500,"NaN"]]}`
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	return must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

func checkSamples(t *testing.T, text string, opts Options, want []forecast.Sample) History {
	t.Helper()
	got, err := Read(strings.NewReader(text), opts)
	if err != nil {
		t.Fatalf("%v\n%.400s", err, text)
	}
	if diff := cmp.Diff(want, got.Samples, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Errorf("samples (-want +got):\n%.2000s\n%.400s", diff, text)
	}
	return got
}

var sameAsClean = map[string]string{
	"clean":             clean,
	"Windows line ends": strings.ReplaceAll(clean, "\n", "\r\n"),
	"Mac line ends":     strings.ReplaceAll(clean, "\n", "\r"),
	"byte-order mark":   "\ufeff" + rewrite(time.RFC3339, "%[2]s,%[3]g"),
	"UTF-16":            utf16(unicode.LittleEndian, unicode.UseBOM, strings.ReplaceAll(clean, ",", "\t")),
	"UTF-16, big":       utf16(unicode.BigEndian, unicode.UseBOM, clean),
	"Windows-1252":      strings.Replace(clean, "value", "d\xe9bit", 1),
	"gzip":              gzipped(clean),
	"code fence":        "```csv\n" + clean + "```\n",

	"semicolons and tabs": strings.ReplaceAll(clean, ",", ";\t"),
	"spaces":              rewrite(time.DateTime, "  %[2]s    %[3]g"),
	"spaces and PM":       "when load\n" + rewrite("1/2/2006 3:04 PM", "%[2]s %[3]g"),
	"Markdown":            "| time | load |\n|---|---|\n" + rewrite(time.DateTime, "| %[2]s | %[3]g |"),
	"sep line":            "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
	"Grafana for Excel":   "\ufeff\"sep=,\"\r\n\"Time\",\"sum(rate(cpu{pod=~\"\"web.*\"\", a=\"\"b\"\"}[5m]))\"\r\n" + rewrite(time.DateTime, "%[2]s,%[3]g"),
	"Grafana by rows":     "Series;Time;Value\n" + rewrite(time.RFC3339, `"web";%[2]q;%[3]g`),

	"titles":                "Load of \"web\", by day\nExported,2026-03-15 08:00\nRows,3\n\n" + clean,
	"groups and units":      "When,Service\ntime,load\nUTC,req/s\n" + rewrite(time.RFC3339, "%[2]s,%[3]g"),
	"heading on 2 lines":    strings.Replace(clean, "value", "\"load,\nper second\"", 1),
	"total":                 clean + ",\nTotal,2230.75\n",
	"total like a time":     valued("1250.5", "980", "0.25") + "Total;1773494100\n",
	"cut short":             clean + "2026-03-14T13:1",
	"comments":              strings.Replace(clean, "980\n", "980\n# restart\n \n,,\n", 1),
	"joined twice":          clean + "\ufeff" + clean,
	"any order":             "980,1773493500\n0.25,1773493800\n1250.5,1773493200\n",
	"pandas index":          ",ds,load\n" + rewrite("2006-01-02 15:04:05-07:00", "%d,%s,%g"),
	"filtered index":        ",ds,load\n" + rewrite(time.DateTime, "7%d0,%s,%g"),
	"index, no header":      rewrite(time.DateTime, "%d,%s,%g"),
	"index last":            "load,ds,\n" + rewrite(time.DateTime, "%[3]g,%[2]s,%[1]d"),
	"unnamed Series":        ",0\n" + rewrite(time.DateTime, "%[2]s,%[3]g"),
	"unnamed DataFrame":     "0,1\n1773493200,1250.5\n1773493500,980\n1773493800,0.25\n",
	"value and label":       "TimeStamp,Value,Label\n" + rewrite(time.RFC3339, "%[2]s,%[3]g,0"),
	"date and time":         "day,hour,load\n" + rewrite("02.01.2006,15:04", "%[2]s,%[3]g"),
	"a coarser date first":  "hour,time,load\n2026-03-14 12:10,2026-03-14 13:00,1250.5\n2026-03-14 12:10,2026-03-14 13:05,980\n2026-03-14 13:10,2026-03-14 13:10,0.25\n",
	"a day and a Unix time": "day,ts,load\n2026-03-14,1773493200,1250.5\n2026-03-14,1773493500,980\n2026-03-14,1773493800,0.25\n",
	"two Unix times":        "date,ts,load\n1773446400,1773493200,1250.5\n1773446400,1773493500,980\n1773446400,1773493800,0.25\n",
	"date of export":        rewrite(time.DateTime, "2026-04-01,%[2]s,%[3]g"),

	"day first":           stamped("02/01/2006 15:04"),
	"month first":         stamped("1/2/2006, 3:04:05\u202fPM"),
	"year first":          stamped("2006/01/02 15:04:05.000"),
	"short year":          stamped("1/2/06 15:04"),
	"month by name":       stamped("02-Jan-06 15:04"),
	"Kibana":              stamped("Jan 2, 2006 @ 15:04:05.000"),
	"HTTP":                stamped(time.RFC1123),
	"Go":                  stamped("2006-01-02 15:04:05 -0700 MST"),
	"JavaScript":          stamped("Mon Jan 02 2006 15:04:05 GMT-0700 (MST)"),
	"date(1)":             stamped(time.UnixDate),
	"date(1) with PM":     stamped("Mon Jan _2 03:04:05 PM MST 2006"),
	"date(1), British":    stamped("Mon _2 Jan 15:04:05 MST 2006"),
	"ctime":               stamped(time.ANSIC),
	"Ruby":                stamped(time.RubyDate),
	"basic ISO":           stamped("20060102T150405Z"),
	"Japanese":            stamped("2006年1月2日 15:04"),
	"several zones":       timed("2026-03-14T18:30:00+05:30", "2026-03-14 08:05-0500", "2026-03-14 15:10:00 UTC+2"),
	"Unix milliseconds":   timed("1773493200000", "1773493500000", "1.7734938E+12"),
	"Unix nanoseconds":    timed("1773493200000000000", "1773493500000000000", "1773493800000000000"),
	"spreadsheet serials": timed("46095,54166667", "46095,54513889", "46095,54861111"),

	"decimal comma":      valued("1250,5", "980", "0,25"),
	"thousands commas":   valued("1,250.50", "980.00", "0.25"),
	"thousands points":   valued("1.250,5", "980", "0,25"),
	"thousands spaces":   valued("1\u00a0250,5", "980", "2,5E-1"),
	"Swiss":              valued("1'250.5", "980", ".25"),
	"Grafana's short":    valued("1.2505 K", "980", "0.25"),
	"Grafana's rates":    valued("1.2505K req/s", "980 req/s", "0.25 req/s"),
	"Grafana's bytes":    valued("1.22119140625 KiB", "980 B", "0.25 B"),
	"percent":            valued("1250.5%", "980%", "0.25%"),
	"quantities":         valued("1250500m", "980", "250m"),
	"units in words":     valued("1250.5 cores", "980000 millicores", "250000 microcores"),
	"a late µ":           strings.Repeat("# exported for the review\n", 50) + valued("1250.5 cores", "980000 mCPU", "250000 µcores"),
	"unit like a prefix": valued("1250.5 msg/s", "980 msg/s", "0.25 msg/s"),
	"remarks":            "time,load,state\n1773493200,1250.5,busy\n1773493500,980,ok\n1773493800,0.25,ok\n",
	"VictoriaMetrics": `{"metric":{"pod":"web"},"values":[1250.5,980],"timestamps":[1773493200000,1773493500000]}` + "\n" +
		`{"metric":{"pod":"web"},"values":[0.25],"timestamps":[1773493800000]}`,
	"CloudWatch's data": `{"MetricDataResults":[{"Id":"m1","Label":"Count","StatusCode":"Complete","Values":[0.25,980,1250.5],
		"Timestamps":["2026-03-14T13:10:00+00:00","2026-03-14T13:05:00+00:00","2026-03-14T14:00:00+01:00"]}],"Messages":[]}`,
	"CloudWatch's statistics": `{"Label":"Count","Datapoints":[{"Timestamp":"2026-03-14T13:05:00Z","Sum":980,"Unit":"Count"},
		{"Timestamp":"2026-03-14T13:00:00Z","Sum":1250.5,"Unit":"Count"},{"Timestamp":1773493800.0,"Sum":0.25,"Unit":"Count"}]}`,
	"Datadog": `{"status":"ok","from_date":1773493200000,"group_by":["a","b"],"series":[{"metric":"container.cpu.usage","scope":"*","start":1773493200000,
		"unit":[{"family":"cpu","name":"millicore","scale_factor":0.001},null],
		"pointlist":[[1773493200000.0,1250500],[1773493500000.0,980000],[1773493800000.0,250],[1773494100000.0,null]]}]}`,
	"Azure": `{"cost":14,"timespan":"2026-03-14T13:00:00Z/2026-03-14T13:20:00Z","value":[{"name":{"value":"UsageNanoCores"},"unit":"NanoCores","timeseries":[{"data":[
		{"timeStamp":"2026-03-14T13:00:00+00:00","average":null,"total":1250.5e9},{"timeStamp":"2026-03-14T13:05:00+00:00","average":null,"total":980e9},
		{"timeStamp":"2026-03-14T13:10:00+00:00","average":null,"total":0.25e9},{"timeStamp":"2026-03-14T13:15:00+00:00"}]}]}]}`,
	"Google": `{"unit":"By","timeSeries":[{"metric":{"type":"kubernetes.io/container/memory/used_bytes"},"resource":{"labels":{"pod_name":"web-0"}},"points":[
		{"interval":{"startTime":"2026-03-14T13:05:00Z","endTime":"2026-03-14T13:10:00Z"},"value":{"doubleValue":0.25}},
		{"interval":{"startTime":"2026-03-14T13:00:00Z","endTime":"2026-03-14T13:05:00Z"},"value":{"doubleValue":"980"}},
		{"interval":{"startTime":"2026-03-14T12:55:00Z","endTime":"2026-03-14T13:00:00Z"},"value":{"doubleValue":1250.5}}]}]}`,
	"Graphite": `[{"target":"web.cpu","datapoints":[[1250.5,1773493200],[980,1773493500],[0.25,1773493800],[null,1773494100]]}]`,
	"InfluxDB": `{"results":[{"series":[{"name":"cpu","columns":["time","mean"],
		"values":[["2026-03-14T13:00:00Z",1250.5],["2026-03-14T13:05:00Z",980],["2026-03-14T13:10:00Z",0.25]]}]}]}`,
	"a record on each line":        rewrite(time.DateTime, `{"time":%[2]q,"app":"web","load":%[3]g}`),
	"Prometheus":                   matrix(webSeries),
	"labels like a reply's fields": matrix(strings.Replace(webSeries, `"pod":"web"`, `"status":"error","unit":"nginx.service","time":"late"`, 1)),
	"Prometheus's data":            `{"resultType":"matrix","result":[` + webSeries + `]}`,
	"Prometheus's series":          "[\n  " + webSeries + "\n]",
}

func TestSavedFormsReadAsTheCleanFile(t *testing.T) {
	for name, text := range sameAsClean {
		t.Run(name, func(t *testing.T) { checkSamples(t, text, Options{}, cleanSamples) })
	}
}

// BenchmarkRead reads about 2 MB: 45 days at one minute.
func BenchmarkRead(b *testing.B) {
	var plain, excel, pairs []string
	for i := range 45 * 24 * 60 {
		at, value := first.Add(time.Duration(i)*time.Minute), 1500+1000*math.Sin(float64(i)/229)
		plain = append(plain, fmt.Sprintf("%s,%.4f\n", at.Format(time.RFC3339), value))
		excel = append(excel, fmt.Sprintf("%s;%d,%04d\r\n", at.In(berlin).Format("02/01/2006 15:04:05"), int(value), i%10000))
		pairs = append(pairs, fmt.Sprintf(`[%d,"%.10f"]`, at.Unix(), value))
	}
	for _, c := range []struct{ name, text string }{
		{"clean", "timestamp,value\n" + strings.Join(plain, "")},
		{"Excel", "Zeit;Last\r\n" + strings.Join(excel, "")},
		{"Prometheus", matrix(`{"values":[` + strings.Join(pairs, ",") + `]}`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			b.ReportAllocs()
			for b.Loop() {
				must(Read(strings.NewReader(c.text), Options{Location: berlin}))
			}
		})
	}
}

func Read(source io.Reader, opts Options) (History, error) {
	text, err := Load(source)
	if err != nil {
		return History{}, err
	}
	return text.Read(opts)
}

func TestAMantissasMarkIsNeverTakenForAThousandsSeparator(t *testing.T) {
	if got := must(Read(strings.NewReader("2026-03-14;12,5e3\n"), Options{})).Samples[0].Value; got != 12500 {
		t.Errorf("12,5e3 is %g", got)
	}
}
