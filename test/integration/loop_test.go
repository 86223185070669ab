package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestPodsAreReadyBeforeTheRiseAndLeaveAfterTheFall(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("prometheus: {scrapeInterval: 1s}")
	const period = time.Minute
	rise := time.Now().Add(30 * time.Second).Truncate(5 * time.Second)
	web := bed.Deploy(testbed.Spec{
		Name: "web", Settings: brisk("default-replicas", "3", "seasonalities", "60s", "step", "5s", "application-time-to-start", "8s"),
		Model: testbed.Model{CPU: testbed.Square(0.4, 3.2, period, rise), StartTime: 2 * time.Second},
	})
	web.Backfill(testbed.History{Span: 30 * period})
	bed.Plan().OK()
	web.AwaitEvent("ForecastTrusted")
	bed.StartApplier()

	// On a slow machine the first rise may have gone by.
	for time.Until(rise) < 10*time.Second {
		rise = rise.Add(period)
	}
	bed.Eventually(func() error {
		if ready := web.Get().Status.ReadyReplicas; ready != 5 || time.Until(rise) > period/4 {
			return fmt.Errorf("%d pods are Ready %s before the rise, want 5:\n%s", ready, time.Until(rise), planOf(t, bed, web).Text())
		}
		return nil
	})
	if late := time.Since(rise); late > 0 {
		t.Errorf("the pods were Ready %s after the rise", late)
	}
	web.AwaitEvent("Normal Scheduled", "to 5")
	bed.Consistently(time.Until(rise.Add(period/2)), web.Between(5, 6))
	web.AwaitReplicas(1)

	web.Set("enabled", "")
	web.AwaitEvent("HandedBack", "to the 5 replicas that the last week's peak needed")
	web.Scale(2)
	web.StaysAt(2, 3*time.Second)
}

func TestThePlannerFindsADailyCycleAndWritesATimetable(t *testing.T) {
	bed := testbed.New(t)
	peak := time.Now().Add(6 * time.Hour)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: testbed.Model{CPU: testbed.Sine(1, 6.6, oneDay, peak)}})
	// More than 11,000 minutes, over two rollouts.
	web.Backfill(testbed.History{Span: 5 * oneDay, Every: 30 * time.Second, End: time.Now().Add(-5 * oneDay)})
	web.Backfill(testbed.History{Span: 5 * oneDay, Every: 30 * time.Second})
	bed.Plan().OK()

	s := planOf(t, bed, web)
	high, _ := s.Peak(peak, peak)
	low, _ := s.Peak(peak.Add(12*time.Hour), peak.Add(12*time.Hour))
	if !s.Trusted || high != 10 || low != 2 || s.Step.Duration != 5*time.Minute || time.Until(s.End()) < 47*time.Hour {
		t.Errorf("want two trusted days at 5m, from 10 at the peak to 2 at the trough, got %d and %d:\n%s", high, low, s.Text())
	}
	object := recordOf(t, bed, web).Object
	if owners := object.OwnerReferences; len(object.Labels) != 1 || len(owners) != 1 || owners[0].UID != web.Get().UID || object.Size() > 32<<10 {
		t.Errorf("want one label, the Deployment as owner and under 32 KiB, got %v, %v and %d bytes", object.Labels, owners, object.Size())
	}
	if out := bed.Kubectl("get", "cm", "tidetable-web", "-o", "yaml").OK().Stdout; !strings.Contains(out, "schedule.txt: |\n    Revision: 1") {
		t.Errorf("kubectl does not print the timetable as lines:\n%s", out)
	}

	bed.Kubectl("delete", "deployment", "web").OK()
	bed.Eventually(func() error {
		if recordOf(t, bed, web).Object != nil {
			return fmt.Errorf("the schedule outlives its Deployment")
		}
		return nil
	})
}

func TestThePlannerFindsACycleOfFiveMinutes(t *testing.T) {
	bed := testbed.New(t)
	// The pod may be too new to show the interval, and the minute that is then assumed would blur the wave.
	bed.Configure("prometheus: {scrapeInterval: 1s}")
	rise := time.Now().Add(-time.Minute)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: testbed.Model{CPU: testbed.Square(0.5, 2.6, 300*time.Second, rise)}})
	web.Backfill(testbed.History{Span: 22 * time.Minute})
	bed.Plan().OK()

	s, next := planOf(t, bed, web), rise.Add(300*time.Second)
	before, _ := s.Peak(next.Add(-time.Minute), next.Add(-25*time.Second))
	at, _ := s.Peak(next, next.Add(s.TimeToStart.Duration))
	if !s.Trusted || before != 1 || at < 3 {
		t.Errorf("want 1 replica just before %s and 3 or more at it, got %d and %d:\n%s", next.UTC().Format(time.TimeOnly), before, at, s.Text())
	}
}

