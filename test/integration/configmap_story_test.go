package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func restConfigFor(bed *testbed.Bed, kubeconfig string) *rest.Config {
	cluster, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	bed.Must(err)
	cluster.QPS = -1
	return cluster
}

func kubeClientFor(bed *testbed.Bed, kubeconfig string) client.WithWatch {
	kube, err := client.NewWithWatch(restConfigFor(bed, kubeconfig), client.Options{Scheme: workload.Scheme()})
	bed.Must(err)
	return kube
}

// recordOf is empty while there is no ConfigMap.
func recordOf(t *testing.T, bed *testbed.Bed, app *testbed.App) store.Record {
	t.Helper()
	object, err := bed.Client.CoreV1().ConfigMaps(app.Namespace).Get(t.Context(), store.Name(app.Ref), metav1.GetOptions{})
	if err != nil {
		return store.Record{}
	}
	return store.Record{Object: object}
}

func planOf(t *testing.T, bed *testbed.Bed, app *testbed.App) *schedule.Schedule {
	t.Helper()
	s, err := recordOf(t, bed, app).Schedule()
	if s == nil {
		t.Fatalf("%s has no schedule: %v", app.Name, err)
	}
	return s
}

// wantFlatPlan checks that a schedule is trusted, and has one count for the next hour.
func wantFlatPlan(t *testing.T, bed *testbed.Bed, app *testbed.App, want int32) *schedule.Schedule {
	t.Helper()
	s := planOf(t, bed, app)
	if peak, _ := s.Peak(time.Now(), time.Now().Add(time.Hour)); !s.Trusted || peak != want {
		t.Errorf("%s: want a trusted schedule of %d replicas, got:\n%s", app.Name, want, s.Text())
	}
	return s
}

func wantRevision(t *testing.T, bed *testbed.Bed, want int, apps ...*testbed.App) {
	t.Helper()
	for _, app := range apps {
		if got := planOf(t, bed, app).Revision; got != want {
			t.Errorf("%s is at revision %d, want %d", app.Name, got, want)
		}
	}
}

func awaitHold(t *testing.T, bed *testbed.Bed, app *testbed.App, want decide.Reason) {
	t.Helper()
	bed.Eventually(func() error {
		if status, _ := recordOf(t, bed, app).Status(); status.Decision.Hold != want || status.Decision.Reason == "" {
			return fmt.Errorf("%s: the hold is %q, want %q: %+v", app.Name, status.Decision.Hold, want, status)
		}
		return nil
	})
}

// editRecord makes the ConfigMap if need be, and tries again if the applier writes in between.
func editRecord(t *testing.T, bed *testbed.Bed, app *testbed.App, edit func(*store.Record, client.Writer) error) {
	t.Helper()
	kube := kubeClientFor(bed, bed.Kubeconfig)
	bed.Must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, err := store.Ensure(t.Context(), kube, kube, app.Workload().Object, nil)
		if err != nil {
			return err
		}
		return edit(&record, kube)
	}))
}

// publishStep stores a trusted schedule of one count for an hour until a time, and of any others for an hour each.
func publishStep(t *testing.T, bed *testbed.Bed, app *testbed.App, until time.Time, counts ...int32) {
	t.Helper()
	editRecord(t, bed, app, func(r *store.Record, kube client.Writer) error {
		return r.Publish(t.Context(), kube, &schedule.Schedule{
			PlannedAt: time.Now().Add(-time.Minute), Trusted: true, Why: "the test says so", Start: until.Add(-time.Hour),
			Step: schedule.Duration{Duration: time.Hour}, Replicas: counts, Targets: []schedule.Target{{Name: "cpu", Amount: 0.7, Request: 1}},
		}, nil)
	})
}

// publishFlat stores a trusted revision of one count, as a planner that had learnt such a load would.
func publishFlat(t *testing.T, bed *testbed.Bed, app *testbed.App, replicas int32, lasting time.Duration) {
	t.Helper()
	const slots = 48
	now, load := time.Now().UTC().Truncate(time.Second), slices.Repeat([]float64{0.7 * float64(replicas)}, slots)
	editRecord(t, bed, app, func(r *store.Record, kube client.Writer) error {
		return r.Publish(t.Context(), kube, &schedule.Schedule{
			PlannedAt: now, Trusted: true, Why: "the upper bound held", Replicas: slices.Repeat([]int32{replicas}, slots),
			Start: now.Add(-lasting), Step: schedule.Duration{Duration: (2 * lasting / slots).Truncate(time.Second)},
			Targets: []schedule.Target{{Name: "cpu", Amount: 0.7, Request: 1, Model: "flat", WAPE: 0.04, Expected: load, Upper: load}},
		}, nil)
	})
}

// overwriteSchedule edits schedule.json by hand.
func overwriteSchedule(bed *testbed.Bed, app *testbed.App, text string) {
	bed.Kubectl("patch", "configmap", store.Name(app.Ref), "--type", "merge", "-p", fmt.Sprintf(`{"data":{"schedule.json":%q}}`, text)).OK()
}

func putControl(t *testing.T, bed *testbed.Bed, app *testbed.App, key, value string) {
	t.Helper()
	editRecord(t, bed, app, func(r *store.Record, kube client.Writer) error {
		return r.SetControls(t.Context(), kube, map[string]string{key: value})
	})
}

func wantControlKept(t *testing.T, bed *testbed.Bed, app *testbed.App, key, value string) {
	t.Helper()
	if got := recordOf(t, bed, app).Object.Annotations[key]; got != value {
		t.Errorf("%s: %s is %q, want %q", app.Name, key, got, value)
	}
}

// annotateControls writes controls with plain kubectl, each as key=value or key-.
func annotateControls(bed *testbed.Bed, app *testbed.App, controls ...string) {
	args := []string{"annotate", "--overwrite", "configmap", store.Name(app.Ref)}
	for _, control := range controls {
		args = append(args, "tidetable.io/"+control)
	}
	bed.Kubectl(args...).OK()
}

// controlsOf lists the controls that are written, as key=value.
func controlsOf(t *testing.T, bed *testbed.Bed, app *testbed.App) string {
	t.Helper()
	var controls []string
	if object := recordOf(t, bed, app).Object; object != nil {
		for key, value := range object.Annotations {
			controls = append(controls, strings.TrimPrefix(key, "tidetable.io/")+"="+value)
		}
	}
	slices.Sort(controls)
	return strings.Join(controls, ", ")
}

func wantControls(t *testing.T, bed *testbed.Bed, want string, apps ...*testbed.App) {
	t.Helper()
	for _, app := range apps {
		if got := controlsOf(t, bed, app); got != want {
			t.Errorf("%s/%s has the controls %q, want %q", app.Namespace, app.Name, got, want)
		}
	}
}

// cacheOf is nil where there is none.
func cacheOf(t *testing.T, bed *testbed.Bed, app *testbed.App) *corev1.ConfigMap {
	t.Helper()
	cache, err := bed.Client.CoreV1().ConfigMaps(app.Namespace).Get(t.Context(), store.CacheName(app.Ref), metav1.GetOptions{})
	bed.Must(client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return cache
}

func deleteConfigMap(t *testing.T, bed *testbed.Bed, name string) {
	t.Helper()
	bed.Must(bed.Client.CoreV1().ConfigMaps(bed.Namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
}
