package integration

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssigner "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// A pastStore answers instant queries as of a time, so that an hour of live readings takes a moment.
type pastStore struct{ at time.Time }

func (p *pastStore) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); strings.HasSuffix(r.URL.Path, "/query") {
		r.URL.RawQuery += fmt.Sprint("&time=", p.at.Unix())
	}
	return http.DefaultTransport.RoundTrip(r)
}

// A pastApp is a Deployment whose past is in a store, and the client that reads it.
type pastApp struct {
	*prom.Client
	t     *testing.T
	store *pastStore
	query prom.Query
	end   time.Time
}

// inEachStore writes an hour and a half of a Deployment's past to the real Prometheus, and to the real VictoriaMetrics.
func inEachStore(t *testing.T, spec testbed.Spec, h testbed.History, options string, check func(*testing.T, pastApp)) {
	for _, name := range []string{"Prometheus", "VictoriaMetrics"} {
		t.Run(name, func(t *testing.T) {
			bed, spec, h := testbed.New(t), spec, h
			address := bed.Prometheus.URL
			if name == "VictoriaMetrics" {
				address = bed.StartVictoriaMetrics()
				h.Stores = []string{address}
			}
			cfg, err := config.Parse(fmt.Appendf(nil, "prometheus: {url: '%s', %s}", address, options))
			bed.Must(err)
			spec.Name, h.Span, h.End = "web", 90*time.Minute, pastEnd
			web := bed.Deploy(spec)
			app := pastApp{t: t, store: &pastStore{pastEnd.Add(-time.Minute)}, end: pastEnd}
			app.query = prom.Query{Ref: web.Ref, Measure: web.Workload().Measures(settings.Parse(nil, settings.Install{}))[0], Pods: web.Backfill(h)}
			app.Client, err = prom.NewVia(cfg, app.store)
			bed.Must(err)
			check(t, app)
		})
	}
}

var pastEnd = time.Now().Truncate(time.Hour).Add(-time.Hour)

func (a pastApp) live(at time.Time) *load.Reading {
	a.store.at = at
	return a.Live(a.t.Context(), []prom.Query{a.query})[0].Of(a.query, at)
}

// lastHour returns the live usage of each tick.
func (a pastApp) lastHour() (ticks []time.Time, usage []load.Live) {
	var pods load.Pods
	for _, name := range a.query.Pods {
		pods = append(pods, load.Pod{Name: name, Ready: true})
	}
	for at := a.end.Add(-time.Hour); at.Before(a.end); at = at.Add(15 * time.Second) {
		r := a.live(at)
		ticks, usage = append(ticks, at), append(usage, load.Sum(at, pods, r.Pods, load.Timing{Scrape: r.Scrape, Span: r.Span}))
	}
	return ticks, usage
}

func always(count int) func(time.Time) int { return func(time.Time) int { return count } }

func TestNoisyTimestampsAddNoPodsOnFlatLoad(t *testing.T) {
	const pods, cores = 10, 6.8
	for stack, c := range map[string]struct {
		stamping testbed.Stamping
		history  testbed.History
	}{
		"kube-prometheus-stack":      {testbed.Kept, testbed.History{Every: 10 * time.Second}},
		"kube-prometheus":            {testbed.Discarded, testbed.History{Every: 30 * time.Second}},
		"victoria-metrics-k8s-stack": {testbed.Discarded, testbed.History{Every: 20 * time.Second, Repeated: true}},
	} {
		t.Run(stack, func(t *testing.T) {
			t.Parallel()
			c.history.Replicas = always(pods)
			inEachStore(t, testbed.Spec{Model: testbed.Model{CPU: testbed.Flat(cores), Stamping: c.stamping}}, c.history, "", func(t *testing.T, app pastApp) {
				policy := decide.Policy{Settings: settings.Parse(map[string]string{"tidetable.io/enabled": "true"}, settings.Install{}), Interval: 15 * time.Second}
				var state decide.State
				var sum, changes, highest float64
				count := int32(pods)
				ticks, usage := app.lastHour()
				for i, live := range usage {
					u := app.query.Measure.Usage()
					u.Total, u.Pods, u.Known = live.Total, float64(count), live.Known()
					var d decide.Decision
					if d, state = decide.Step(ticks[i], policy, state, decide.Observation{Replicas: count, Seen: load.Seen{Usage: []load.Usage{u}}}); d.Replicas != count {
						changes++
					}
					count, sum, highest = d.Replicas, sum+float64(d.Replicas), max(highest, live.Total)
					if !u.Known {
						t.Fatalf("usage is unknown at %s", ticks[i])
					}
				}
				mean := sum / float64(len(ticks))
				t.Logf("%.2f pods, %g changes, and at most %.2f of %g cores", mean, changes, highest, cores)
				if math.Abs(mean-pods) > 0.03*pods || changes > 0 {
					t.Errorf("want %d pods throughout", pods)
				}
			})
		})
	}
}

