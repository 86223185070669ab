package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// deployMany makes Deployments with no pods and no history, which are the cheapest to plan.
func deployMany(t *testing.T, bed *testbed.Bed, prefix string, count int) (apps []*testbed.App) {
	t.Helper()
	for i := range count {
		spec := testbed.Spec{Name: fmt.Sprint(prefix, i), Settings: brisk(), Edit: withoutPods}
		_, err := bed.Client.AppsV1().Deployments(bed.Namespace).Create(t.Context(), spec.Deployment(), metav1.CreateOptions{})
		bed.Must(err)
		apps = append(apps, bed.App(spec.Name))
	}
	return apps
}

func TestShardsCoverTheFleetOnce(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("defaults: {history: 1h}")
	apps := deployMany(t, bed, "web-", 24)
	shard := func(index string) testbed.Result {
		cmd := bed.Command("tidetable", "planner", "--config", bed.ConfigFile(), "--kubeconfig", bed.KubeconfigOf("planner"), "--shards=3")
		cmd.Env = append(cmd.Env, "JOB_COMPLETION_INDEX="+index)
		return testbed.Run(t, cmd)
	}
	for _, index := range []string{"", "3"} {
		if got := shard(index); got.Code == 0 || !strings.Contains(got.Stderr, "Indexed Job") {
			t.Errorf("with the index %q: exit code %d and %q", index, got.Code, got.Stderr)
		}
	}
	for _, index := range []string{"0", "1", "2"} {
		if due := testbed.RunCounts(shard(index).OK().Stderr)["due"]; due == 0 || due == len(apps) {
			t.Errorf("shard %s has %d of %d Deployments", index, due, len(apps))
		}
	}
	wantRevision(t, bed, 1, apps...)
}

// startPlannerUntil returns a run that hangs on its first query of history that holds a text.
func startPlannerUntil(bed *testbed.Bed, text string) *testbed.Process {
	var asked atomic.Bool
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "query_range") || !strings.Contains(r.Form.Get("query"), text) {
			prometheus.ServeHTTP(w, r)
			return
		}
		asked.Store(true)
		<-r.Context().Done()
	})
	planner := bed.StartPlanner()
	bed.Eventually(func() error {
		if !asked.Load() {
			return fmt.Errorf("the planner has not asked for %s", text)
		}
		return nil
	})
	return planner
}

func TestARunThatIsCutShortHasPlannedTheStalest(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("{prometheus: {maxConcurrentQueries: 1, timeout: 1h}, defaults: {history: 1h}}")
	// By name, the fresh would come first.
	fresh, stale := deployMany(t, bed, "fresh-", 2), deployMany(t, bed, "stale-", 20)
	planAt(t, bed, time.Now().Add(-time.Hour))
	for _, app := range fresh {
		s := planOf(t, bed, app)
		s.PlannedAt = time.Now().Add(-time.Minute)
		text, err := s.Marshal()
		bed.Must(err)
		overwriteSchedule(bed, app, string(text))
	}

	planner := startPlannerUntil(bed, "fresh-")
	if code, log := planner.Stop(), planner.Log(); code != 0 || testbed.RunCounts(log)["left"] != len(fresh) || !strings.Contains(log, "planner.shards") {
		t.Errorf("want %d left, and advice:\n%s", len(fresh), log)
	}
	wantRevision(t, bed, 2, stale...)
	wantRevision(t, bed, 1, fresh...)

	// Only the deadline can end this run, whose first query hangs.
	awaitEnd(bed, bed.StartPlanner("--deadline=2s"))
	wantRevision(t, bed, 1, fresh...)
}

func TestQueriesStayWithinTheirBound(t *testing.T) {
	bed := testbed.New(t)
	// These make three batches, which the planner could read at once.
	const bound, fleet = 2, 41
	// The applier has a request for each named query at once.
	bed.Configure(fmt.Sprintf(`{prometheus: {maxConcurrentQueries: %d}, queries: {a: 'vector(1)', b: 'vector(1)', c: 'vector(1)'}, defaults: {targets: 'a=5,b=5,c=5', history: 1h, step: 5m}}`, bound))
	deployMany(t, bed, "worker-", fleet)
	var lock sync.Mutex
	var running, most, asked int
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		lock.Lock()
		running, most, asked = running+1, max(most, running+1), asked+1
		lock.Unlock()
		testbed.Slow(50*time.Millisecond)(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The count falls before the reply, which frees the client's slot.
			lock.Lock()
			running--
			lock.Unlock()
			prometheus.ServeHTTP(w, r)
		}))
	})
	await := func(who string) {
		bed.Eventually(func() error {
			lock.Lock()
			defer lock.Unlock()
			if asked < fleet || most != bound {
				return fmt.Errorf("the %s asked %d queries, up to %d at once", who, asked, most)
			}
			most, asked = 0, 0
			return nil
		})
	}
	bed.Plan().OK()
	await("planner")
	bed.StartApplier()
	await("applier")
}

