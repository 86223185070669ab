package integration

import (
	"fmt"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

func addHPA(t *testing.T, bed *testbed.Bed, app *testbed.App, least, most int32, owners ...metav1.OwnerReference) {
	t.Helper()
	_, err := bed.Client.AutoscalingV2().HorizontalPodAutoscalers(app.Namespace).Create(t.Context(), &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name, OwnerReferences: owners},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: app.Kind.GroupVersion().String(), Kind: app.Kind.Kind, Name: app.Name},
			MinReplicas:    &least, MaxReplicas: most,
			Metrics: []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
				Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(70))},
			}}},
		},
	}, metav1.CreateOptions{})
	bed.Must(err)
}

func awaitHPAMinimum(t *testing.T, bed *testbed.Bed, app *testbed.App, want int32, wantAnnotations int) {
	t.Helper()
	bed.Eventually(func() error {
		hpa, err := bed.Client.AutoscalingV2().HorizontalPodAutoscalers(app.Namespace).Get(t.Context(), app.Name, metav1.GetOptions{})
		bed.Must(err)
		if wantAnnotations > 0 {
			// Whether this one is there depends on how lately the minimum moved.
			delete(hpa.Annotations, "tidetable.io/earlier-min-replicas")
		}
		if *hpa.Spec.MinReplicas != want || len(hpa.Annotations) != wantAnnotations {
			return fmt.Errorf("the HPA's minimum is %d with %v, want %d with %d annotations", *hpa.Spec.MinReplicas, hpa.Annotations, want, wantAnnotations)
		}
		return nil
	})
}

func TestUnderAnHPAItMovesTheMinimum(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 2, Settings: brisk(), Model: testbed.Model{CPU: testbed.Flat(4.6), MetricsAPI: true}})
	web.Backfill(threeDays)
	bed.Plan().OK()
	setCPU(web, 0.3)
	// An HPA that saw the old load would keep its count for 5 minutes.
	bed.Eventually(func() error {
		return queryIsNear(bed, fmt.Sprintf(`sum(rate(container_cpu_usage_seconds_total{namespace=%q,container="app"}[4s]))`, bed.Namespace), time.Now(), 0.3)
	})
	addHPA(t, bed, web, 2, 9)
	applier := bed.StartApplier()

	// The real HPA controller does the scaling.
	awaitHPAMinimum(t, bed, web, 7, 2)
	web.AwaitReplicas(7)
	web.AwaitEvent("Scheduled", "minimum of HPA web from 2 to 7")
	web.Set("windows", "daily, at least 20")
	awaitHPAMinimum(t, bed, web, 9, 2)
	web.AwaitEvent("AtMaximum", "maxReplicas of HPA web")
	web.Set("windows", "")
	awaitHPAMinimum(t, bed, web, 7, 2)

	// The owner's new minimum is the one that comes back, even after a crash.
	bed.Kubectl("patch", "hpa", "web", "-p", `{"spec":{"minReplicas":3}}`).OK()
	web.AwaitEvent("from 3 to 7")
	applier.Kill()
	web.Set("enabled", "")
	bed.StartApplier()
	awaitHPAMinimum(t, bed, web, 3, 0)
	web.AwaitReplicas(3)
	wantNoEvent(t, web, "Scaled from")
}

func TestAnHPAThatKEDAOwnsGetsAMetric(t *testing.T) {
	bed := testbed.New(t)
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk("windows", "daily, at least 6"), Model: testbed.Model{CPU: testbed.Flat(0.1), MetricsAPI: true}})
	// The garbage collector leaves alone an object whose owner is of an unknown version. Other tests install the real one.
	addHPA(t, bed, web, 1, 9, metav1.OwnerReference{APIVersion: "keda.sh/v0", Kind: "ScaledObject", Name: "web", UID: "1", Controller: new(true)})
	applier := bed.StartApplier()
	web.AwaitEvent("FloorExported", "ScaledObject web", "tidetable_floor_replicas")
	awaitFloor := func(want float64) {
		bed.Eventually(func() error {
			if got, _ := applier.Metric("tidetable_floor_replicas", `deployment="web"`); got != want {
				return fmt.Errorf("the exported floor is %v, want %v", got, want)
			}
			return nil
		})
	}
	awaitFloor(6)
	web.StaysAt(1, 2*time.Second)
	awaitHPAMinimum(t, bed, web, 1, 0)
	web.Set("windows", "")
	awaitFloor(1)
	web.Set("enabled", "")
	awaitFloor(0)
}

func manifestWith(t *testing.T, name string, settings map[string]string, replicas *int32) string {
	t.Helper()
	d := testbed.Spec{Name: name, Settings: settings}.Deployment()
	d.Spec.Replicas = replicas
	d.Spec.Template.Spec.Containers = []corev1.Container{testbed.Container("app", "1", "")}
	text, err := yaml.Marshal(d)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestWithTheWebhookDownAnApplyIsUndone(t *testing.T) {
	bed := testbed.New(t)
	bed.StartApplier()
	// The long delay keeps the count up, so only restoring it can explain its return.
	settings := brisk("scale-down-delay", "1h")
	serverSide := []string{"--server-side", "--force-conflicts"}
	for name, c := range map[string]struct {
		flags []string
		then  *int32
	}{
		"client-drops":  {nil, nil},
		"client-lowers": {nil, new(int32(2))},
		"server-drops":  {serverSide, nil},
		"server-lowers": {serverSide, new(int32(2))},
	} {
		bed.Apply(manifestWith(t, name, settings, new(int32(6))), c.flags...).OK()
		app := bed.App(name)
		bed.Eventually(func() error {
			if status, _ := recordOf(t, bed, app).Status(); !status.Active {
				return fmt.Errorf("%s is not active", name)
			}
			return nil
		})
		bed.Apply(manifestWith(t, name, settings, c.then), c.flags...).OK()
		app.AwaitEvent("Restored", "to 6")
		app.AwaitReplicas(6)
	}

	// One apply both opts in and drops replicas.
	bed.Apply(manifestWith(t, "joining", nil, new(int32(5)))).OK()
	bed.App("joining").AwaitRollout()
	bed.Apply(manifestWith(t, "joining", map[string]string{"enabled": "true"}, nil)).OK()
	bed.App("joining").AwaitEvent("from 1 to 5")

	// kubectl scale stays the way to scale by hand.
	byHand := bed.App("client-drops")
	byHand.Scale(3)
	byHand.StaysAt(3, 3*time.Second)
}

func TestAFightOverTheCountIsNamedAndBackedOffFrom(t *testing.T) {
	bed := testbed.New(t)
	manifest := manifestWith(t, "web", brisk("default-replicas", "4"), new(int32(2)))
	sync := func() {
		bed.Apply(manifest, "--server-side", "--force-conflicts", "--field-manager", "argocd-controller").OK()
	}
	sync()
	web := bed.App("web")
	bed.StartApplier("--interval", "3s")
	for range 4 {
		web.AwaitReplicas(4)
		sync()
	}
	web.StaysAt(2, 2*time.Second)
	web.AwaitEvent("Warning Contested", `"argocd-controller"`, "RespectIgnoreDifferences=true")
	// It tries again, in case the cause has been fixed.
	web.AwaitReplicas(4)
}
