package historyfile

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// wide writes an hour of a load that rises, with a column for each heading that holds its share of it.
func wide(headings string, shares ...float64) string {
	text := "time," + headings + "\n"
	for minute := range 60 {
		text += fmt.Sprint(first.Unix() + 60*int64(minute))
		for _, share := range shares {
			text += fmt.Sprint(",", share*float64(1+minute%7))
		}
		text += "\n"
	}
	return text
}

// labelled writes a reply of Prometheus in which each series is 1 for an hour.
func labelled(labels ...string) string {
	var all []string
	for _, one := range labels {
		all = append(all, during(one, 0, time.Hour))
	}
	return matrix(all...)
}

func during(labels string, from, to time.Duration) string {
	var pairs, values []string
	for label := range strings.FieldsSeq(labels) {
		key, value, _ := strings.Cut(label, "=")
		pairs = append(pairs, fmt.Sprintf("%q:%q", key, value))
	}
	for at := from; at <= to; at += time.Minute {
		values = append(values, fmt.Sprintf(`[%d,"1"]`, first.Add(at).Unix()))
	}
	return fmt.Sprintf(`{"metric":{%s},"values":[%s]}`, strings.Join(pairs, ","), strings.Join(values, ","))
}

func TestSeriesThatIncludeOneAnotherAreNeverCombined(t *testing.T) {
	for name, text := range map[string]string{
		"a total":                      wide("north,south,Grand Total", 1, 2, 3.5),
		"a mean":                       wide("north,south,avg_load", 1, 2, 1.5),
		"a total in another language":  wide("api-0,api-1,Summe,Mittel", 1, 3, 4, 2),
		"one that only values show":    wide("north,south,shop", 1, 2, 3),
		"a constant one":               "time,north,south,shop\n" + export("%s,1,2,%s", 5, 0, "3"),
		"the workload beside its pods": wide("web-a,web-b,web", 1, 2, 3),
		"one that comes first":         "time,shop,north,south\n" + export("%s,3,1,%s", 5, 0, "2"),
		"one beside a mean":            wide("nord,ost,Summe,Mittel", 1, 3, 4, 2),
		"one among the rows":           "time,region,load\n" + export("%s,%s", 5, 0, "north,1", "shop,7", "south,2", "west,4"),
		"one beside a single pod":      wide("api-0,Gesamt", 1, 1),
		"a level line":                 strings.ReplaceAll(wide("north,south,Grenze", 1, 2, 0), ",0\n", ",20\n"),
		"a total with no name":         labelled("pod=api-0", "pod=api-1", ""),
		"a row for the total":          "time,pod,cpu\n" + export("%s,%s,1", 5, 0, "a", "b", "ALL"),
		"a line among pods":            wide("api-0,api-1,HPA goal 70%", 1, 2, 9),
		"a limit in camel case":        wide("used,podLimit", 1, 4),
		"a quota":                      wide("quota - limits,north,south", 9, 1, 2),
		"a limit for each pod":         wide("api-0,api-0_limit", 1, 4),
		"a limit in a label":           "time,pod,what,cpu\n" + export("%s,api-0,%s,1", 5, 0, "used", "cap"),
		"a pod and its containers":     labelled("pod=api-0 id=/a container=", "pod=api-0 id=/a/1 container=app"),
		"the same in headings":         wide("api-0,api-0/app,api-0/proxy,api-1", 3, 2, 1, 7),
		"the same as PromQL prints it": wide(`"{pod=""api-0""}","{container=""app"", pod=""api-0""}"`, 3, 2),
		"the same in rows":             "time,pod,container,cpu\n" + export("%s,api-0,%s,1", 5, 0, "", "app", "proxy"),
		"a namespace and its pods":     labelled("namespace=shop", "namespace=shop pod=api-0"),
		"two jobs":                     labelled("pod=api-0 job=kubelet instance=n:10250", "pod=api-0 job=cadvisor instance=n:8080"),
		"two collectors of any name":   labelled("pod=api-0 agent=blue", "pod=api-0 agent=green"),
		"two servers":                  labelled("app=api prometheus_replica=p-0", "app=api prometheus_replica=p-1"),
		"one pod's heading twice":      wide("api-0,api-0", 1, 1),
		"a histogram's buckets":        labelled("le=0.1", "le=0.5"),
		"Datadog's pod and container":  `{"series":[{"scope":"pod_name:a,kube_container_name:N/A","pointlist":[[1773493200,2]]},{"scope":"pod_name:a,kube_container_name:app","pointlist":[[1773493200,1]]}]}`,
		"two of Datadog's queries":     `{"series":[{"scope":"app:a","query_index":0,"pointlist":[[1773493200,2]]},{"scope":"app:a","query_index":1,"pointlist":[[1773493200,1]]}]}`,
	} {
		for _, combine := range []string{Sum, Mean} {
			if _, err := Read(strings.NewReader(text), Options{Combine: combine}); err == nil || !strings.Contains(err.Error(), "not separate parts") {
				t.Errorf("the %s with %s: got the error %v", combine, name, err)
			}
		}
	}
}

