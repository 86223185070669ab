package config

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"prometheus: {uri: x}":                "field uri not found",
		"prometheus: {matchers: {a-b: c}}":    "not a label name",
		"queries: {cpu: up}":                  "no built-in measure",
		"defaults: {tolerence: 5%}":           "did you mean tolerance",
		"defaults: {targets: rps=5}":          `no measure "rps"`,
		"defaults: {enabled: 'true'}":         "cannot be a default",
		"plannerSchedule: CRON_TZ=UTC":        "five fields",
		"warmUp: 2h":                          "from 0s to 1h",
		"prometheus: {scrapeInterval: 100ms}": "at least 1s",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestInstall(t *testing.T) {
	c, err := Parse([]byte("{queries: {rps: up}, defaults: {targets: rps=5, defaultReplicas: 3}, plannerSchedule: '*/5 * * * *'}"))
	if install := c.Install(); err != nil || install.PlannerPeriod != 5*time.Minute || install.Defaults["defaultReplicas"] != "3" {
		t.Errorf("got %+v, %v", install, err)
	}
}

func TestAFileFromTheClusterNamesNoLocalFile(t *testing.T) {
	c, err := ParsePublic([]byte("prometheus: {http: {authorization: {credentials_file: key}, http_headers: {X-Tenant: {values: [shop], files: [key]}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	if header := c.Prometheus.HTTP.HTTPHeaders.Headers["X-Tenant"]; c.Prometheus.HTTP.Authorization != nil || len(header.Files) > 0 || len(header.Values) != 1 {
		t.Errorf("got %+v and %+v", c.Prometheus.HTTP, header)
	}
}

func TestOnlyAQueryThatTakesNoRateMayBeABacklog(t *testing.T) {
	c := Config{Queries: map[string]string{
		"rate": "sum(rate(requests_total[2m]))", "rule": "job:requests:rate5m", "suffix": "requests_rate", "increase": "increase(jobs_total[5m])",
		"queue": `sum(ready{queue="migrate"})`,
	}}
	if got := c.Install().Gauges; !slices.Equal(got, []string{"queue"}) {
		t.Errorf("got %v", got)
	}
}
