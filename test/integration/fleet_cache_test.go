package integration

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/config"
	"github.com/tidetable/tidetable/internal/cluster/prom"
	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/planjob"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// planAt runs the planner in this process, so that its clock can be set, and returns its summary.
func planAt(t *testing.T, bed *testbed.Bed, now time.Time) map[string]int {
	t.Helper()
	return planThrough(t, bed, kubeClientFor(bed, bed.KubeconfigOf("planner")), now)
}

func planThrough(t *testing.T, bed *testbed.Bed, kube client.Client, now time.Time) map[string]int {
	t.Helper()
	cfg, err := config.Load(bed.ConfigFile())
	bed.Must(err)
	prometheus, err := prom.New(cfg)
	bed.Must(err)
	var log strings.Builder
	job := planjob.Job{
		Kube: kube, Prometheus: prometheus, Config: cfg,
		Now: func() time.Time { return now }, Log: slog.New(slog.NewTextHandler(&log, nil)),
	}
	if err := job.Run(t.Context()); err != nil {
		t.Fatalf("%v:\n%s", err, &log)
	}
	return testbed.RunCounts(log.String())
}

// deployWithPast has a history of a sample a minute, and no pods.
func deployWithPast(bed *testbed.Bed, name string, span time.Duration, cpu testbed.Curve) *testbed.App {
	bed.Configure("prometheus: {scrapeInterval: 1m}")
	app := bed.Deploy(testbed.Spec{Name: name, Settings: brisk(), Model: testbed.Model{CPU: cpu}, Edit: withoutPods})
	app.Backfill(testbed.History{Span: span, Every: time.Minute})
	return app
}

func withoutPods(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }

// rippled is a daily cycle that no two days repeat exactly.
func rippled(at time.Time) float64 {
	return testbed.Sine(1, 6, oneDay, time.Unix(0, 0))(at) * (1 + 0.05*math.Sin(float64(at.Unix())/997))
}

func wantSamePlan(t *testing.T, want, got *schedule.Schedule) {
	t.Helper()
	got.Revision = want.Revision
	if diff := cmp.Diff(want, got); diff != "" || !want.Trusted && !want.Outrun {
		t.Errorf("want equal, followed plans: %s\n%s", want.Why, diff)
	}
}

func TestAWarmRunAsksForWhatIsNewInOneBatch(t *testing.T) {
	bed := testbed.New(t)
	var apps []*testbed.App
	for _, name := range []string{"cart", "search", "web"} {
		apps = append(apps, deployWithPast(bed, name, 3*oneDay, rippled))
	}
	now := time.Now()
	cold := planAt(t, bed, now.Add(-2*time.Hour))
	written := cacheOf(t, bed, apps[0]).ResourceVersion

	asked := len(bed.Prometheus.Requests())
	warm := planAt(t, bed, now)
	for _, request := range bed.Prometheus.Requests()[asked:] {
		start, err := strconv.ParseFloat(request.Form.Get("start"), 64)
		if query := request.Form.Get("query"); err != nil || now.Sub(time.Unix(int64(start), 0)) > 150*time.Minute || !strings.Contains(query, "cart|search|web") {
			t.Errorf("a warm run asked from %s for %s", time.Unix(int64(start), 0), query)
		}
	}
	if warm["planned"] != 3 || warm["queries"] == 0 || warm["queries"] >= 3 || warm["samples"] > cold["samples"]/20 {
		t.Errorf("the warm run took %v, and the cold one %v", warm, cold)
	}
	if cacheOf(t, bed, apps[0]).ResourceVersion != written {
		t.Error("a cache was rewritten after 2 hours")
	}
	planAt(t, bed, now.Add(2*time.Hour))
	if cacheOf(t, bed, apps[0]).ResourceVersion == written {
		t.Error("a cache was not rewritten after 4 hours")
	}
}

