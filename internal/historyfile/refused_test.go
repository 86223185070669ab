package historyfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	cases := map[string]struct {
		text, want string
		opts       Options
	}{
		"empty":                  {text: " \n", want: "the file is empty"},
		"nested without end":     {text: strings.Repeat("[", 9000) + strings.Repeat("]", 9000), want: "nested more than 50 deep"},
		"JSON cut after a value": {text: `[[1773493200,1],[1773493500,2]`, want: "cut short"},
		"JSON cut after a key":   {text: `{"values":[[1773493200,1],[1773493500,2]],"more":`, want: "cut short"},
		"header only":            {text: "time,value\n", want: "no row holds both"},
		"no times":               {text: "value\n1\n2\n", want: `line 2 is "1"`},
		"no dates":               {text: "09:00,1\n09:05,2\n", want: "no dates"},
		"workbook":               {text: "PK\x03\x04\x14\x00", want: "save the sheet as CSV"},
		"binary":                 {text: "\x7fELF\x00\x00", want: "not text"},
		"bad first value":        {text: valued("about 3", "4", "5"), want: `line 2, column 2 "load": "about 3" is not a number`},
		"bad last value":         {text: valued("3", "4", "five"), want: `line 4, column 2 "load": "five"`},
		"bad first time":         {text: "31 Okt 2026 23:55,1\n01 Nov 2026 00:00,2\n01 Nov 2026 00:05,2\n", want: "line 1, column 1"},
		"bad middle time":        {text: timed("2026-03-14", "soon", "2026-03-16"), want: `line 3, column 1 "time": "soon"`},
		"a Finnish month":        {text: timed("1 Mar 2026", "2 marraskuuta 2026", "3 Mar 2026"), want: `line 3, column 1`},
		"no such date":           {text: timed("2026-02-28", "2026-02-29", "2026-03-01"), want: `"2026-02-29" is not a date`},
		"mixed orders":           {text: timed("13/03/2026", "14/03/2026", "03/15/2026"), want: `"03/15/2026" is not a date`},
		"skipped hour":           {text: "2026-03-29 02:30,1\n", opts: Options{Location: berlin}, want: "not a time in the zone Europe/Berlin"},
		"stray Unix time":        {text: timed("1773493200", "1773493500", "17734938") + "1773494100;1\n1773494400;1\n", want: "line 4"},
		"mixed marks":            {text: valued("1.5", "2,5", "3"), want: "--decimal"},
		"mixed units":            {text: valued("50 s", "1.2 B", "3 s"), want: "not in the unit"},
		"unknown unit":           {text: valued("5 kilofrobs", "6 kilofrobs", "7 kilofrobs"), want: `line 2, column 2 "load": "5 kilofrobs" is in a unit that is not known`},
		"a reply's unit":         {text: `{"unit":"Furlongs","values":[[1773493200,1]]}`, want: `"Furlongs", a unit that is not known`},
		"a unit not in UTF-8":    {text: valued("0", "5 \xb5cores", "7 \xb5cores"), want: "save the file as CSV in UTF-8"},
		"groups not in UTF-8":    {text: valued("1\xa0250", "2\xa0000", "3\xa0000"), want: "save the file as CSV in UTF-8"},
		"a date with no year":    {text: timed("Mar 14 13:00:00", "Mar 14 13:05:00", "Mar 14 13:10:00"), want: "2026-03-02T09:00:00Z"},
		"two times in a record":  {text: `[{"date":"2026-03-14","ts":1773493200,"load":1}]`, want: "--time-column"},
		"a quantity in a record": {text: `[{"ts":1773493200,"cpu":"1"},{"ts":1773493500,"cpu":"250m"}]`, want: "not a time and a number"},
		"pairs with no time":     {text: `{"index":[1773493200,1773493500],"data":[[1,2],[3,4]]}`, want: "not a time and a number"},
		"unquoted comma":         {text: "time,value\n1773493200,12,5\n1773493500,13,1\n", want: "line 2 has 3 cells"},
		"open quote":             {text: "time,value,note\n1773493200,1,\n1773493500,2,\"slow\n1773493800,3,\n", want: "line 3: a quotation mark"},
		"negative":               {text: valued("-1", "−2", "3"), want: "negative"},
		"huge":                   {text: valued("1e300", "1e300", "3"), want: "too large"},
		"unknown column":         {text: clean, opts: Options{Columns: []string{"cpu"}}, want: `1 "timestamp", 2 "value"`},
		"time as value":          {text: clean, opts: Options{Columns: []string{"1"}}, want: "holds the times"},
		"needless start":         {text: clean, opts: Options{Start: "2026-01-01"}, want: "leave it out"},
		"bad start":              {text: timed("0", "1", "2"), opts: Options{Start: "01/02/2026"}, want: "--start is"},
		"bad option":             {text: clean, opts: Options{Decimal: "dot"}, want: "use point or comma"},
		"failed query":           {text: `{"status":"error","error":"parse error"}`, want: "parse error"},
		"empty reply":            {text: matrix(), want: "no series"},
		"instant query":          {text: matrix(`{"metric":{},"value":[1773493200,"1"]}`), want: "query_range"},
		"other JSON":             {text: `{"kind":"Pod","spec":{"replicas":1}}`, want: "as CSV"},
		"reply cut short":        {text: matrix(webSeries)[:90], want: "cut short"},
		"all NaN":                {text: matrix(`{"values":[[1773493200,"NaN"]]}`), want: "all the values are empty"},
		"too many cells":         {text: strings.Repeat(",", maxCells), want: "5 million cells"},
		"sparse and giant":       {text: strings.Repeat("1,", 5000) + strings.Repeat("\n1", 5000), want: "5 million cells"},
	}
	for name, c := range cases {
		if _, err := Read(strings.NewReader(c.text), c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got error %v, want one with %q", name, err, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestInputPastTheLimitIsRefused(t *testing.T) {
	large := must(os.Create(filepath.Join(t.TempDir(), "large.csv")))
	defer large.Close()
	must(0, large.Truncate(maxBytes+1))
	bomb := strings.Repeat(gzipped(strings.Repeat("0", 1<<20)), maxBytes>>20+1)
	for name, source := range map[string]io.Reader{"file": large, "stream": endless{}, "gzip": strings.NewReader(bomb)} {
		if _, err := Read(source, Options{}); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