func TestKeptTimestampsShowAStepWithinTwoRefreshes(t *testing.T) {
	t.Parallel()
	rise := pastEnd.Add(-30 * time.Minute)
	model := testbed.Model{CPU: testbed.Square(2, 6, oneDay, rise), Stamping: testbed.Kept}
	inEachStore(t, testbed.Spec{Model: model}, testbed.History{Every: 10 * time.Second, Replicas: always(4)}, "", func(t *testing.T, app pastApp) {
		var total float64
		for _, pod := range app.live(rise.Add(41 * time.Second)).Pods {
			total += pod.Total
		}
		if math.Abs(total-6) > 0.01 {
			t.Errorf("41 s after a step to 6 cores, it reads %.2f", total)
		}
	})
}

func TestIdleSidecarsLeaveUsageWhole(t *testing.T) {
	t.Parallel()
	spec := testbed.Spec{Model: testbed.Model{CPU: testbed.Flat(2), Stamping: testbed.Kept}, Edit: withContainers(testbed.Container("app", "1", ""), testbed.Container("idle", "10m", ""))}
	inEachStore(t, spec, testbed.History{Every: 10 * time.Second, Replicas: always(4)}, "scrapeInterval: 10s", func(t *testing.T, app pastApp) {
		_, usage := app.lastHour()
		if partial := slices.DeleteFunc(slices.Clone(usage), load.Live.Known); len(partial) > 0 {
			t.Errorf("%d of %d readings are incomplete", len(partial), len(usage))
		}
	})
}

func TestPodsThatComeAndGoLeaveFlatHistoryFlat(t *testing.T) {
	change := pastEnd.Add(-40*time.Minute + 7*time.Second)
	counts := func(before, after int) func(time.Time) int {
		return func(at time.Time) int { return map[bool]int{true: before, false: after}[at.Before(change)] }
	}
	for name, c := range map[string]struct {
		history testbed.History
		// A pure rise hides its new pods until their second sample, and a gap the time before its end.
		least float64
	}{
		"all at once":   {testbed.History{Replicas: always(6), Replaced: func(int) time.Time { return change }}, 5.7},
		"one by one":    {testbed.History{Replicas: always(6), Replaced: func(i int) time.Time { return change.Add(time.Duration(i) * 25 * time.Second) }}, 5.7},
		"a fall":        {testbed.History{Replicas: counts(12, 6)}, 5},
		"a rise":        {testbed.History{Replicas: counts(6, 12)}, 4.5},
		"a lost scrape": {testbed.History{Replicas: always(6), Missing: func(at time.Time) bool { return at.After(change) && at.Sub(change) < 150*time.Second }}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.history.Every = 30 * time.Second
			inEachStore(t, testbed.Spec{Model: steadyCPU(6)}, c.history, "", func(t *testing.T, app pastApp) {
				past := app.History(t.Context(), []prom.Query{app.query}, prom.Span{From: app.end.Add(-time.Hour), To: app.end, Step: time.Minute})[0]
				samples := past.History.Load(0)
				if past.Err != nil || len(samples) < 45 {
					t.Fatalf("read %d minutes of an hour: %v", len(samples), past.Err)
				}
				for _, sample := range samples {
					if sample.Value < c.least || sample.Value > 6.4 {
						t.Errorf("6 cores read %.2f, %s after the change", sample.Value, sample.Time.Sub(change))
					}
				}
			})
		})
	}
}

