package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestTheLargestTargetWinsAndTheScheduleSaysWhich(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure(`queries: {queue: 'sum(queue_depth{namespace="${namespace}",deployment="${deployment}",${matchers}})'}`)
	const targets = "cpu=70%,network-in=1M,network-out=1M,queue=100"
	cases := []struct {
		winner string
		model  testbed.Model
		queue  float64
		want   int32
	}{
		{"cpu", testbed.Model{CPU: testbed.Flat(1.7), NetworkIn: testbed.Flat(1e5)}, 10, 3},
		{"network-in", testbed.Model{CPU: testbed.Flat(0.3), NetworkIn: testbed.Flat(3.5e6)}, 10, 4},
		{"network-out", testbed.Model{CPU: testbed.Flat(0.3), NetworkOut: testbed.Flat(1.5e6)}, 10, 2},
		{"queue", steadyCPU(0.3), 450, 5},
	}
	var apps []*testbed.App
	for _, c := range cases {
		app := bed.Deploy(testbed.Spec{Name: "by." + c.winner, Settings: brisk("targets", targets), Model: c.model})
		app.Backfill(threeDays)
		labels := map[string]string{"namespace": bed.Namespace, "deployment": app.Name}
		bed.WriteSeries("queue_depth", labels, time.Now().Add(-3*oneDay), time.Now(), time.Minute, testbed.Flat(c.queue))
		bed.FeedSeries("queue_depth", labels, testbed.Flat(c.queue))
		apps = append(apps, app)
	}
	bed.Plan().OK()
	for i, c := range cases {
		if s := wantFlatPlan(t, bed, apps[i], c.want); s.Trusted && s.Changes()[0].Target != c.winner {
			t.Errorf("want the schedule to name %s:\n%s", c.winner, s.Text())
		}
		bed.Kubectl("annotate", "configmap", store.Name(apps[i].Ref), control.RollbackKey+"=default").OK()
	}
	// With the schedules set aside, live usage comes to the same counts.
	bed.StartApplier()
	for i, c := range cases {
		apps[i].AwaitReplicas(c.want)
		apps[i].AwaitEvent("LiveUsage", "for "+c.winner)
	}
}

func TestWhatEachPodUsesAnywayDoesNotClimbToTheMaximum(t *testing.T) {
	bed := testbed.New(t)
	idle := func(overhead testbed.Overhead) map[string]testbed.Overhead {
		return map[string]testbed.Overhead{"app": overhead}
	}
	small := withContainers(testbed.Container("app", "1", "512Mi"))
	heap := bed.Deploy(testbed.Spec{Name: "heap", Replicas: 2, Settings: brisk("targets", "cpu=70%,memory=70%"), Edit: small,
		Model: testbed.Model{CPU: testbed.Flat(1), Containers: idle(testbed.Overhead{IdleMemory: 400 * mebibyte})}})
	spinning := bed.Deploy(testbed.Spec{Name: "spinning", Replicas: 2, Settings: brisk("default-replicas", "2"),
		Model: testbed.Model{CPU: testbed.Flat(0.05), Containers: idle(testbed.Overhead{IdleCPU: 0.85})}})
	cache := bed.Deploy(testbed.Spec{Name: "cache", Replicas: 4, Settings: brisk("targets", "memory=70%"), Edit: small,
		Model: testbed.Model{Memory: testbed.Flat(500 * mebibyte), Containers: idle(testbed.Overhead{IdleMemory: 100 * mebibyte})}})
	heap.Backfill(testbed.History{Span: 3 * oneDay, Every: 30 * time.Second, Replicas: always(2)})
	cache.Backfill(testbed.History{Span: 3 * oneDay, Every: 30 * time.Second, Replicas: func(at time.Time) int { return 3 + at.Hour()%3 }})
	bed.StartApplier()

	heap.AwaitEvent("TargetLeftOut", "400Mi of memory", "raise the request")
	spinning.AwaitEvent("TargetLeftOut", "of cpu")
	// Pods that are over their target stay, and no more are added.
	stopped := spinning.Replicas()
	bed.Must(spinning.Between(4, 12)())
	bed.Plan().OK()
	if memory, _ := wantFlatPlan(t, bed, heap, 2).Target("memory"); !memory.LeftOut {
		t.Errorf("the schedule does not leave the heap out: %+v", memory)
	}
	// 500Mi of load over 258Mi of room each. Counting the fixed part as load would give 3.
	if memory, _ := wantFlatPlan(t, bed, cache, 2).Target("memory"); memory.FixedPart < 95*mebibyte || memory.FixedPart > 105*mebibyte {
		t.Errorf("the fixed part is %s, want 100Mi", memory.Format(memory.FixedPart))
	}
	cache.AwaitReplicas(2)
	allStay(bed, pastTheDelay, map[*testbed.App]int32{heap: 2, spinning: stopped, cache: 2})
	cache.Change(func(m *testbed.Model) { m.Memory = testbed.Flat(1150 * mebibyte) })
	cache.AwaitReplicas(5)
}