func TestHistoryHoldsNoNeighbourAndNoSeriesTwice(t *testing.T) {
	bed := testbed.New(t)
	api := bed.Deploy(testbed.Spec{Name: "api", Settings: brisk(), Model: steadyCPU(2)})
	gateway := bed.Deploy(testbed.Spec{Name: "api-gateway", Settings: brisk(), Model: steadyCPU(4)})
	namesake := bed.Deploy(testbed.Spec{Name: "api", Namespace: bed.NewNamespace(), Model: steadyCPU(9)})
	for _, app := range []*testbed.App{gateway, namesake} {
		app.Backfill(threeDays)
	}
	now := time.Now()
	counter := func(cores float64) testbed.Curve {
		return func(at time.Time) float64 { return cores * at.Sub(now.Add(-3*oneDay)).Seconds() }
	}
	write := func(pod, replica string, cores float64) {
		labels := map[string]string{"namespace": bed.Namespace, "pod": pod, "container": "app", "prometheus_replica": replica}
		bed.WriteSeries("container_cpu_usage_seconds_total", labels, now.Add(-3*oneDay), now.Add(-15*time.Second), 15*time.Second, counter(cores))
	}
	// Both of a pair of Prometheus servers saw api's pod, and a DaemonSet has a name like its pods'.
	write("api-5d4c7b8f96-x2x2x", "a", 2)
	write("api-5d4c7b8f96-x2x2x", "b", 2)
	write("api-db-x2x2x", "a", 7)
	bed.Plan().OK()
	wantFlatPlan(t, bed, api, 3)
	wantFlatPlan(t, bed, gateway, 6)
}

func TestConfidenceAndThePeriodGateThePlanner(t *testing.T) {
	bed := testbed.New(t)
	// A load that repeats at no period, so that every forecast has some error.
	rough := func(at time.Time) float64 {
		n := uint64(at.Unix() / 300)
		return 2 + float64((n*n*2654435761>>7)%100)/100
	}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("trainEvaluatePeriod", "6h", "confidence", "1%"), Model: testbed.Model{CPU: rough}})
	web.Backfill(testbed.History{Span: 4 * oneDay, Every: 30 * time.Second})
	bed.Plan().OK()
	if s := planOf(t, bed, web); s.Trusted || !strings.Contains(s.Why, "MAPE") {
		t.Errorf("want no trust, for the MAPE:\n%s", s.Text())
	}
	bed.Plan().OK()
	if s := planOf(t, bed, web); s.Revision != 1 {
		t.Errorf("revision %d was planned within the period", s.Revision)
	}
	web.Set("confidence", "60%")
	bed.Plan().OK()
	if s := planOf(t, bed, web); !s.Trusted || s.Revision != 2 {
		t.Errorf("want a trusted second revision after the edit:\n%s", s.Text())
	}
}

func TestWithNoScheduleItIsAReactiveAutoscaler(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("default-replicas", "2", "max-replicas", "6"), Model: steadyCPU(0.5)})
	watched := bed.Deploy(testbed.Spec{Name: "watched", Settings: brisk("mode", "observe"), Model: steadyCPU(2.6)})
	other := bed.Deploy(testbed.Spec{Name: "other", Model: steadyCPU(5)})
	applier := bed.StartApplier()
	web.AwaitEvent("DefaultReplicas", "from 1 to 2")

	setCPU(web, 2.6)
	web.AwaitReplicas(4)
	web.AwaitEvent("Normal LiveUsage")
	// Until the new pods are warm their usage is an estimate, which a late scrape can put over the tolerance.
	web.AwaitRollout()
	applier.AwaitReadings(pastTheDelay.Seconds())
	web.AwaitReplicas(4)
	setCPU(web, 3) // 4.3 replicas' worth
	web.StaysAt(4, 5*time.Second)
	setCPU(web, 9)
	web.AwaitReplicas(6)
	web.AwaitEvent("Warning AtMaximum", "raise max-replicas")
	setCPU(web, 0.1)
	web.AwaitReplicas(2)

	web.Scale(0)
	web.AwaitEvent("ScaledToZero")
	allStay(bed, 2*time.Second, map[*testbed.App]int32{web: 0, watched: 1, other: 1})
	if would, _ := applier.Metric("tidetable_desired_replicas", `deployment="watched"`); would != 4 {
		t.Errorf("observe mode reports %v replicas, want 4", would)
	}
	if recordOf(t, bed, other).Object != nil {
		t.Error("a Deployment that is not opted in has a ConfigMap")
	}
}

func TestTheCountAtOptInIsTheDefaultAndIsHandedBack(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: 4, Settings: brisk("default-replicas", ""), Model: steadyCPU(0.5)})
		app.Backfill(threeDays)
		return app
	}
	observed, released, stopped := deploy("observed"), deploy("released"), deploy("stopped")
	applier := bed.StartApplier()
	allStay(bed, pastTheDelay, map[*testbed.App]int32{observed: 4})
	bed.Plan().OK()
	for _, app := range []*testbed.App{observed, released, stopped} {
		app.AwaitReplicas(2)
	}

	// The debt survives a crash.
	applier.Kill()
	observed.Set("mode", "observe")
	stopped.Scale(0)
	stopped.Set("enabled", "false")
	bed.StartApplier()
	observed.AwaitReplicas(4)
	stopped.AwaitEvent("HandedBack", "left at 0")
	bed.Tidetable("release", "released").OK()
	allStay(bed, pastTheDelay, map[*testbed.App]int32{observed: 4, released: 4, stopped: 0})
}