func TestAPodsRowsForOneTimeAreAveragedButNeverAdded(t *testing.T) {
	twice := "time,pod,cpu\n" + export("%s,api-0,%s", 3, 0, "1", "2")
	if _, err := Read(strings.NewReader(twice), Options{Combine: Sum}); err == nil || !strings.Contains(err.Error(), "not separate parts") {
		t.Errorf("got the error %v", err)
	}
	checkSamples(t, twice, Options{Combine: Mean}, every(first, time.Minute, 1.5, 1.5, 1.5))
}

func TestSeparatePartsAddUp(t *testing.T) {
	azure := func(pod string) string {
		return `{"metadatavalues":[{"name":{"value":"podName"},"value":"` + pod + `"}],"data":[{"timeStamp":"2026-03-14T13:00:00Z","average":2}]}`
	}
	for name, c := range map[string]struct {
		text string
		opts Options
		want float64
	}{
		"pods of which one does half":   {text: wide("api-0,api-1,api-2", 1, 2, 3), want: 6},
		"services":                      {text: wide("api,api-gateway,worker", 1, 2, 4), want: 7},
		"a service with a version":      {text: wide("cart,search,pay-v2", 1, 2, 4), want: 7},
		"a small steady job":            {text: strings.ReplaceAll(wide("web,cron", 1, 0), ",0\n", ",0.5\n"), want: 1.5},
		"a field for each pod":          {text: `[{"ts":1773493200,"api-0":1,"api-1":2}]`, want: 3},
		"replies that overlap":          {text: labelled("pod=a", "pod=b") + labelled("pod=a", "pod=b"), want: 2},
		"records that differ elsewhere": {text: `[{"ts":1773493200,"port":80,"load":1},{"ts":1773493200,"port":81,"load":1}]`, opts: Options{Columns: []string{"load"}}, want: 2},
		"names that are alike":          {text: wide("web-a,web-b,web-c", 1, 2, 3), want: 6},
		"one measure of each":           {text: wide("eu requests total,us requests total", 1, 2), want: 3},
		"pods named like a summary":     {text: wide("request-router-7d4f9-x2x4z,api-0,agent-xkqzv", 1, 2, 4), want: 7},
		"a pod with a plain name":       {text: labelled("pod=api-0", "pod=api-1", "pod=nginx"), want: 3},
		"addresses":                     {text: wide("10.0.1.2:80,10.0.2.1:80", 1, 2), want: 3},
		"columns with one heading":      {text: wide("app,app", 1, 2), want: 3},
		"columns with none":             {text: "1773493200,4,5\n1773493500,4,5\n", want: 9},
		"containers":                    {text: labelled("pod=a container=app image=max", "pod=a container=proxy", "pod=b container=app zone=z"), want: 3},
		"a pod's status codes":          {text: labelled("pod=a code=200", "pod=a code=500"), want: 2},
		"paths":                         {text: labelled("path=/", "path=/api", "path=/api/users"), want: 3},
		"one pod in each cluster":       {text: labelled("cluster=eu pod=db-0", "cluster=us pod=db-0"), want: 2},
		"a restart":                     {text: matrix(during("pod=a id=1", 0, 30*time.Minute), during("pod=a id=2", 26*time.Minute, time.Hour)), want: 1},
		"Azure's dimensions":            {text: `{"value":[{"timeseries":[` + azure("a") + "," + azure("b") + `]}]}`, want: 4},
		"the parts, by --series":        {text: labelled("pod=a", "pod=a container=app", "pod=a container=proxy"), opts: Options{Series: "container="}, want: 2},
		"any that are named":            {text: wide("max,moritz,Total", 1, 2, 3), opts: Options{Columns: []string{"max", "moritz"}}, want: 3},
	} {
		c.opts.Combine = Sum
		if got, err := Read(strings.NewReader(c.text), c.opts); err != nil || got.Samples[0].Value != c.want {
			t.Errorf("%s: got %v and the error %v, want %g", name, got.Samples[:min(1, len(got.Samples))], err, c.want)
		}
	}
}