func TestWithNoDelayOneFallBringsNoOther(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("prometheus: {scrapeInterval: 1s}")
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 10, Settings: brisk("scale-down-delay", "0s"), Model: steadyCPU(2.6)})
	bed.StartApplier()
	// Just after the fall, each of the 4 pods still shows a tenth of the load.
	web.AwaitReplicas(4)
	bed.Consistently(pastTheDelay, web.Between(4, 10))
}

func TestUsageAndRequestCoverTheSameContainers(t *testing.T) {
	bed := testbed.New(t)
	app, proxy := testbed.Container("app", "1", ""), testbed.Container("proxy", "1", "")
	native := proxy
	native.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	// The application uses 3.2 cores and its sidecar 1.6.
	model := testbed.Model{CPU: testbed.Flat(3.2), Containers: map[string]testbed.Overhead{"proxy": {CPUShare: 0.5}}}
	cases := []struct {
		name, container string
		edit            func(*appsv1.Deployment)
		request         float64
		want            int32
	}{
		{"sidecar", "", withContainers(app, proxy), 2, 4},
		{"native", "", func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.InitContainers = []corev1.Container{testbed.Container("migrate", "8", ""), native}
		}, 2, 4},
		{"no-request", "", withContainers(app, testbed.Container("proxy", "", "")), 1, 5},
		{"pod-level", "", func(d *appsv1.Deployment) {
			withContainers(app, testbed.Container("proxy", "", ""))(d)
			d.Spec.Template.Spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}}
		}, 4, 2},
		{"app-alone", "app", withContainers(app, proxy), 1, 5},
		{"proxy-alone", "proxy", withContainers(app, proxy), 1, 3},
	}
	if !bed.Since(34) {
		// The API server drops pod-level resources, which leaves the container's.
		cases[3].request, cases[3].want = 1, 5
	}
	apps := map[string]*testbed.App{}
	for _, c := range cases {
		apps[c.name] = bed.Deploy(testbed.Spec{Name: c.name, Settings: brisk("container", c.container), Model: model, Edit: c.edit})
		apps[c.name].Backfill(threeDays)
	}
	misnamed := bed.Deploy(testbed.Spec{Name: "misnamed", Settings: brisk("container", "ap"), Model: model})
	bed.StartApplier()
	for _, c := range cases {
		apps[c.name].AwaitReplicas(c.want)
	}
	apps["proxy-alone"].AwaitEvent("BusierContainer", "container app", "reacts later")
	wantNoEvent(t, apps["app-alone"], "BusierContainer")
	misnamed.AwaitEvent(`no container "ap"`, "one of app")

	bed.Plan().OK()
	for _, c := range cases {
		if cpu, _ := wantFlatPlan(t, bed, apps[c.name], c.want).Target("cpu"); cpu.Request != c.request {
			t.Errorf("%s was sized for a request of %v, want %v", c.name, cpu.Request, c.request)
		}
	}
	if text := planOf(t, bed, apps["no-request"]).Text(); !strings.Contains(text, "not counted for proxy") {
		t.Errorf("the schedule does not mention the sidecar:\n%s", text)
	}
}

func TestAnInjectedSidecarCounts(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: testbed.Model{CPU: testbed.Flat(0.5)},
		Edit: withContainers(testbed.Container("app", "1", ""), testbed.Container("mesh", "500m", ""))})
	// A paused rollout leaves pods with a container that the template lacks, as injection does.
	web.Edit(func(d *appsv1.Deployment) {
		d.Spec.Paused, d.Spec.Template.Spec.Containers = true, d.Spec.Template.Spec.Containers[:1]
	})
	bed.Plan().OK()
	if cpu, _ := planOf(t, bed, web).Target("cpu"); cpu.Request != 1.5 {
		t.Errorf("sized for a request of %v, want the pod's 1.5", cpu.Request)
	}
}

func TestStartUpCPUCausesNoScaling(t *testing.T) {
	bed := testbed.New(t)
	bed.Configure("warmUp: 12s")
	// It is Ready long before it has finished burning.
	jvm := testbed.Model{CPU: testbed.Flat(1), StartTime: time.Second, Containers: map[string]testbed.Overhead{"app": {StartUpCPU: 1, StartUpTime: 6 * time.Second}}}
	rolled := bed.Deploy(testbed.Spec{Name: "rolled", Replicas: 2, Settings: brisk(), Model: jvm})
	raised := bed.Deploy(testbed.Spec{Name: "raised", Replicas: 2, Settings: brisk(), Model: jvm})
	bed.StartApplier()
	awaitHold(t, bed, rolled, "")
	awaitHold(t, bed, raised, "")

	rolled.Edit(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "app:2" })
	raised.Set("windows", "daily, at least 6")
	raised.AwaitReplicas(6)
	allStay(bed, 20*time.Second, map[*testbed.App]int32{rolled: 2, raised: 6})
}