func TestAnInstallServesOnlyItsNamespacesWithRoles(t *testing.T) {
	bed := testbed.New(t)
	second, foreign := bed.NewNamespace(), bed.NewNamespace()
	served := bed.Namespace + "," + second
	bed.KubeconfigOf("planner")
	bed.Apply(bed.Helm("template", bed.Namespace, chartDir, somePrometheus, "--show-only=templates/rbac.yaml",
		"--set=webhook.enabled=false,namespaces={"+second+"}").OK().Stdout, "--server-side").OK()
	bed.Configure("namespaces: [" + served + "]")
	deploy := func(namespace string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: "web", Namespace: namespace, Settings: brisk(), Model: steadyCPU(2.6)})
	}
	here, there, outside := deploy(bed.Namespace), deploy(second), deploy(foreign)

	if counts := testbed.RunCounts(bed.Plan().OK().Stderr); counts["optedIn"] != 2 || counts["planned"] != 2 {
		t.Errorf("want two planned, got %v", counts)
	}
	bed.StartApplier()
	here.AwaitReplicas(4)
	there.AwaitReplicas(4)
	stored, err := bed.Client.CoreV1().ConfigMaps(foreign).List(t.Context(), metav1.ListOptions{})
	bed.Must(err)
	if outside.Replicas() != 1 || len(stored.Items) > 0 {
		t.Errorf("a namespace that is not served has %d replicas and %d ConfigMaps", outside.Replicas(), len(stored.Items))
	}
}

func TestOverlappingRunsAreHarmless(t *testing.T) {
	bed := testbed.New(t)
	web := deployWithPast(bed, "web", 3*oneDay, testbed.Flat(2.6))
	// No run gets an answer until all have read the cluster, and found no cache.
	const runs = 3
	var waiting sync.WaitGroup
	waiting.Add(runs)
	first := make(chan struct{}, runs)
	bed.Prometheus.Inject(func(w http.ResponseWriter, r *http.Request, prometheus http.Handler) {
		select {
		case first <- struct{}{}:
			waiting.Done()
		default:
		}
		waiting.Wait()
		prometheus.ServeHTTP(w, r)
	})
	var planners []*testbed.Process
	for range runs {
		planners = append(planners, bed.StartPlanner())
	}
	for _, planner := range planners {
		awaitEnd(bed, planner)
		if !planner.Ended().Success() || testbed.RunCounts(planner.Log())["planned"] != 1 {
			t.Errorf("a run failed:\n%s", planner.Log())
		}
	}
	wantFlatPlan(t, bed, web, 4)
	revisions := recordOf(t, bed, web).Revisions()
	for i, revision := range revisions {
		if revision.Revision != len(revisions)-i {
			t.Errorf("revision %d is at place %d of %d", revision.Revision, i, len(revisions))
		}
	}

	putControl(t, bed, web, control.PinKey, "7 for 1h")
	if repeated := testbed.RunCounts(bed.Plan().OK().Stderr); repeated["samples"] > 100 {
		t.Errorf("the overlap left no sound cache: %v", repeated)
	}
	wantControlKept(t, bed, web, control.PinKey, "7 for 1h")
}

func awaitEnd(bed *testbed.Bed, process *testbed.Process) {
	bed.Eventually(func() error {
		if process.Ended() == nil {
			return fmt.Errorf("it is still running:\n%s", process.Log())
		}
		return nil
	})
}

func TestTheApplierBatchesItsQueriesAndWritesOnlyOnChange(t *testing.T) {
	bed := testbed.New(t)
	var apps []*testbed.App
	for _, name := range []string{"cart", "search", "web"} {
		// Usage moves at every tick, and the need does not.
		model := testbed.Model{CPU: testbed.Sine(1, 1.2, 7*time.Second, time.Now())}
		apps = append(apps, bed.Deploy(testbed.Spec{Name: name, Replicas: 2, Settings: brisk("default-replicas", "2"), Model: model}))
	}
	applier := bed.StartApplier()
	for _, app := range apps {
		awaitHold(t, bed, app, "")
	}
	// Requests are counted, since a write that changes nothing leaves no trace on its object.
	writes := func() (sum float64) {
		for _, method := range []string{"POST", "PUT", "PATCH"} {
			count, _ := applier.Metric("rest_client_requests_total", fmt.Sprintf("method=%q", method))
			sum += count
		}
		return sum
	}
	// A status that moves with live usage may trail by four ticks.
	applier.AwaitReadings(5)
	before, asked := writes(), len(bed.Prometheus.Requests())
	applier.AwaitReadings(6)
	if after := writes(); before == 0 || after != before {
		t.Errorf("the applier's writes went from %g to %g with nothing to change", before, after)
	}
	requests := bed.Prometheus.Requests()[asked:]
	for _, request := range requests {
		if query := request.Form.Get("query"); !strings.Contains(query, "cart|search|web") {
			t.Errorf("a query is not for all three: %s", query)
		}
	}
	if len(requests) == 0 {
		t.Error("the applier read no usage")
	}

	setCPU(apps[0], 2.6)
	apps[0].AwaitReplicas(4)
	if generation := apps[1].Get().Generation; generation != 1 {
		t.Errorf("%s was written %d times", apps[1].Name, generation-1)
	}
}