func TestACachedPlanEqualsAnUncachedOneAndACorruptCacheIsRefetched(t *testing.T) {
	bed := testbed.New(t)
	web := deployWithPast(bed, "web", 4*oneDay, rippled)
	now := time.Now()
	replan := func() (*schedule.Schedule, int) {
		deleteConfigMap(t, bed, store.Name(web.Ref))
		samples := planAt(t, bed, now)["samples"]
		return planOf(t, bed, web), samples
	}
	planAt(t, bed, now.Add(-5*time.Hour))
	cached, fewSamples := replan()
	deleteConfigMap(t, bed, store.CacheName(web.Ref))
	uncached, allSamples := replan()
	wantSamePlan(t, uncached, cached)
	if fewSamples > allSamples/10 {
		t.Fatalf("the cache was not used: %d samples against %d", fewSamples, allSamples)
	}

	for name, spoil := range map[string]func([]byte) []byte{
		"a flipped bit": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		"cut short":     func(data []byte) []byte { return data[:len(data)/2] },
		"plain words":   func([]byte) []byte { return []byte("nonsense") },
	} {
		cache := cacheOf(t, bed, web)
		for key, data := range cache.BinaryData {
			cache.BinaryData[key] = spoil(data)
		}
		_, err := bed.Client.CoreV1().ConfigMaps(bed.Namespace).Update(t.Context(), cache, metav1.UpdateOptions{})
		bed.Must(err)
		refetched, samples := replan()
		wantSamePlan(t, uncached, refetched)
		// Damage past the header shows only after what is new has been read.
		if _, next := replan(); samples < allSamples || samples > allSamples+fewSamples || next > fewSamples {
			t.Errorf("%s: the runs read %d and then %d samples, want %d and then few", name, samples, next, allSamples)
		}
	}
}

// retainedSince is the fault of a Prometheus that has dropped all that is older.
func retainedSince(oldest time.Time) testbed.Fault {
	return func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		start, _ := strconv.ParseFloat(r.Form.Get("start"), 64)
		end, _ := strconv.ParseFloat(r.Form.Get("end"), 64)
		first := float64(oldest.Truncate(time.Minute).Unix())
		if end < first {
			testbed.Empty(w, r, prometheus)
			return
		}
		r.Form.Set("start", strconv.FormatFloat(max(start, first), 'f', -1, 64))
		body := r.Form.Encode()
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		prometheus.ServeHTTP(w, r)
	}
}

func TestAWeeklyCycleIsLearntFromADayOfRetention(t *testing.T) {
	bed := testbed.New(t)
	now := time.Now()
	// Tomorrow is the first day of the week's busy half, which no day before it foretells.
	rise := now.Truncate(oneDay).Add(oneDay)
	weekly := testbed.Square(1, 3, 7*oneDay, rise)
	web := deployWithPast(bed, "web", 22*oneDay, func(at time.Time) float64 { return weekly(at) * rippled(at) })
	for at := now.Add(-25 * 20 * time.Hour); !at.After(now); at = at.Add(20 * time.Hour) {
		bed.Prometheus.Inject(retainedSince(at.Add(-oneDay)))
		planAt(t, bed, at)
	}
	knowsTheWeek := func() error {
		s := planOf(t, bed, web)
		// The day's peak of 6 cores is tripled, at 0.7 a pod.
		if peak, _ := s.Peak(rise, rise.Add(oneDay)); peak < 24 || !slices.Contains(s.Targets[0].Cycles, schedule.Duration{Duration: 7 * oneDay}) {
			return fmt.Errorf("want a weekly cycle, and 26 pods or so tomorrow:\n%s", s.Text())
		}
		return nil
	}
	bed.Must(knowsTheWeek())

	deleteConfigMap(t, bed, store.CacheName(web.Ref))
	planAt(t, bed, now.Add(time.Second))
	if knowsTheWeek() == nil {
		t.Error("the week is known without the cache, so Prometheus gave more than a day")
	}
}

func TestACacheOutlivesItsDeploymentByAWeek(t *testing.T) {
	bed := testbed.New(t)
	web, gone := deployWithPast(bed, "web", 3*oneDay, rippled), deployWithPast(bed, "gone", oneDay, rippled)
	now := time.Now()
	planAt(t, bed, now)
	before := planOf(t, bed, web)
	bed.Kubectl("delete", "deployment", "web", "gone").OK()
	bed.Eventually(func() error {
		if recordOf(t, bed, web).Object != nil {
			return fmt.Errorf("the schedule of %s outlives it", web.Name)
		}
		return nil
	})

	// Prometheus has lost everything, so the new Deployment's past can only come from the cache.
	bed.Prometheus.Inject(testbed.Empty)
	web = bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Edit: withoutPods})
	planAt(t, bed, now)
	wantSamePlan(t, before, planOf(t, bed, web))

	planAt(t, bed, now.Add(6*oneDay))
	if cacheOf(t, bed, gone) == nil {
		t.Error("a cache was swept after 6 days")
	}
	planAt(t, bed, now.Add(8*oneDay))
	if cacheOf(t, bed, gone) != nil || cacheOf(t, bed, web) == nil {
		t.Error("after 8 days, want only the cache of the deleted Deployment swept")
	}
}