func TestStartUpCPUIsNotLearntAsLoad(t *testing.T) {
	bed := testbed.New(t)
	// The live pods are scraped every second, which would be taken for the history's interval.
	bed.Configure("warmUp: 1m\nprometheus: {scrapeInterval: 20s}")
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(1.2)})
	web.Change(func(m *testbed.Model) {
		m.StartTime, m.Containers = 30*time.Second, map[string]testbed.Overhead{"app": {StartUpCPU: 1, StartUpTime: time.Minute}}
	})
	// Four pods start every three hours, and the load never changes.
	// Scrapes fall at the same second in every run.
	end := time.Now().Truncate(20 * time.Second).Add(-13 * time.Second)
	web.Backfill(testbed.History{End: end, Span: 3 * oneDay, Every: 20 * time.Second, Replicas: func(at time.Time) int { return 2 + 4*max(0, 1-at.Hour()%3-at.Minute()/20) }})
	bed.Plan().OK()
	if s := planOf(t, bed, web); !s.Trusted || slices.Max(s.Replicas) != 2 {
		t.Errorf("want 2 replicas throughout:\n%s", s.Text())
	}
}

func TestTheLearntDelaysAreShown(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("scale-down-delay", "auto"), Model: testbed.Model{CPU: testbed.Flat(0.5), StartTime: 4 * time.Second}})
	web.Backfill(threeDays)
	bed.Plan().OK()
	s := planOf(t, bed, web)
	pods, err := bed.Client.CoreV1().Pods(bed.Namespace).List(t.Context(), metav1.ListOptions{})
	bed.Must(err)
	pod := pods.Items[0]
	since := func(kind corev1.PodConditionType) time.Time {
		return pod.Status.Conditions[slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })].LastTransitionTime.Time
	}
	if want := since(corev1.PodReady).Sub(since(corev1.PodScheduled)) + 5*time.Second; s.TimeToStart.Duration != want || s.ScaleDownDelay.Duration <= 0 {
		t.Errorf("want a time to start of %s, and a delay:\n%s", want, s.Text())
	}
	if text := s.Text(); !strings.Contains(text, s.TimeToStart.String()+" to start") || !strings.Contains(text, "delay of "+s.ScaleDownDelay.String()) {
		t.Errorf("the learnt values are not shown:\n%s", text)
	}
	bed.StartApplier()
	awaitHold(t, bed, web, "")
	if status, _ := recordOf(t, bed, web).Status(); status.Lookahead != s.TimeToStart || status.Delay != s.ScaleDownDelay {
		t.Errorf("the applier uses %s and %s, want %s and %s", status.Lookahead, status.Delay, s.TimeToStart, s.ScaleDownDelay)
	}
}

func TestLongNamesAndNamesWithDots(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string, cores float64) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Settings: brisk(), Model: steadyCPU(cores)})
		app.Backfill(threeDays)
		return app
	}
	want := map[*testbed.App]int32{deploy("a.b", 1.2): 2, deploy("axb", 2.6): 4}
	longest := 253
	if !bed.Since(34) {
		// An older Deployment controller cannot name the ReplicaSet of a longer one.
		longest = 242
	}
	for i, length := range []int{47, 52, 57, 58, longest} {
		want[deploy(strings.Repeat(string(rune('c'+i)), length), 1.9)] = 3
	}
	shared := strings.Repeat("t", 60)
	twin, otherTwin := deploy(shared+"-blue", 1.2), deploy(shared+"-green", 2.6)
	bed.Plan().OK()
	for app, count := range want {
		wantFlatPlan(t, bed, app, count)
	}
	twin.AwaitEvent("PlanFailed", "cannot be told from those of Deployment "+otherTwin.Name)
	if planOf(t, bed, twin).Trusted {
		t.Error("a schedule was guessed for pods that cannot be told apart")
	}

	// Live pods are known by their owner, so even the twins are scaled.
	want[twin], want[otherTwin] = 2, 4
	bed.StartApplier()
	for app, count := range want {
		app.AwaitReplicas(count)
		app.AwaitEvent("Scaled from")
	}
}

func TestChangedRequestsHoldUntilTheNextPlan(t *testing.T) {
	bed := testbed.New(t)
	deploy := func(name string) *testbed.App {
		app := bed.Deploy(testbed.Spec{Name: name, Replicas: 4, Settings: brisk("train-evaluate-period", "12h"), Model: steadyCPU(2.6)})
		app.Backfill(threeDays)
		return app
	}
	web, rolledBack := deploy("web"), deploy("rolled-back")
	bed.Plan().OK()
	bed.Kubectl("annotate", "configmap", store.Name(rolledBack.Ref), control.RollbackKey+"=1").OK()
	bed.StartApplier()
	for _, app := range []*testbed.App{web, rolledBack} {
		app.Scale(6)
		app.Edit(withContainers(testbed.Container("app", "2", "1Gi")))
	}
	web.AwaitEvent("RequestsChanged", "the planner's next run")
	rolledBack.AwaitEvent("RollbackUnusable", "remove the rollback")
	held := web.Replicas()
	web.StaysAt(held, 4*time.Second)

	bed.Plan().OK()
	web.AwaitReplicas(2)
	rolledBack.StaysAt(rolledBack.Replicas(), 3*time.Second)
	awaitHold(t, bed, rolledBack, decide.RequestsChanged)
}