func TestBadInputHasAReasonAndScalesNothingDown(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string, edit func(*appsv1.Deployment), pairs ...string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Replicas: 3, Settings: brisk(pairs...), Model: steadyCPU(0.2), Edit: edit})
	}
	good := deploy("good", nil)
	noHistory := deploy("no-history", nil, "default-replicas", "")
	noRequest := deploy("no-request", withContainers(testbed.Container("app", "", "1Gi")))
	badValue := deploy("bad-value", nil, "tolerance", "lots", "max-replica", "9")
	greedy := deploy("greedy", nil, "step", "1s", "history", "10y")
	injected := deploy("injected", nil, "container", `app"} or vector(1) #`)
	malformed := deploy("malformed", nil)
	expired := deploy("expired", nil, "default-replicas", "3")
	taken := deploy("taken", nil)
	bed.Kubectl("create", "configmap", store.Name(named("taken")), "--from-literal", "theirs=1").OK()
	good.Backfill(threeDays)

	bed.Plan().OK()
	overwriteSchedule(bed, malformed, `{"format":1,"replicas":[1,`)
	overwriteSchedule(bed, expired, `{"format":1,"trusted":true,"start":"2020-01-01T00:00:00Z","step":"5m","replicas":[1]}`)
	bed.StartApplier()

	wantFlatPlan(t, bed, good, 1)
	noHistory.AwaitEvent("ForecastNotTrusted", "history")
	noRequest.AwaitEvent("PlanFailed", "no cpu request", "set resources.requests.cpu")
	noRequest.AwaitEvent("UsageUnknown", "no cpu request")
	badValue.AwaitEvent("InvalidSetting", "tidetable.io/tolerance", "write a percentage")
	badValue.AwaitEvent("DoubtfulSetting", "did you mean max-replicas")
	greedy.AwaitEvent("InvalidSetting", "tidetable.io/history", "to 90d")
	injected.AwaitEvent("InvalidSetting", "tidetable.io/container")
	malformed.AwaitEvent("ScheduleUnreadable", "next run replaces it")
	expired.AwaitEvent("ScheduleExpired", "CronJob")
	taken.AwaitEvent("ScheduleNotStored", "belongs to something else")
	good.AwaitReplicas(2)
	taken.AwaitReplicas(2)
	allStay(bed, 4*time.Second, map[*testbed.App]int32{noHistory: 3, noRequest: 3, badValue: 3, greedy: 3, injected: 3, malformed: 3, expired: 3})

	theirs, err := bed.Client.CoreV1().ConfigMaps(bed.Namespace).Get(t.Context(), store.Name(named("taken")), metav1.GetOptions{})
	bed.Must(err)
	if len(theirs.Data) != 1 || len(theirs.Labels) != 0 {
		t.Errorf("the namesake was touched: %v", theirs)
	}
	for _, request := range bed.Prometheus.Requests() {
		if strings.Contains(request.Form.Get("query"), "vector(1)") {
			t.Fatalf("an annotation reached a query: %s", request.Form.Get("query"))
		}
	}

	// A held count may still rise, and falls once the value is mended.
	setCPU(badValue, 3.3)
	badValue.AwaitReplicas(5)
	setCPU(badValue, 0.2)
	badValue.Set("tolerance", "10%")
	badValue.AwaitReplicas(2)
}

func TestABadValueGivesWayToTheLastValidOneAcrossARestart(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("targets", "cpu=50%"), Model: steadyCPU(0.9)})
	applier := bed.StartApplier()
	web.AwaitReplicas(2)
	web.Set("targets", "cpu=fifty")
	awaitHold(t, bed, web, decide.InvalidSetting)
	applier.Kill()
	bed.StartApplier()
	setCPU(web, 2.9)
	web.AwaitReplicas(6)
}

func TestFailingPodsAndARolloutLengthenTheWindowButPendingPodsDoNot(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		return bed.Deploy(testbed.Spec{Name: name, Replicas: 3, Settings: brisk(), Model: steadyCPU(0.2)})
	}
	crashing, rolling, pending := deploy("crashing"), deploy("rolling"), deploy("pending")
	crashing.Change(func(m *testbed.Model) { m.Fate = testbed.CrashLooping })
	crashing.Scale(4)
	rolling.Change(func(m *testbed.Model) { m.StartTime = time.Hour })
	rolling.Edit(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "app:2" })
	pending.Change(func(m *testbed.Model) { m.Fate = testbed.Pending })
	pending.Scale(5)
	bed.StartApplier()

	awaitHold(t, bed, crashing, decide.PodsFailing)
	awaitHold(t, bed, rolling, decide.RollingOut)
	pending.AwaitReplicas(2)
	allStay(bed, 3*time.Second, map[*testbed.App]int32{crashing: 4, rolling: 3})
}