func TestTheWholeLoopOnVictoriaMetrics(t *testing.T) {
	bed := testbed.New(t)
	history, address := threeDays, bed.StartVictoriaMetrics()
	bed.Configure(fmt.Sprintf("prometheus: {url: '%s'}", address))
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("targets", "cpu=70%,memory=70%"), Model: testbed.Model{CPU: testbed.Flat(1.9), Memory: testbed.Flat(100 * mebibyte)}})
	history.Stores = []string{address}
	web.Backfill(history)
	bed.Plan().OK()
	wantFlatPlan(t, bed, web, 3)
	bed.StartApplier()
	web.AwaitEvent("Scheduled", "from 1 to 3")
	setCPU(web, 4)
	web.AwaitEvent("LiveUsage")
	setCPU(web, 0.5)
	web.AwaitReplicas(3)

	// One failed scrape marks every series stale, and doctor must not take that for a store without them.
	bed.FailScrapes()
	client, err := api.NewClient(api.Config{Address: address})
	bed.Must(err)
	bed.Eventually(func() error {
		down, _, _, err := promv1.NewAPI(client).Query(t.Context(), "up == 0", time.Time{})
		if err == nil && down.String() == "" {
			err = errors.New("no scrape has failed yet")
		}
		return err
	})
	terminal{t, bed}.run("doctor --prometheus-url "+address).ends(2, "ok series", "history reaches back")
}

// Google's managed Prometheus does so.
func TestAStoreThatRefusesUnknownParameters(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(1.9)})
	web.Backfill(threeDays)
	var refusals atomic.Int32
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		for name := range r.Form {
			if !slices.Contains([]string{"query", "time", "start", "end", "step"}, name) {
				refusals.Add(1)
				http.Error(w, `{"error": {"code": 400, "message": "Unknown name `+name+`"}}`, http.StatusBadRequest)
				return
			}
		}
		prometheus.ServeHTTP(w, r)
	})
	bed.Plan().OK()
	wantFlatPlan(t, bed, web, 3)
	if refusals.Load() == 0 || refusals.Load() > 2 {
		t.Errorf("%d requests were refused, want only the first, which may be two at once", refusals.Load())
	}
	if err, _ := readThrough(t, web, fmt.Sprintf("prometheus: {url: '%s', params: {dedup: 'true'}}", bed.Prometheus.URL)); !strings.Contains(fmt.Sprint(err), "Unknown name dedup") {
		t.Errorf("the server's message is not in %v", err)
	}
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusTeapot, http.StatusBadGateway} {
		bed.Prometheus.Inject(testbed.Status(status))
		if _, err := readThrough(t, web, fmt.Sprintf("prometheus: {url: '%s'}", bed.Prometheus.URL)); !strings.Contains(fmt.Sprint(err), http.StatusText(status)) {
			t.Errorf("the server's message is not in %v", err)
		}
	}
}

func TestMatchersDoNotHideALocalPrometheussSeries(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(2.6)})
	bed.Configure(fmt.Sprintf("prometheus: {liveURL: '%s', matchers: {cluster: east}}", bed.Prometheus.URL))
	bed.StartApplier()
	web.AwaitReplicas(4)
}

func TestTheSignatureCoversAddedHeaders(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Model: steadyCPU(1)})
	web.Backfill(testbed.History{Span: time.Hour, Every: 15 * time.Second})
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, bytes.NewReader(body))
		again.Header = http.Header{"Content-Type": r.Header["Content-Type"], "X-Amz-Meta-Team": r.Header["X-Amz-Meta-Team"]}
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		err := awssigner.NewSigner().SignHTTP(r.Context(), aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "sesame"}, again, fmt.Sprintf("%x", sha256.Sum256(body)), "aps", "eu-west-1", at)
		if err != nil || r.Header.Get("X-Amz-Meta-Team") != "shop" || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
			t.Errorf("signed as %q, want %q: %v", r.Header.Get("Authorization"), again.Header.Get("Authorization"), err)
		}
		prometheus.ServeHTTP(w, r)
	})
	// With keys given, the AWS library looks for none elsewhere.
	history, live := readThrough(t, web, fmt.Sprintf("prometheus: {url: '%s', http: {http_headers: {X-Amz-Meta-Team: {values: [shop]}}}, "+
		"sigv4: {region: eu-west-1, access_key: AKID, secret_key: sesame}}", bed.Prometheus.URL))
	bed.Must(errors.Join(history, live))
}
